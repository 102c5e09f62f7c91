#include "network/assignment.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "fabric/providers.hpp"

namespace railshmem {
namespace {

struct NearNics {
    std::vector<std::size_t> nics;
    std::size_t places = 1;  // how many neighbourhoods of this size the host has
};

// Adaptive gains from any NIC that would not be set aside. The other policies run all at the pace of the slowest.
std::uint64_t least_useful_speed(const std::vector<Nic>& nics, Policy policy) {
    std::vector<std::uint64_t> speeds;
    for (const Nic& nic : nics)
        if (nic.link != LinkState::down) speeds.push_back(nic.merit.speed);
    std::sort(speeds.rbegin(), speeds.rend());
    if (policy == Policy::adaptive) return speeds.front() / 5;
    std::size_t count = 1;
    for (std::size_t more = 2; more <= speeds.size(); ++more)
        if (more * speeds[more - 1] > count * speeds[count - 1]) count = more;
    return speeds[count - 1];
}

NearNics near_nics(const std::vector<Nic>& nics, const std::vector<std::size_t>& useful, const Cpus& binding,
                   const Topology& topology) {
    NearNics near;
    Cpus served;
    for (const std::size_t i : useful) {
        // A NIC whose place is unknown is near everyone, or else nobody would use it.
        const Device* device = topology.find(nics[i].pci, nics[i].name);
        if (device && (device->cpus & binding).none()) continue;
        near.nics.push_back(i);
        if (device && device->cpus != topology.cpus) served |= device->cpus;
    }
    if (served.any()) near.places = (topology.cpus.count() + served.count() / 2) / served.count();
    if (binding.none() || near.nics.empty()) near.nics = useful;
    return near;
}

// A PE does not know where the others are bound. Under block placement its neighbours have consecutive ranks, and
// rank modulo NICs deals evenly. Under cyclic placement they are `places` apart, and that reaches only one NIC in every
// gcd(places, NICs). So the ranks are cut into that many runs, and each run starts one NIC further on. The cuts fall
// between blocks, and each run is long enough for a full round, so both placements reach every NIC.
std::size_t deal(const NearNics& near, const Placement& placement) {
    const std::size_t count = near.nics.size();
    const std::size_t runs = std::gcd(near.places, count);
    const auto rank = static_cast<std::size_t>(placement.local_rank);
    const std::size_t length =
        std::max(std::lcm(near.places, count), (static_cast<std::size_t>(placement.local_count) + runs - 1) / runs);
    return near.nics[(rank + rank / length % runs) % count];
}

// A switch's NICs share its uplink, so the switches take turns, at each level. Each round starts one further on, so
// that every second NIC, as under cyclic placement, still reaches them all.
std::vector<std::size_t> spread(std::span<const std::size_t> some, const std::vector<Nic>& nics,
                                const Topology& topology, std::size_t level = 0) {
    std::vector<std::vector<std::size_t>> branches;
    std::map<unsigned, std::size_t> branch_of;
    for (const std::size_t i : some) {
        const Device* device = topology.find(nics[i].pci, nics[i].name);
        const std::size_t branch = device && level < device->bridges.size()
                                       ? branch_of.try_emplace(device->bridges[level], branches.size()).first->second
                                       : branches.size();
        (branch < branches.size() ? branches[branch] : branches.emplace_back()).push_back(i);
    }
    for (std::vector<std::size_t>& branch : branches)
        if (branch.size() > 1) branch = spread(branch, nics, topology, level + 1);
    std::vector<std::size_t> order;
    for (std::size_t round = 0; order.size() < some.size(); ++round)
        for (std::size_t turn = 0; turn < branches.size(); ++turn)
            if (const auto& branch = branches[(round + turn) % branches.size()]; round < branch.size())
                order.push_back(branch[round]);
    return order;
}

}  // namespace

NicSharing sharing_of(const std::vector<Nic>& nics, Policy policy, std::size_t local_pes, bool opens_all) {
    const std::size_t room = nics.front().endpoints / 2;
    const auto pes_with = [&](std::size_t each) {
        return std::clamp<std::size_t>((each * local_pes + nics.size() - 1) / nics.size(), 1,
                                       std::max<std::size_t>(local_pes, 1));
    };
    const bool has_reserves = pes_with(2) <= room;
    opens_all |= policy != Policy::single || nics.front().address.is_ip();
    const std::size_t pes = pes_with(opens_all ? nics.size() : has_reserves ? 2 : 1);
    return {has_reserves, pes, std::max<std::size_t>(room / pes, 1) - 1};
}

std::vector<NicRole> assign_nics(const std::vector<Nic>& nics, Policy policy, const Placement& placement,
                                 const Topology& topology) {
    const std::uint64_t least = least_useful_speed(nics, policy);
    std::vector<std::size_t> useful;
    for (std::size_t i = 0; i < nics.size(); ++i)
        if (nics[i].merit.speed >= least && (policy != Policy::single || nics[i].link != LinkState::down))
            useful.push_back(i);
    std::stable_sort(useful.begin(), useful.end(), [&](auto a, auto b) { return nics[a].merit > nics[b].merit; });
    NearNics near = near_nics(nics, useful, placement.binding, topology);
    // Under single, the next NIC is opened too, in case the PE's own proves dead.
    std::size_t reserve = nics.size();
    if (policy == Policy::single) {
        for (auto first = near.nics.begin(); first != near.nics.end();) {
            const auto end =
                std::find_if(first, near.nics.end(), [&](auto i) { return nics[i].merit != nics[*first].merit; });
            const std::vector order = spread({first, end}, nics, topology);
            first = std::copy(order.begin(), order.end(), first);
        }
        const std::size_t own = deal(near, placement);
        const std::vector<std::size_t>& among = near.nics.size() > 1 ? near.nics : useful;
        const auto next = std::find(among.begin(), among.end(), own) + 1;
        if (sharing_of(nics, policy, static_cast<std::size_t>(placement.local_count)).has_reserves)
            reserve = next == among.end() ? among.front() : *next;
        near.nics = {own};
    }
    const bool has_subnets = provider_row(nics.front().provider).fabric_is_subnet;
    std::vector<NicRole> roles;
    for (std::size_t i = 0; i < nics.size(); ++i) {
        const bool transmit = std::find(near.nics.begin(), near.nics.end(), i) != near.nics.end();
        // Subnets may not be routed to each other, so a PE is present on all of them.
        const bool is_apart =
            nics[i].address.is_ip() || (has_subnets && nics[i].fabric != nics[near.nics.front()].fabric);
        roles.push_back({transmit || is_apart || i == reserve, transmit,
                         nics[i].merit.speed < least || !nics[i].merit.is_dedicated});
    }
    return roles;
}

std::vector<NicRole> assign_nics(const std::vector<Nic>& nics, Policy policy, int local_rank, int local_count) {
    const Placement placement{local_rank, local_count, own_binding()};
    // Loading the topology is slow, so it is left out where it cannot matter.
    return assign_nics(nics, policy, placement,
                       nics.size() > 1 && (placement.binding.any() ||
                                           (nics.size() > 2 && nics.front().pci && policy == Policy::single))
                           ? Topology::of_this_host()
                           : Topology{});
}

}  // namespace railshmem
