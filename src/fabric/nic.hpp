// A NIC as one provider sees it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/ip_address.hpp"
#include "base/pci_address.hpp"
#include "fabric/host_interfaces.hpp"

struct fi_info;

namespace railshmem {

struct FreeInfo {
    void operator()(fi_info* info) const;
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

enum class LinkState { unknown, up, down };

// What speaks for a NIC before it has carried anything. The NICs that a user has named are all equal.
struct Merit {
    std::uint64_t speed = 0;   // as reported; one that reports none counts as the fastest
    bool is_dedicated = true;  // not the management network

    auto operator<=>(const Merit&) const = default;
};

struct Nic {
    std::string provider = {};
    std::string name = {};  // libfabric's domain
    IpAddress address = {};
    std::optional<PciAddress> pci = {};
    std::uint64_t bits_per_second = 0;  // 0 if unknown
    Info info = {};                     // ready to open a fabric, a domain and an endpoint with
    std::string fabric = {};
    std::string driver = {};
    LinkState link = LinkState::unknown;
    bool bridge = false;
    Merit merit = {};
    std::size_t endpoints = SIZE_MAX;  // that all processes together can open on it
    std::uint32_t mtu = 0;             // 0 if unknown
    std::string defect = {};           // why the runtime cannot work with it, such as "lacks RMA"; empty if it can
};

// By preference of the provider, and then by name, with eth2 before eth10.
bool comes_before(const Nic& a, const Nic& b);

// What the provider says of a NIC.
struct Abilities {
    bool rma;
    bool atomics;
    bool messages;
    bool pins_memory;  // so that all that is registered must be backed by memory
    bool device_memory;
    std::size_t max_message_size;
    std::size_t inject_size;
};
Abilities abilities_of(const Nic& nic);

}  // namespace railshmem
