#include "network/link/pairing.hpp"

#include <algorithm>

namespace railshmem {
namespace {

using Indices = std::vector<std::uint8_t>;

// The good rails that pass the test: the assigned ones if there are any, else one of the others.
template <class Test>
Indices preferred(Side side, unsigned offset, Test test) {
    Indices assigned;
    Indices others;
    for (std::size_t i = 0; i < side.rails.size(); ++i)
        if (!(side.bad >> i & 1) && test(side.rails[i].address))
            (side.rails[i].transmits ? assigned : others).push_back(static_cast<std::uint8_t>(i));
    return assigned.empty() && !others.empty() ? Indices{others[offset % others.size()]} : assigned;
}

Indices in_subnet(Side side, unsigned offset, const IpAddress& subnet) {
    return preferred(side, offset, [&](const IpAddress& address) { return address.same_subnet(subnet); });
}

Indices in_any_subnet(Side side, unsigned offset) {
    return preferred(side, offset, [](const IpAddress&) { return true; });
}

Indices sharing_a_subnet(Side local, Side remote, unsigned offset) {
    return preferred(local, offset, [&](const IpAddress& address) { return !in_subnet(remote, 0, address).empty(); });
}

// Each of our rails gets one path, since the policies balance over paths.
void pair_by_position(const Indices& local, const Indices& remote, unsigned offset, std::vector<RailPair>& pairs) {
    if (local.empty() || remote.empty()) return;
    // Equal numbers pair straight: that loads receivers evenly, and keeps to one plane of a rail-optimized network.
    if (local.size() == remote.size()) offset = 0;
    for (std::size_t i = 0; i < local.size(); ++i) pairs.push_back({local[i], remote[(i + offset) % remote.size()]});
}

}  // namespace

std::vector<RailPair> pair_rails(Side local, Side remote, unsigned offset) {
    std::vector<RailPair> pairs;
    for (Indices left = sharing_a_subnet(local, remote, offset); !left.empty();) {
        const IpAddress& subnet = local.rails[left[0]].address;
        const auto rest = std::stable_partition(
            left.begin(), left.end(), [&](std::uint8_t rail) { return local.rails[rail].address.same_subnet(subnet); });
        pair_by_position({left.begin(), rest}, in_subnet(remote, offset, subnet), offset, pairs);
        left.erase(left.begin(), rest);
    }
    if (pairs.empty()) pair_by_position(in_any_subnet(local, offset), in_any_subnet(remote, offset), offset, pairs);
    return pairs;
}

std::vector<RailPair> pair_every_rail(Side local, Side remote) {
    std::array rails{local.rails, remote.rails};
    for (auto& side : rails)
        for (RailCard& rail : side) rail.transmits = true;
    return pair_rails({rails[0], local.bad}, {rails[1], remote.bad}, 0);
}

std::optional<RailPair> pair_with_home_rail(Side local, Side remote, unsigned offset) {
    const Indices homes = in_any_subnet(remote, 0);
    if (homes.empty()) return {};
    Indices ours = in_subnet(local, offset, remote.rails[homes[0]].address);
    if (sharing_a_subnet(local, remote, offset).empty()) ours = in_any_subnet(local, offset);
    if (ours.empty()) return {};
    return RailPair{ours[offset % ours.size()], homes[0]};
}

}  // namespace railshmem
