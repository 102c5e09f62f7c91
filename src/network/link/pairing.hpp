// Decides which of our rails talks to which of a peer's.
#pragma once

#include <optional>
#include <vector>

#include "network/link/card.hpp"

namespace railshmem {

struct RailPair {
    std::uint8_t local = 0;
    std::uint8_t remote = 0;

    bool operator==(const RailPair&) const = default;
};

// One PE's rails.
struct Side {
    const std::vector<RailCard>& rails;
    RailSet bad = 0;
};

// The paths to transmit on; empty only if a side has no good rail. Rails pair by subnet, and within a subnet by
// position, turned by `offset` so that different senders load different receivers. Our assigned rails are used if any
// of them shares a subnet with the peer, else one other rail that does. With no subnet in common the network is taken
// to be routed, and rails pair by position alone.
std::vector<RailPair> pair_rails(Side local, Side remote, unsigned offset);

// The same as if all rails were assigned, to try each.
std::vector<RailPair> pair_every_rail(Side local, Side remote);

// A path to the one rail through which all atomics enter the peer, if we have a rail that reaches it.
std::optional<RailPair> pair_with_home_rail(Side local, Side remote, unsigned offset);

}  // namespace railshmem
