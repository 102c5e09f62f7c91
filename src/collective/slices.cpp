// The parts that several collectives share.
#include "collective/algorithms.hpp"
#include "collective/halving.hpp"
#include "memory/executable.hpp"

namespace railshmem {

Task combine_in_several_messages(Group& group, void* values, std::size_t count, const Reduction& reduction) {
    if (const Widening* widening = reduction.widening) [[unlikely]] {
        std::array<float, 4 * Group::control_size / sizeof(float)> floats;
        widening->widen(floats.data(), values, count);
        co_await combine_in_messages(group, floats.data(), count, widening->of_floats);
        co_return widening->narrow(values, floats.data(), count);
    }
    auto* bytes = static_cast<std::byte*>(values);
    while (count * reduction.element_size > Group::control_size) {
        const std::size_t per_message = Group::control_size / reduction.element_size;
        co_await group.combine(bytes, per_message, reduction);
        bytes += per_message * reduction.element_size;
        count -= per_message;
    }
    co_await group.combine(bytes, count, reduction);
}

Range slice_of(const Layout& layout, std::size_t lane, std::size_t count, std::size_t element_size) {
    const std::size_t unit = layout.leaders.size() == 1 ? 64 : 4096;
    return Range{0, count}.part(lane, layout.lanes, unit / element_size);
}

// A chunk is worth a message of its own, so with little data only the first nodes get one.
Range chunk_of(const Layout& layout, std::size_t count, std::size_t element_size) {
    if (layout.lane.empty()) return {};
    return slice_of(layout, layout.local_index, count, element_size)
        .part(layout.node_index, layout.leaders.size(), 4096 / element_size);
}

// A node with a chunk has two transfers with each other node.
bool prefers_halving(const Layout& layout, std::size_t size) {
    if (has_few_nodes(layout)) return false;  // before the divisions, which would show on one host
    const std::size_t nodes = layout.leaders.size();
    const std::size_t slice = largest_slice(layout, size);
    const Cost in_chunks{2 * (nodes - 1), 2 * (slice - slice / nodes)};
    return prefers_steps(layout, in_chunks, [&] { return cost_of_halving(layout, slice); });
}

const std::byte* neighbours_copy(const void* address, std::size_t size, int pe) {
    if (const std::byte* there = reach(address, size, pe)) return there;
    if (is_constant(address, size)) return static_cast<const std::byte*>(address);
    locate(address, size);
    fail_for_other_executable(pe);
}

void share_slices(Group& group, std::byte* dest, std::size_t count, std::size_t element_size) {
    const Layout& layout = group.layout();
    for (std::size_t step = 0; step < layout.lanes; ++step) {
        const std::size_t lane = (layout.local_index + step) % layout.lanes;
        if (lane == layout.local_index) continue;
        const Range slice = slice_of(layout, lane, count, element_size);
        std::byte* start = dest + slice.first * element_size;
        get(bulk_context, start, start, slice.count * element_size, layout.locals[lane], Blocking::yes);
    }
}

}  // namespace railshmem
