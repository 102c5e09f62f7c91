// Finds the provider and the NICs that a job will use. It opens nothing.
#pragma once

#include <rdma/fabric.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/ip_address.hpp"
#include "base/pci_address.hpp"
#include "base/settings.hpp"
#include "fabric/providers.hpp"

namespace railshmem {

struct FreeInfo {
    void operator()(fi_info* info) const { fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

struct Nic {
    std::string provider;
    std::string name;  // libfabric's domain
    IpAddress address;
    std::optional<PciAddress> pci;
    std::uint64_t bits_per_second = 0;  // 0 if unknown
    Info info;                          // ready to open a fabric, a domain and an endpoint with
};

struct Selection {
    const Provider* provider = nullptr;
    std::vector<Nic> nics;  // at least one, in an order that does not depend on libfabric's
    std::vector<std::string> warnings;
};

// Throws Error, with the reasons, if no NIC will do.
Selection select_nics(const Settings& settings, bool several_hosts);

}  // namespace railshmem
