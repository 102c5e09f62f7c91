// How the members of a set fall onto nodes. A node is a host, or a single PE where a host shares no memory.
#pragma once

#include <span>
#include <vector>

#include "comm/members.hpp"

namespace railshmem {

// All lists hold PEs of the job, in the order of the set.
struct Layout {
    // `node_of` names each PE's node. `me` is a member's PE.
    Layout(const Members& members, std::span<const int> node_of, int me);

    std::vector<int> locals;  // the members on this PE's node
    std::size_t local_index = 0;
    std::vector<int> leaders;  // the first member on each node
    std::size_t node_index = 0;

    // Large data crosses between nodes in lanes, so that all PEs' NICs carry it. Lane n is the n-th member of
    // each node, and there are as many lanes as the smallest node has members.
    std::size_t lanes = 0;
    std::vector<int> lane;  // this PE's, by node; empty if it is in none

    std::size_t largest_node = 0;
    bool is_flat = false;  // every node has one member
};

// The n-th of `parts` nearly equal ranges of `count` items. Cuts are at multiples of `unit`, so late parts may be
// empty.
struct Range {
    std::size_t first = 0;
    std::size_t count = 0;

    [[nodiscard]] Range part(std::size_t n, std::size_t parts, std::size_t unit) const {
        const std::size_t share = ((count + parts - 1) / parts + unit - 1) / unit * unit;
        const std::size_t start = std::min(n * share, count);
        return {first + start, std::min(share, count - start)};
    }
};

}  // namespace railshmem
