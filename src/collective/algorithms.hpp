// The collectives. Small data travels in the group's control messages. Larger data goes between the program's buffers,
// in steps or directly. They are touched only after their PE has arrived, and are left alone once it may have returned.
#pragma once

#include "collective/group.hpp"
#include "comm/observer.hpp"

namespace railshmem {

// Up to this size, a few exchanges of control messages are quicker than the several steps of moving data in place.
inline std::size_t small_limit(const Group& group) {
    return (group.layout().leaders.size() == 1 ? 2 : 4) * Group::control_size;
}

inline bool fits_in_messages(const Group& group, std::size_t size, const Reduction& reduction) {
    return size <= small_limit(group) / (reduction.widening ? 2 : 1);
}

// Combines values in place, a message at a time: any number, unless they are widened.
Task combine_in_several_messages(Group& group, void* values, std::size_t count, const Reduction& reduction);
inline Task combine_in_messages(Group& group, void* values, std::size_t count, const Reduction& reduction) {
    const bool fits_one = !reduction.widening && count * reduction.element_size <= Group::control_size;
    return fits_one ? group.combine(values, count, reduction)
                    : combine_in_several_messages(group, values, count, reduction);
}

// Each node's lanes hold one slice of `dest` each. Gives every member of the node all the slices.
void share_slices(Group& group, std::byte* dest, std::size_t count, std::size_t element_size);

// The elements that a lane deals with, and those among them that one node does.
Range slice_of(const Layout& layout, std::size_t lane, std::size_t count, std::size_t element_size);
Range chunk_of(const Layout& layout, std::size_t count, std::size_t element_size);

// The bytes in the largest slice.
inline std::size_t largest_slice(const Layout& layout, std::size_t size) { return slice_of(layout, 0, size, 1).count; }

// Whether a reduction or a broadcast of this size crosses between nodes by halving, and not in chunks.
bool prefers_halving(const Layout& layout, std::size_t size);

// Combines this lane's slice of the node's sources into our dest. If `is_final`, the other members get it too.
void reduce_on_node(const Layout& layout, std::byte* dest, const std::byte* source, std::size_t count,
                    const Reduction& reduction, bool is_final);

// A reduction by direct transfers among several nodes.
Task reduce_in_slabs(Group& group, std::byte* dest, const std::byte* source, std::size_t count,
                     const Reduction& reduction);

// A reduction by halving, whatever the size. Cost: that of halving, and one sync; three unless the layout is flat.
Task reduce_in_steps(Group& group, std::byte* dest, const std::byte* source, std::size_t count,
                     const Reduction& reduction);

// Where a member of this node has a symmetric or constant object.
const std::byte* neighbours_copy(const void* address, std::size_t size, int pe);

Task reduce(Group& group, void* dest, const void* source, std::size_t count, const Reduction& reduction);
// `source` has a block of `count` elements for each member.
Task reduce_scatter(Group& group, void* dest, const void* source, std::size_t count, const Reduction& reduction);
Task scan(Group& group, void* dest, const void* source, std::size_t count, const Reduction& reduction, bool inclusive);

// The program's own function, which replaces its left operands.
struct Combiner {
    std::size_t element_size;
    void (*function)(void* left, const void* right, std::size_t count, void* argument);
    void* argument;

    void operator()(void* left, const void* right, std::size_t count) const {
        const bool was_unobserved = std::exchange(is_unobserved, true);
        function(left, right, count, argument);
        is_unobserved = was_unobserved;
    }
};
Task reduce_in_order(Group& group, void* dest, const void* source, std::size_t count, Combiner combiner);

// The arguments of shmemx_exchange.
struct Exchange {
    std::byte* dest;
    std::size_t capacity;
    std::size_t* received;
    const std::byte* source;
    const std::size_t* counts;
    const std::size_t* offsets;
    std::size_t element_size;

    [[nodiscard]] const std::byte* block(std::size_t member) const {
        return counts[member] == 0 ? nullptr : source + offsets[member] * element_size;
    }
};
// Clears `fits` on all members, with no block sent, if one has too little room.
Task exchange(Group& group, Exchange call, bool& fits);

Task broadcast(Group& group, void* dest, const void* source, std::size_t size, int root, bool writes_root);
Task collect(Group& group, void* dest, const void* source, std::size_t size);
Task fcollect(Group& group, void* dest, const void* source, std::size_t size);
// `strides` describes the elements that go to one member.
Task alltoall(Group& group, void* dest, const void* source, Strides strides);

}  // namespace railshmem
