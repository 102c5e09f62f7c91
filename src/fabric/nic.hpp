// A NIC as one provider sees it, and the list of them that libfabric's many entries come to.
#pragma once

#include <rdma/fabric.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/ip_address.hpp"
#include "base/pci_address.hpp"
#include "fabric/host_interfaces.hpp"

namespace railshmem {

// What the runtime needs of a provider, and the demands of a provider that it can meet.
constexpr std::uint64_t message_capabilities = FI_MSG | FI_SEND | FI_RECV;
constexpr std::uint64_t rma_capabilities = FI_RMA | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr std::uint64_t handled_modes =
    FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;  // the last binds only vectors of several
constexpr int handled_memory_modes = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;

struct FreeInfo {
    void operator()(fi_info* info) const { fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

enum class LinkState { unknown, up, down };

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
    std::string defect = {};  // why the runtime cannot work with it, such as "lacks RMA"; empty if it can
};

// All that is known of a host.
struct Listing {
    std::vector<Info> offered;  // lists that fi_getinfo gave for our hints, the most wanted first
    Info everything;            // its list for no hints, if we asked: it only explains what is not offered
    std::vector<HostInterface> interfaces;
    std::uint32_t library_version = 0;
};

// By preference of the provider, and then by name, with eth2 before eth10.
bool comes_before(const Nic& a, const Nic& b);

// One for each provider, domain and address, in that order.
std::vector<Nic> nics_in(const Listing& listing);

}  // namespace railshmem
