// The collectives that only move data.
#include <array>

#include "base/error.hpp"
#include "collective/algorithms.hpp"
#include "collective/check.hpp"
#include "collective/doubling.hpp"
#include "collective/extra.hpp"
#include "collective/halving.hpp"

namespace railshmem {
namespace {

// Each member fills in its part of a block of zeros, and a bitwise or gives everyone the whole.
class Mosaic {
public:
    explicit Mosaic(std::size_t size) : words_used_((size + 7) / 8) { std::fill_n(words_.begin(), words_used_, 0); }

    std::byte* bytes() { return reinterpret_cast<std::byte*>(words_.data()); }
    Task assemble(Group& group) {
        return combine_in_messages(group, words_.data(), words_used_, reduction_by<Or, std::uint64_t>);
    }

private:
    std::size_t words_used_;
    std::array<std::uint64_t, 4 * Group::control_size / 8> words_;
};

// A mosaic in `dest` itself, at the cost of a reduction. No member need know where the others' blocks lie.
Task concatenate_in_steps(Group& group, std::byte* dest, const void* source, std::size_t offset, std::size_t size,
                          std::size_t total) {
    if (size > 0) std::memmove(dest + offset, source, size);
    std::memset(dest, 0, offset);
    std::memset(dest + offset + size, 0, total - offset - size);
    co_await reduce_in_steps(group, dest, dest, total, reduction_by<Or, unsigned char>);
}

// Large data: each block crosses to each node once, and is copied from there through shared memory.
Task concatenate(Group& group, std::byte* dest, const void* source, std::size_t offset, std::size_t size,
                 std::size_t total) {
    if (total == 0) co_return;
    check_array(dest, total, "the destination");
    check_array(source, size, "the source");
    const bool is_extra = is_in_extra_heap(dest, total);
    if (total <= small_limit(group)) {
        Mosaic mosaic(total);
        copy_anywhere(mosaic.bytes() + offset, source, size);
        co_await mosaic.assemble(group);
        co_return copy_anywhere(dest, mosaic.bytes(), total);
    }
    if (is_extra) {
        co_await concatenate_extra(group, dest + offset, source, size);
        co_return;
    }
    source = on_host(source, dest + offset, size);
    const Layout& layout = group.layout();
    const Cost direct{group.size() - layout.lanes, total};  // of a leader, which receives every block
    if (prefers_steps(layout, direct, [&] { return cost_of_halving(layout, largest_slice(layout, total)); })) {
        co_await concatenate_in_steps(group, dest, source, offset, size, total);
        co_return;
    }
    co_await group.meet();
    for (std::size_t step = 1; step <= layout.leaders.size(); ++step)
        put(bulk_context, dest + offset, source, size,
            layout.leaders[(layout.node_index + step) % layout.leaders.size()], Blocking::no);
    co_await group.complete(bulk_context);
    co_await group.meet();
    if (layout.is_flat) co_return;
    if (layout.local_index > 0) get(bulk_context, dest, dest, total, layout.locals.front(), Blocking::yes);
    co_await group.meet();
}

// Each node takes one chunk from the root and hands it to the others, so none sends more than twice the data's size
// or receives more than once. The puts are left in flight.
Task broadcast_in_chunks(Group& group, std::byte* dest, const std::byte* source, const std::byte* held,
                         std::size_t size, int root_pe) {
    const Layout& layout = group.layout();
    const Range chunk = chunk_of(layout, size, 1);
    if (!group.shares_node(routes.me, root_pe)) {
        get(bulk_context, dest + chunk.first, source + chunk.first, chunk.count, root_pe, Blocking::no);
        co_await group.complete(bulk_context);
    }
    for (std::size_t step = 1; step < layout.lane.size(); ++step)
        if (const int pe = layout.lane[(layout.node_index + step) % layout.lane.size()];
            !group.shares_node(pe, root_pe))
            put(bulk_context, dest + chunk.first, held + chunk.first, chunk.count, pe, Blocking::no);
}

}  // namespace

Task broadcast(Group& group, void* dest, const void* source, std::size_t size, int root, bool writes_root) {
    co_await compare_call(group, "dest ", Object{dest}, ", ", size, " bytes, root ", root);
    if (root < 0 || root >= group.members().size) fail_for_pe(root, group.members().size);
    if (size == 0) co_return;
    const bool writes_here = writes_root || group.index() != root;
    writes_here ? check_array(dest, size, "the destination") : check_block(dest, size);
    if (group.index() == root) check_array(source, size, "the source");
    const bool is_extra = is_in_extra_heap(dest, size);
    if (size <= small_limit(group)) {
        Mosaic mosaic(size);
        if (group.index() == root) copy_anywhere(mosaic.bytes(), source, size);
        co_await mosaic.assemble(group);
        if (writes_here) copy_anywhere(dest, mosaic.bytes(), size);
        co_return;
    }
    if (is_extra || is_foreign(source)) [[unlikely]] {
        co_await broadcast_extra(group, static_cast<std::byte*>(dest), source, size, root, writes_root);
        co_return;
    }
    const Layout& layout = group.layout();
    const int root_pe = group.members().world_pe(root);
    const bool is_with_root = group.shares_node(routes.me, root_pe);
    const bool takes_steps = prefers_halving(layout, size);
    auto* to = static_cast<std::byte*>(dest);
    const std::byte* from = is_with_root ? neighbours_copy(source, size, root_pe) : to;
    co_await group.meet();
    if (takes_steps) co_await broadcast_by_halving(group, to, from, size, root_pe);
    if (!takes_steps)
        co_await broadcast_in_chunks(group, to, static_cast<const std::byte*>(source), from, size, root_pe);
    if (is_with_root && writes_here && from != to) std::memmove(to, from, size);
    if (takes_steps && layout.is_flat) co_return;
    co_await group.complete(bulk_context);
    co_await group.meet();
    if (layout.is_flat || layout.leaders.size() == 1) co_return;
    if (!is_with_root) share_slices(group, to, size, 1);
    co_await group.meet();
}

Task collect(Group& group, void* dest, const void* source, std::size_t size) {
    co_await compare_call(group, "dest ", Object{dest});
    std::size_t total = size;
    std::size_t offset = 0;
    co_await group.combine_prefix(&total, &offset, 1, reduction_by<Sum, std::size_t>);
    co_await group.combine(&total, 1, reduction_by<Max, std::size_t>);
    co_await concatenate(group, static_cast<std::byte*>(dest), source, offset, size, total);
}

Task fcollect(Group& group, void* dest, const void* source, std::size_t size) {
    co_await compare_call(group, "dest ", Object{dest}, ", ", size, " bytes");
    co_await concatenate(group, static_cast<std::byte*>(dest), source, size * static_cast<std::size_t>(group.index()),
                         size, times(size, group.size()));
}

// Large data: each member puts straight to each other, starting with a different one. Two syncs.
Task alltoall(Group& group, void* dest, const void* source, Strides strides) {
    co_await compare_call(group, "dest ", Object{dest}, ", ", strides.count, " elements, strides ", strides.to, " and ",
                          strides.from);
    const std::size_t size = times(strides.count, strides.element_size);
    if (size == 0) co_return;
    if (strides.to < 1 || strides.from < 1)
        fail("the strides are ", strides.to, " and ", strides.from, ", but both must be at least 1.");
    const auto mine = static_cast<std::size_t>(group.index());
    const auto* from = static_cast<const std::byte*>(source);
    const bool is_dense = strides.to == 1 && strides.from == 1;
    const std::size_t row = times(size, group.size());
    const auto span = [&](std::ptrdiff_t stride) {
        return std::min(times(row - strides.element_size, static_cast<std::size_t>(stride)), SIZE_MAX / 2) +
               strides.element_size;
    };
    check_array(dest, span(strides.to), "the destination");
    check_array(source, span(strides.from), "the source");
    if (is_dense && times(row, group.size()) <= small_limit(group)) {
        is_in_extra_heap(dest, row);
        Mosaic matrix(row * group.size());
        routes.extra->copy(gpu_of_buffer(from), {matrix.bytes() + mine * size, from, size, group.size(),
                                                 static_cast<std::ptrdiff_t>(row), static_cast<std::ptrdiff_t>(size)});
        co_await matrix.assemble(group);
        co_return copy_anywhere(dest, matrix.bytes() + mine * row, row);
    }
    // Strides slow down both ways, element by element or message by message, so neither cost counts them.
    const std::size_t far_members = group.size() - group.layout().lanes;
    if (prefers_steps(group.layout(), {far_members, times(far_members, size)},
                      [&] { return cost_of_doubling(group, row / 2); }) &&
        (strides.to == 1 || group.has_inbox()) && !extra_heap_of(dest)) {
        co_await alltoall_by_doubling(group, static_cast<std::byte*>(dest), from, strides);
        co_return;
    }
    std::byte* to = static_cast<std::byte*>(dest) + mine * size * static_cast<std::size_t>(strides.to);
    co_await group.meet();
    for (std::size_t step = 1; step <= group.size(); ++step) {
        const std::size_t n = (mine + step) % group.size();
        const std::byte* block = from + n * size * static_cast<std::size_t>(strides.from);
        const int pe = group.members().world_pe(static_cast<int>(n));
        is_dense ? put(bulk_context, to, block, size, pe, Blocking::no)
                 : put_strided(bulk_context, to, block, strides, pe);
    }
    co_await group.complete(bulk_context);
    co_await group.meet();
}

}  // namespace railshmem
