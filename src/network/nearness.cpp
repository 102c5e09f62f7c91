#include "network/nearness.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace railshmem {
namespace {

// Larger is nearer.
std::size_t closeness(const Device& accelerator, const Device* nic) {
    if (!nic || !nic->pci) return 0;
    const auto& ours = accelerator.bridges;
    const auto shared =
        std::mismatch(ours.begin(), ours.end(), nic->bridges.begin(), nic->bridges.end()).first - ours.begin();
    return static_cast<std::size_t>(shared) + (accelerator.cpus & nic->cpus).any();
}

// A NIC that is down keeps its place, as it may come back. One for management, or a far slower one, has none.
std::vector<std::size_t> worthy(const std::vector<Nic>& nics) {
    Merit best{0, false};
    for (const Nic& nic : nics)
        if (nic.link != LinkState::down) best = std::max(best, nic.merit);
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < nics.size(); ++i)
        if (nics[i].merit.speed >= best.speed / 2 && nics[i].merit.is_dedicated >= best.is_dedicated)
            indices.push_back(i);
    return indices;
}

}  // namespace

bool can_place(const std::vector<Nic>& nics, const Topology& topology) {
    return std::any_of(nics.begin(), nics.end(), [&](const Nic& nic) {
        const Device* device = topology.find(nic.pci, nic.name);
        return device && device->pci;
    });
}

std::string unplaced_warning(const std::vector<Nic>& nics) {
    return concat(
        "neither provider ", nics.front().provider, " nor hwloc gives the NICs' PCI addresses, so GPU memory ",
        "may travel through NICs that are far from it. Check the NICs' driver, and what oshinfo --plan 1 shows.");
}

std::vector<Accelerator> accelerators_of(const std::vector<Nic>& nics, const Topology& topology) {
    std::vector<Accelerator> all;
    for (const Device& device : topology.devices) {
        if (device.kind != Device::Kind::accelerator || !device.pci) continue;
        Accelerator& accelerator = all.emplace_back(Accelerator{*device.pci, device.cpus, {}});
        std::size_t nearest = 0;
        for (const std::size_t i : worthy(nics)) {
            const std::size_t near = closeness(device, topology.find(nics[i].pci, nics[i].name));
            if (near > nearest) accelerator.nics.clear();
            if (near >= nearest) accelerator.nics.push_back(i);
            nearest = std::max(nearest, near);
        }
    }
    std::sort(all.begin(), all.end(), [](const Accelerator& a, const Accelerator& b) { return a.pci < b.pci; });
    if (!can_place(nics, topology)) return all;

    std::map<std::vector<std::size_t>, std::vector<Accelerator*>> sharers;
    for (Accelerator& accelerator : all) sharers[accelerator.nics].push_back(&accelerator);
    for (const auto& [shared, group] : sharers)
        for (std::size_t n = 0; n < group.size(); ++n) {
            const std::size_t first = n * shared.size() / group.size();
            const std::size_t end = std::max(first + 1, (n + 1) * shared.size() / group.size());
            group[n]->nics.assign(shared.data() + first, shared.data() + end);
        }
    return all;
}

}  // namespace railshmem
