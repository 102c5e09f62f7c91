#include "network/link/pairing.hpp"

#include <algorithm>

namespace railshmem {
namespace {

using Indices = std::vector<std::uint8_t>;

constexpr RailSet all_rails = ~RailSet{0};

template <class Test>
RailSet rails_where(const Side& side, Test test) {
    RailSet rails = 0;
    for (std::size_t i = 0; i < side.rails.size(); ++i)
        if (test(i)) rails |= RailSet{1} << i;
    return rails;
}

// For each of our rails, the peer's good ones that it reaches.
std::vector<RailSet> reach_of(const Side& local, const Side& remote) {
    std::vector<RailSet> reach;
    RailSet direct = 0;
    for (const RailInfo& ours : local.rails)
        direct |= reach.emplace_back(rails_where(remote, [&](std::size_t i) {
            return remote.rails[i].fabric == ours.fabric && remote.rails[i].address.same_subnet(ours.address);
        }));
    for (std::size_t rail = 0; rail < reach.size(); ++rail) {
        if (reach[rail] == 0 && local.is_routed && local.rails[rail].address.is_ip())
            reach[rail] = rails_where(remote, [&](std::size_t i) {
                return !(direct >> i & 1) && local.is_routed(local.rails[rail], remote.rails[i].address);
            });
        reach[rail] &= ~remote.bad;
    }
    return reach;
}

// Of the good rails in the set: the assigned ones if there are any, else one of the others.
Indices preferred(const Side& side, unsigned offset, RailSet among) {
    Indices assigned;
    Indices others;
    for (std::size_t i = 0; i < side.rails.size(); ++i)
        if ((among & ~side.bad) >> i & 1)
            (side.rails[i].transmits ? assigned : others).push_back(static_cast<std::uint8_t>(i));
    const auto is_last_resort = [&](std::uint8_t rail) { return side.rails[rail].is_last_resort; };
    if (!std::all_of(others.begin(), others.end(), is_last_resort)) std::erase_if(others, is_last_resort);
    return assigned.empty() && !others.empty() ? Indices{others[offset % others.size()]} : assigned;
}

Indices reaching(const Side& local, unsigned offset, const std::vector<RailSet>& reach, RailSet theirs) {
    return preferred(local, offset, rails_where(local, [&](std::size_t i) { return (reach[i] & theirs) != 0; }));
}

// Each of our rails gets one path, since the policies balance over paths.
void pair_by_position(const Indices& local, const Indices& remote, unsigned offset, std::vector<RailPair>& pairs) {
    if (local.empty() || remote.empty()) return;
    // Equal numbers pair straight: that loads receivers evenly, and keeps to one plane of a rail-optimized network.
    if (local.size() == remote.size()) offset = 0;
    for (std::size_t i = 0; i < local.size(); ++i) pairs.push_back({local[i], remote[(i + offset) % remote.size()]});
}

}  // namespace

std::vector<RailPair> pair_rails(const Side& local, const Side& remote, unsigned offset) {
    const std::vector<RailSet> reach = reach_of(local, remote);
    std::vector<RailPair> pairs;
    for (Indices left = reaching(local, offset, reach, all_rails); !left.empty();) {
        const RailSet theirs = reach[left[0]];
        const auto rest =
            std::stable_partition(left.begin(), left.end(), [&](std::uint8_t rail) { return reach[rail] == theirs; });
        pair_by_position({left.begin(), rest}, preferred(remote, offset, theirs), offset, pairs);
        left.erase(left.begin(), rest);
    }
    if (pairs.empty() && local.rails.front().fabric.empty())
        pair_by_position(preferred(local, offset, all_rails), preferred(remote, offset, all_rails), offset, pairs);
    return pairs;
}

std::vector<RailPair> pair_every_rail(const Side& local, const Side& remote) {
    std::array rails{local.rails, remote.rails};
    for (auto& side : rails)
        for (RailInfo& rail : side) rail.transmits = true;
    return pair_rails({rails[0], local.bad, local.is_routed}, {rails[1], remote.bad}, 0);
}

std::optional<RailPair> pair_with_home_rail(const Side& local, const Side& remote, unsigned offset) {
    const Indices homes = preferred(remote, 0, all_rails);
    if (homes.empty()) return {};
    const std::vector<RailSet> reach = reach_of(local, remote);
    const Indices ours = reaching(local, offset, reach, all_rails).empty()
                             ? preferred(local, offset, all_rails)
                             : reaching(local, offset, reach, RailSet{1} << homes[0]);
    if (ours.empty()) return {};
    return RailPair{ours[offset % ours.size()], homes[0]};
}

}  // namespace railshmem
