// Reduction and broadcast along a lane, in steps between nodes whose numbers differ in one bit.
//
// While the data is large, partners each keep one half of it on the way out, and swap the finished halves on the way
// back. Nodes beyond a power of two let a partner stand in for them.
#pragma once

#include "collective/cost.hpp"
#include "collective/group.hpp"

namespace railshmem {

// For a slice of `size` bytes: log2(nodes) to twice as many transfers, and about twice the bytes once they are
// many. Standing in adds the slice once each way. A broadcast costs at most this.
Cost cost_of_halving(const Layout& layout, std::size_t size);

// Both follow a sync, work on this lane's slice of `dest`, and do nothing on a member outside the lanes.
// `partial` holds this node's share of the result, and may be `dest`.
Task reduce_by_halving(Group& group, std::byte* dest, const std::byte* partial, std::size_t count,
                       const Reduction& reduction);
// On the root's node, `held` is the root's data and `dest` is left alone. Elsewhere `held` is `dest`.
Task broadcast_by_halving(Group& group, std::byte* dest, const std::byte* held, std::size_t size, int root_pe);

}  // namespace railshmem
