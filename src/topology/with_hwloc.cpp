#include <hwloc.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "base/error.hpp"
#include "topology/topology.hpp"

namespace railshmem {
namespace {

using Handle = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

Handle prepare() {
    hwloc_topology_t handle = nullptr;
    if (hwloc_topology_init(&handle) != 0) throw std::bad_alloc();
    // A job's cgroup may hide the rest of the machine, and then every NIC would look near.
    hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
    hwloc_topology_set_cache_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_io_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    return {handle, hwloc_topology_destroy};
}

Cpus cpus_of(const hwloc_obj& object) {
    Cpus cpus;
    for (int cpu = -1; (cpu = hwloc_bitmap_next(object.cpuset, cpu)) >= 0 && cpu < static_cast<int>(cpus.size());)
        cpus.set(cpu);
    return cpus;
}

std::vector<hwloc_obj_t> objects(hwloc_topology_t handle, hwloc_obj_type_t type) {
    std::vector<hwloc_obj_t> found;
    for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_by_type(handle, type, object));)
        found.push_back(object);
    return found;
}

void add_name(Device& device, const hwloc_obj& named) {
    if (named.type != HWLOC_OBJ_OS_DEVICE || !named.name) return;
    if (named.attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS) {
        device.kind = Device::Kind::rdma;
        device.names.emplace(device.names.begin(), named.name);
    } else if (named.attr->osdev.type == HWLOC_OBJ_OSDEV_NETWORK) {
        if (device.kind == Device::Kind::other) device.kind = Device::Kind::ethernet;
        device.names.emplace_back(named.name);
    }
}

// A GPU with a display output has the class of any other VGA adapter, so the makers of those for management consoles
// and of virtual ones are listed.
bool is_accelerator(const hwloc_obj_attr_u::hwloc_pcidev_attr_s& pci) {
    constexpr unsigned vga = 0x0300, three_d = 0x0302, other_display = 0x0380, processing = 0x12;
    constexpr std::array consoles{0x1013, 0x102b, 0x1234, 0x1414, 0x15ad, 0x18ca,
                                  0x19e5, 0x1a03, 0x1af4, 0x1b36, 0x1d0f};
    const bool is_console = std::find(consoles.begin(), consoles.end(), pci.vendor_id) != consoles.end() ||
                            (pci.vendor_id == 0x1002 && pci.device_id == 0x515e) ||  // ATI ES1000
                            (pci.vendor_id == 0x8086 && pci.bus == 0);               // inside the CPU
    return pci.class_id == three_d || pci.class_id >> 8 == processing ||
           ((pci.class_id == vga || pci.class_id == other_display) && !is_console);
}

Device pci_device(const hwloc_obj& object) {
    constexpr unsigned network_class = 0x02, ethernet_class = 0x0200;
    const auto& pci = object.attr->pcidev;
    Device device{.pci = PciAddress{pci.domain, pci.bus, pci.dev, pci.func},
                  .vendor = pci.vendor_id,
                  .link_speed = pci.linkspeed};
    if (pci.class_id >> 8 == network_class)
        device.kind = pci.class_id == ethernet_class ? Device::Kind::ethernet : Device::Kind::rdma;
    if (is_accelerator(pci)) device.kind = Device::Kind::accelerator;
    for (hwloc_obj_t above = object.parent; above->type == HWLOC_OBJ_BRIDGE; above = above->parent)
        device.bridges.insert(device.bridges.begin(), above->logical_index);
    for (hwloc_obj_t child = object.io_first_child; child; child = child->next_sibling) add_name(device, *child);
    return device;
}

Topology read(hwloc_topology_t handle) {
    Topology topology;
    topology.cpus = cpus_of(*hwloc_get_root_obj(handle));
    for (hwloc_obj_t package : objects(handle, HWLOC_OBJ_PACKAGE)) topology.packages.push_back(cpus_of(*package));
    if (topology.packages.empty()) topology.packages = {topology.cpus};
    const bool has_cores = hwloc_get_nbobjs_by_type(handle, HWLOC_OBJ_CORE) > 0;
    for (hwloc_obj_t core : objects(handle, has_cores ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU))
        topology.cores.push_back(cpus_of(*core));
    for (hwloc_obj_t node : objects(handle, HWLOC_OBJ_NUMANODE))
        topology.numa_nodes.push_back({node->os_index, cpus_of(*node)});

    const auto add = [&](Device device, hwloc_obj_t object) {
        device.cpus = cpus_of(*hwloc_get_non_io_ancestor_obj(handle, object));
        topology.devices.push_back(std::move(device));
    };
    for (hwloc_obj_t object : objects(handle, HWLOC_OBJ_PCI_DEVICE)) add(pci_device(*object), object);
    for (hwloc_obj_t object : objects(handle, HWLOC_OBJ_OS_DEVICE)) {
        Device device;
        if (object->parent->type != HWLOC_OBJ_PCI_DEVICE) add_name(device, *object);
        if (!device.names.empty()) add(std::move(device), object);
    }
    return topology;
}

}  // namespace

Topology Topology::of_this_host() {
    const Handle handle = prepare();
    return hwloc_topology_load(handle.get()) == 0 ? read(handle.get()) : Topology{};
}

Topology Topology::from_xml(const std::string& path) {
    const Handle handle = prepare();
    if (hwloc_topology_set_xml(handle.get(), path.c_str()) != 0 || hwloc_topology_load(handle.get()) != 0)
        throw Error("cannot read ", path, " as an hwloc topology. Make one with: lstopo machine.xml");
    return read(handle.get());
}

}  // namespace railshmem
