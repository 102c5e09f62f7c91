#include "network/assignment.hpp"

#include <algorithm>
#include <numeric>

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

}  // namespace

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
        const std::size_t own = deal(near, placement);
        const std::vector<std::size_t>& among = near.nics.size() > 1 ? near.nics : useful;
        const auto next = std::find(among.begin(), among.end(), own) + 1;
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
                       nics.size() > 1 && placement.binding.any() ? Topology::of_this_host() : Topology{});
}

}  // namespace railshmem
