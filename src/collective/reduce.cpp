// Reductions and scans. Each element of a result is computed in one fixed order, so all members get the same bits.
#include "collective/algorithms.hpp"
#include "collective/check.hpp"
#include "collective/doubling.hpp"
#include "collective/extra.hpp"
#include "collective/gatherer.hpp"
#include "collective/halving.hpp"

namespace railshmem {

// It works in blocks that stay in the cache.
void reduce_on_node(const Layout& layout, std::byte* dest, const std::byte* source, std::size_t count,
                    const Reduction& reduction, bool is_final) {
    const std::size_t width = reduction.element_size;
    const Range slice = slice_of(layout, layout.local_index, count, width);
    const std::size_t end = (slice.first + slice.count) * width;
    thread_local std::vector<const std::byte*> sources;
    sources.assign(1, source);  // Ours comes first, since in place it is about to be overwritten.
    for (const int pe : layout.locals)
        if (pe != routes.me) sources.push_back(neighbours_copy(source, count * width, pe));
    for (std::size_t at = slice.first * width, size = 0; at < end; at += size) {
        size = std::min<std::size_t>(end - at, 8192);
        reduction.combine_parts(dest + at, sources, at, size / width);
        for (const int pe : layout.locals)
            if (is_final && pe != routes.me) put(bulk_context, dest + at, dest + at, size, pe, Blocking::yes);
    }
}

// No other member of the node reads a lane's slice of its source, so the lane may write there without a sync.
Task reduce_in_steps(Group& group, std::byte* dest, const std::byte* source, std::size_t count,
                     const Reduction& reduction) {
    const Layout& layout = group.layout();
    co_await group.meet();
    if (layout.is_flat) {
        co_await reduce_by_halving(group, dest, source, count, reduction);
        co_return;
    }
    if (!layout.lane.empty()) reduce_on_node(layout, dest, source, count, reduction, false);
    co_await reduce_by_halving(group, dest, dest, count, reduction);
    co_await group.meet();
    share_slices(group, dest, count, reduction.element_size);
    co_await group.meet();
}

namespace {

// Each node sends and receives 2(nodes - 1)/nodes of the data, spread over its lanes, which is the least possible.
// There are two syncs, or a few more where nodes have several members.
Task reduce_large(Group& group, std::byte* dest, const std::byte* source, std::size_t count,
                  const Reduction& reduction) {
    const Layout& layout = group.layout();
    if (prefers_halving(layout, count * reduction.element_size)) {
        co_await reduce_in_steps(group, dest, source, count, reduction);
    } else if (layout.leaders.size() > 1) {
        co_await reduce_in_slabs(group, dest, source, count, reduction);
    } else {
        co_await group.meet();
        reduce_on_node(layout, dest, source, count, reduction, true);
        co_await group.meet();
    }
}

Task start_reduction(Group& group, void* dest, const void* source, std::size_t count, const Reduction& reduction) {
    const std::size_t size = times(count, reduction.element_size);
    if (size == 0) return {};
    check_array(dest, size, "the destination");
    check_array(source, size, "the source");
    if (!is_symmetric(dest, size)) [[unlikely]]
        return reduce_extra(group, static_cast<std::byte*>(dest), source, count, reduction);
    source = on_host(source, dest, size);
    if (!fits_in_messages(group, size, reduction) && group.size() > 1)
        return reduce_large(group, static_cast<std::byte*>(dest), static_cast<const std::byte*>(source), count,
                            reduction);
    copy_bytes(dest, source, size);
    return group.size() == 1 ? Task() : combine_in_messages(group, dest, count, reduction);
}

Task compare_and_reduce(Group& group, void* dest, const void* source, std::size_t count, const Reduction& reduction) {
    co_await compare_call(group, "dest ", Object{dest}, ", ", count, " elements");
    co_await start_reduction(group, dest, source, count, reduction);
}

}  // namespace

Task reduce(Group& group, void* dest, const void* source, std::size_t count, const Reduction& reduction) {
    return (checks_collectives ? compare_and_reduce : start_reduction)(group, dest, source, count, reduction);
}

// Large data: each member scans one chunk for all, so it sends and receives twice the data's size. Two syncs.
Task scan(Group& group, void* dest, const void* source, std::size_t count, const Reduction& reduction, bool inclusive) {
    co_await compare_call(group, "dest ", Object{dest}, ", ", count, " elements");
    const std::size_t width = reduction.element_size;
    const std::size_t total = times(count, width);
    if (total == 0) co_return;
    check_array(dest, total, "the destination");
    check_array(source, total, "the source");
    const bool is_extra = locate_anywhere(dest, total).is_extra();
    if (total <= Group::control_size) {
        AlignedBytes<Group::control_size> values;
        AlignedBytes<Group::control_size> before;
        copy_anywhere(values.data(), source, total);
        co_await group.combine_prefix(values.data(), before.data(), count, reduction);
        co_return copy_anywhere(dest, inclusive ? values.data() : before.data(), total);
    }
    source = is_extra ? symmetric_copy(source, dest, total) : on_host(source, dest, total);
    const Cost direct{2 * (group.size() - group.layout().lanes), 2 * total};
    if (!is_extra && prefers_steps(group.layout(), direct, [&] { return cost_of_doubling(group, total); })) {
        co_await scan_by_doubling(group, static_cast<std::byte*>(dest), static_cast<const std::byte*>(source), count,
                                  reduction, inclusive);
        co_return;
    }
    const auto pe = [&](std::size_t index) { return group.members().world_pe(static_cast<int>(index)); };
    const Range chunk = Range{0, count}.part(static_cast<std::size_t>(group.index()), group.size(), 1024 / width);
    const std::size_t end = (chunk.first + chunk.count) * width;
    // Buffer n ends up with the sum of the first n members.
    const Gatherer sums(group.size() + 1, chunk.count * width);
    std::memset(sums.of(0), 0, sums.block());
    co_await group.meet();
    for (std::size_t at = chunk.first * width, size = 0; at < end; at += size) {
        size = std::min(end - at, sums.block());
        for (std::size_t n = 0; n < group.size(); ++n)
            sums.fetch(n + 1, static_cast<const std::byte*>(source) + at, size, pe(n));
        co_await group.complete(bulk_context);
        for (std::size_t n = 0; n < group.size(); ++n) {
            if (n > 0) reduction.combine(sums.of(n + 1), sums.of(n), sums.of(n + 1), size / width);
            put(bulk_context, static_cast<std::byte*>(dest) + at, sums.of(n + inclusive), size, pe(n), Blocking::no);
        }
        co_await group.complete(bulk_context);
    }
    co_await group.meet();
}

}  // namespace railshmem
