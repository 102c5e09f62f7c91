// What oshinfo and shmemx_query_interfaces report: libfabric's view of each NIC, completed by hwloc's.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "fabric/selection.hpp"
#include "topology/topology.hpp"

namespace railshmem {

struct Details {
    std::string address;  // with its prefix length; empty if it is not IP
    std::string pci;      // empty if unknown
    std::optional<unsigned> numa_node;
    bool rma;
    bool atomics;
    bool messages;
    bool blocking_waits;
    std::size_t max_message_size;
    std::size_t inject_size;
};

Details details_of(const Nic& nic, const Topology& topology);

// Such as "0000:10:1b.0".
std::string pci_text(const std::optional<PciAddress>& pci);

}  // namespace railshmem
