// What hwloc knows of a machine, as plain data.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/pci_address.hpp"
#include "topology/cpus.hpp"

namespace railshmem {

struct Device {
    enum class Kind { other, ethernet, rdma, accelerator };

    Kind kind = Kind::other;
    std::optional<PciAddress> pci = {};
    std::vector<std::string> names = {};  // the kernel's, such as mlx5_0 and ib0; that of an RDMA device comes first
    Cpus cpus = {};                       // those near it
    std::vector<unsigned> bridges = {};   // on the way to it, from the host bridge on; the numbers only tell them apart
    unsigned vendor = 0;
    double link_speed = 0;  // of its PCIe link, in GB/s; 0 if unknown
};

struct NumaNode {
    unsigned number = 0;
    Cpus cpus = {};
};

struct Topology {
    Cpus cpus;
    std::vector<Cpus> packages;
    std::vector<Cpus> cores;
    std::vector<NumaNode> numa_nodes;
    std::vector<Device> devices;

    // Empty in a build without hwloc, or if hwloc can make nothing of this host.
    static Topology of_this_host();

    // Reads an export of lstopo. Throws Error if it cannot.
    static Topology from_xml(const std::string& path);

    // The device at the PCI address, or else the one that a libfabric domain is named after; null if there is none.
    [[nodiscard]] const Device* find(const std::optional<PciAddress>& pci, const std::string& name) const;

    // Nothing if the device is as near to one node as to another.
    [[nodiscard]] std::optional<unsigned> numa_node_of(const Device& device) const;
};

}  // namespace railshmem
