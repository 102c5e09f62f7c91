// Where a device sits on the PCI bus: the name by which libfabric and hwloc agree on a NIC.
#pragma once

#include <compare>

namespace railshmem {

struct PciAddress {
    unsigned domain = 0;
    unsigned bus = 0;
    unsigned device = 0;
    unsigned function = 0;

    auto operator<=>(const PciAddress&) const = default;
};

}  // namespace railshmem
