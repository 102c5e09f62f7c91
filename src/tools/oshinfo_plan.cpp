// oshinfo --plan: places PEs as a launcher would, and asks the runtime's own code for their NICs.
#include <algorithm>
#include <iostream>
#include <map>

#include "base/error.hpp"
#include "base/output.hpp"
#include "fabric/discovery.hpp"
#include "network/assignment.hpp"
#include "network/inventory.hpp"
#include "network/nearness.hpp"
#include "tools/oshinfo.hpp"

namespace railshmem {
namespace {

struct PlannedPe {
    Cpus binding;
    std::vector<std::string> nics;
};

struct Plan {
    Policy policy;
    Topology topology;
    std::vector<Nic> nics = {};
    std::vector<PlannedPe> pes = {};
    std::vector<Accelerator> accelerators = {};

    [[nodiscard]] std::vector<std::string> nics_of(const Accelerator& accelerator) const {
        std::vector<std::string> names;
        names.reserve(accelerator.nics.size());
        for (const std::size_t i : accelerator.nics) names.push_back(nics[i].name);
        return names;
    }
};

// libfabric cannot be asked about another machine. Its preferred providers are those of RDMA devices.
std::vector<Nic> nics_of_export(const Topology& topology, const Settings& settings) {
    std::vector<Nic> nics;
    std::vector<std::string> passed_over;
    for (const Device::Kind kind : {Device::Kind::rdma, Device::Kind::ethernet}) {
        for (const Device& device : topology.devices) {
            if (device.kind != kind) continue;
            const std::vector names = device.names.empty() ? std::vector{pci_text(device.pci)} : device.names;
            const auto name = std::find_if(names.begin(), names.end(),
                                           [&](const std::string& each) { return matches(settings.domains, each); });
            if (name == names.end())
                passed_over.push_back(joined(names));
            else
                nics.push_back({.name = *name, .pci = device.pci});
        }
        if (!nics.empty()) break;
    }
    if (nics.empty() && passed_over.empty())
        throw Error("the topology has no NICs. Export it without lstopo's --no-io.");
    if (nics.empty())
        throw Error("SHMEM_OFI_DOMAIN matches no NIC of the topology. It has: ", joined(passed_over), '.');
    // A job has one provider, and so one maker's NICs. Those with the most bandwidth are there for it.
    const auto device_of = [&](const Nic& nic) -> const Device& { return *topology.find(nic.pci, nic.name); };
    std::map<unsigned, double> bandwidths;
    for (const Nic& nic : nics) bandwidths[device_of(nic).vendor] += std::max(device_of(nic).link_speed, 1e-3);
    const unsigned vendor = std::max_element(bandwidths.begin(), bandwidths.end(), [](auto& a, auto& b) {
                                return a.second < b.second;
                            })->first;
    std::erase_if(nics, [&](const Nic& nic) { return device_of(nic).vendor != vendor; });
    std::sort(nics.begin(), nics.end(), comes_before);
    if (settings.disable_multirail) nics.resize(1);
    return nics;
}

std::vector<Cpus> place(const Options& options, const Topology& topology) {
    const auto count = static_cast<std::size_t>(options.plan);
    std::vector<Cpus> bindings(count);
    const std::size_t packages = topology.packages.size();
    for (std::size_t package = 0; package < packages && options.binding != Binding::none; ++package) {
        std::vector<Cpus> slots;
        for (const Cpus& core : topology.cores)
            if (options.binding == Binding::core && within(core, topology.packages[package])) slots.push_back(core);
        if (slots.empty()) slots = {topology.packages[package]};
        for (std::size_t rank = 0, taken = 0; rank < count; ++rank)
            if ((options.placement == RankOrder::block ? rank * packages / count : rank % packages) == package)
                bindings[rank] = slots[taken++ % slots.size()];
    }
    return bindings;
}

Plan make_plan(const Options& options, const Settings& settings) {
    Plan plan{options.policy.value_or(settings.policy),
              options.topology ? Topology::from_xml(*options.topology) : Topology::of_this_host()};
    if (options.topology) {
        plan.nics = nics_of_export(plan.topology, settings);
    } else {
        Selection selection = select_nics(settings, options.several_hosts);
        print_warnings(selection.warnings);
        plan.nics = std::move(selection.nics);
    }
    for (const Cpus& binding : place(options, plan.topology)) {
        const Placement placement{static_cast<int>(plan.pes.size()), options.plan, binding};
        const std::vector<NicRole> roles = assign_nics(plan.nics, plan.policy, placement, plan.topology);
        PlannedPe& pe = plan.pes.emplace_back(PlannedPe{binding, {}});
        for (std::size_t i = 0; i < roles.size(); ++i)
            if (roles[i].transmit) pe.nics.push_back(plan.nics[i].name);
    }
    plan.accelerators = accelerators_of(plan.nics, plan.topology);
    if (!plan.accelerators.empty() && plan.nics.size() > 1 && !can_place(plan.nics, plan.topology))
        print_warnings({unplaced_warning(plan.nics)});
    return plan;
}

std::size_t senders(const Plan& plan, const Nic& nic) {
    std::size_t count = 0;
    for (const PlannedPe& pe : plan.pes) count += std::count(pe.nics.begin(), pe.nics.end(), nic.name);
    return count;
}

// Such as "0-23,48-71".
std::string cpu_list(const Cpus& cpus) {
    std::vector<std::string> ranges;
    for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) {
        if (!cpus[cpu]) continue;
        const std::size_t first = cpu;
        while (cpu + 1 < cpus.size() && cpus[cpu + 1]) ++cpu;
        ranges.push_back(first == cpu ? concat(cpu) : concat(first, '-', cpu));
    }
    return joined(ranges, ",");
}

std::string where(const Cpus& cpus) {
    return cpus.none() ? " (unbound)" : concat(cpus.count() == 1 ? " (CPU " : " (CPUs ", cpu_list(cpus), ')');
}

struct Branch {
    std::string label;
    Cpus cpus = {};  // none in a leaf
    std::vector<Branch> children = {};

