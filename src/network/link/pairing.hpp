// Decides which of our rails talks to which of a peer's.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "network/link/peer_info.hpp"

namespace railshmem {

struct RailPair {
    std::uint8_t local = 0;
    std::uint8_t remote = 0;

    bool operator==(const RailPair&) const = default;
};

// Whether our host has a route to the address through one of our rails.
using IsRouted = std::function<bool(const RailInfo& from, const IpAddress& to)>;

// One PE's rails.
struct Side {
    const std::vector<RailInfo>& rails;
    RailSet bad = 0;
    IsRouted is_routed = {};  // only ours has it
};

// The paths to transmit on; empty only if a side has no good rail, or they share no fabric. A rail reaches those in its
// subnet, or if there are none, those that it has a route to. Rails that reach the same ones pair with them by
// position, turned by `offset` so that different senders load different receivers. Our assigned rails are used if any
// of them reaches the peer, else one other rail that does. If none does, rails pair by position alone.
std::vector<RailPair> pair_rails(const Side& local, const Side& remote, unsigned offset);

// The same as if all rails were assigned, to try each.
std::vector<RailPair> pair_every_rail(const Side& local, const Side& remote);

// A path to the one rail through which all atomics enter the peer, if we have a rail that reaches it.
std::optional<RailPair> pair_with_home_rail(const Side& local, const Side& remote, unsigned offset);

}  // namespace railshmem
