// All-to-all and scan in steps, in each of which a member sends twice as far along the set as in the one before.
// Both work on a private copy, which frees `dest` for the other members' data to land in.
#pragma once

#include "collective/cost.hpp"
#include "collective/group.hpp"
#include "comm/context.hpp"

namespace railshmem {

// One sync and log2(members) transfers, of `size` bytes each.
Cost cost_of_doubling(const Group& group, std::size_t size);

// Each transfer carries half of the blocks. If `dest` has gaps, which are not ours to write, the group must have an
// inbox.
Task alltoall_by_doubling(Group& group, std::byte* dest, const std::byte* source, const Strides& strides);

// Each transfer carries all the elements.
Task scan_by_doubling(Group& group, std::byte* dest, const std::byte* source, std::size_t count,
                      const Reduction& reduction, bool inclusive);

}  // namespace railshmem