    // Hangs it below the smallest part of the machine that has all those CPUs.
    void add(const Cpus& place, Branch branch) {
        const auto holder = std::find_if(children.begin(), children.end(),
                                         [&](const Branch& child) { return place.any() && within(place, child.cpus); });
        if (holder == children.end())
            children.push_back(std::move(branch));
        else
            holder->add(place, std::move(branch));
    }

    void print(const std::string& indent) const {
        std::cout << label << '\n';
        for (const Branch& child : children) {
            const bool last = &child == &children.back();
            std::cout << indent << (last ? "`- " : "|- ");
            child.print(indent + (last ? "   " : "|  "));
        }
    }
};

void print_tree(const Plan& plan) {
    const Topology& topology = plan.topology;
    Branch machine{concat("Machine, under policy ", name_of(plan.policy))};
    for (const Cpus& cpus : topology.packages)
        machine.add({}, {concat("Package ", machine.children.size(), where(cpus)), cpus});
    for (const NumaNode& node : topology.numa_nodes)
        if (node.cpus.any()) machine.add(node.cpus, {concat("NUMA node ", node.number, where(node.cpus)), node.cpus});
    for (const Nic& nic : plan.nics) {
        const Device* device = topology.find(nic.pci, nic.name);
        const std::size_t count = senders(plan, nic);
        machine.add(device ? device->cpus : Cpus(),
                    {concat("NIC ", nic.name, device && device->pci ? concat(" (", pci_text(device->pci), ')') : "",
                            ": ", count, count == 1 ? " PE" : " PEs")});
    }
    for (const Accelerator& accelerator : plan.accelerators)
        machine.add(accelerator.cpus,
                    {concat("Accelerator ", pci_text(accelerator.pci), " -> ", joined(plan.nics_of(accelerator)))});
    for (const PlannedPe& pe : plan.pes)
        machine.add(pe.binding, {concat("PE ", &pe - plan.pes.data(), where(pe.binding), " -> ", joined(pe.nics))});
    machine.print("");
}

void print_json(const Plan& plan) {
    std::vector<std::string> nics;
    std::vector<std::string> pes;
    pes.reserve(plan.pes.size());
    for (const Nic& nic : plan.nics) {
        const Device* device = plan.topology.find(nic.pci, nic.name);
        nics.push_back(json::object({{"device", json::string(nic.name)},
                                     {"near_cpus", json::string_or_null(device ? cpu_list(device->cpus) : "")},
                                     {"pes", concat(senders(plan, nic))}}));
    }
    for (const PlannedPe& pe : plan.pes)
        pes.push_back(json::object({{"local_rank", concat(pes.size())},
                                    {"cpus", json::string_or_null(cpu_list(pe.binding))},
                                    {"nics", json::strings(pe.nics)}}));
    std::vector<std::string> accelerators;
    accelerators.reserve(plan.accelerators.size());
    for (const Accelerator& accelerator : plan.accelerators)
        accelerators.push_back(json::object({{"pci_address", json::string(pci_text(accelerator.pci))},
                                             {"nics", json::strings(plan.nics_of(accelerator))}}));
    std::cout << json::object({{"policy", json::string(name_of(plan.policy))},
                               {"nics", json::lines(nics)},
                               {"pes", json::lines(pes)},
                               {"accelerators", json::lines(accelerators)}})
              << '\n';
}

}  // namespace

void print_plan(const Options& options, const Settings& settings) {
    (options.json ? print_json : print_tree)(make_plan(options, settings));
}

}  // namespace railshmem
