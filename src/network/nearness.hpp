// Decides which of a host's NICs carry the memory of each of its accelerators.
#pragma once

#include "fabric/nic.hpp"
#include "topology/topology.hpp"

namespace railshmem {

struct Accelerator {
    PciAddress pci;
    Cpus cpus;
    std::vector<std::size_t> nics;  // indices
};

// By PCI address. Each gets the NICs behind its nearest switch, else those of its NUMA node, else all; those that have
// the same ones divide them. If no NIC's place is known, each gets all. Pure.
std::vector<Accelerator> accelerators_of(const std::vector<Nic>& nics, const Topology& topology);

// Whether any NIC has a place on the PCI bus.
bool can_place(const std::vector<Nic>& nics, const Topology& topology);
// For a host with accelerators where none has.
std::string unplaced_warning(const std::vector<Nic>& nics);

}  // namespace railshmem
