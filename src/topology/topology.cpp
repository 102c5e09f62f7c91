#include "topology/topology.hpp"

#include <algorithm>

namespace railshmem {

const Device* Topology::find(const std::optional<PciAddress>& pci, const std::string& name) const {
    for (const Device& device : devices)
        if (pci && device.pci == pci) return &device;
    // A domain may add a suffix to the kernel's name, as in rdmap0s6-rdm and eth0:1, and a VLAN does, as in eth0.7.
    for (const std::string& wanted : {name, name.substr(0, name.find_last_of("-:."))})
        for (const Device& device : devices)
            if (std::find(device.names.begin(), device.names.end(), wanted) != device.names.end()) return &device;
    return nullptr;
}

std::optional<unsigned> Topology::numa_node_of(const Device& device) const {
    for (const NumaNode& node : numa_nodes)
        if (within(device.cpus, node.cpus)) return node.number;
    return {};
}

}  // namespace railshmem
