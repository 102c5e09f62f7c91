// Reduce-scatter: each member gets one block of the reduction.
#include "collective/algorithms.hpp"
#include "collective/check.hpp"
#include "collective/cost.hpp"
#include "collective/extra.hpp"
#include "collective/gatherer.hpp"

namespace railshmem {
namespace {

// Cost: each member fetches its block from all that it cannot load from. Two syncs.
Task scatter_directly(Group& group, std::byte* result, const std::byte* source, std::size_t size,
                      const Reduction& reduction) {
    const bool is_mappable = is_symmetric(source, size);
    const auto is_fetched = [&](int pe) { return !is_mappable || !reach(source, size, pe); };
    const std::byte* mine = source + static_cast<std::size_t>(group.index()) * size;
    const Gatherer gatherer(group.size() + 1, size);
    const bool is_result_foreign = is_foreign(result);
    std::vector<const std::byte*> parts(group.size());
    co_await group.meet();
    for (std::size_t at = 0, length = 0; at < size; at += length) {
        length = std::min(size - at, gatherer.block());
        for (std::size_t n = 0; n < group.size(); ++n) {
            const int pe = group.members().world_pe(static_cast<int>(n));
            if (is_fetched(pe)) gatherer.fetch(n, mine + at, length, pe);
            parts[n] = is_fetched(pe) ? gatherer.of(n) : reach(mine + at, length, pe);
        }
        co_await group.complete(bulk_context);
        std::byte* sum = is_result_foreign ? gatherer.of(group.size()) : result + at;
        reduction.combine_parts(sum, parts, 0, length / reduction.element_size);
        if (is_result_foreign) copy_anywhere(result + at, sum, length);
    }
    co_await group.meet();
}

// For nodes of one size. A member combines its node's share of a block for each member of its lane in turn, so a node
// sends each block once. Cost: two syncs for each node.
Task scatter_by_nodes(Group& group, std::byte* dest, const std::byte* source, std::size_t size,
                      const Reduction& reduction) {
    const Layout& layout = group.layout();
    const std::size_t count = size / reduction.element_size;
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(2 * size);
    std::byte* sums = buffer.get();
    std::byte* share = sums + size;
    std::vector<const std::byte*> sources;
    sources.reserve(layout.locals.size());
    for (const int pe : layout.locals) sources.push_back(neighbours_copy(source, size * group.size(), pe));
    co_await group.meet();
    reduction.combine_parts(sums, sources, static_cast<std::size_t>(group.index()) * size, count);
    for (std::size_t step = 1; step < layout.lane.size(); ++step) {
        const int pe = layout.lane[(layout.node_index + step) % layout.lane.size()];
        reduction.combine_parts(share, sources, static_cast<std::size_t>(group.members().index_of(pe)) * size, count);
        if (step > 1) co_await group.meet();
        put(bulk_context, dest, share, size, pe, Blocking::no);
        co_await group.complete(bulk_context);
        co_await group.meet();
        reduction.combine(step + 1 < layout.lane.size() ? sums : dest, sums, dest, count);
    }
}

}  // namespace

Task reduce_scatter(Group& group, void* dest, const void* source, std::size_t count, const Reduction& reduction) {
    const std::size_t size = times(count, reduction.element_size);
    const std::size_t total = times(size, group.size());
    auto* result = static_cast<std::byte*>(dest);
    const auto* blocks = static_cast<const std::byte*>(source);
    co_await compare_call(group, "source ", Object{source}, ", ", count, " elements");
    if (size == 0) co_return;
    check_array(dest, size, "the destination");
    check_array(source, total, "the source");
    locate_anywhere(dest, size);
    locate_anywhere(source, total);
    if (fits_in_messages(group, total, reduction)) {
        AlignedBytes<4 * Group::control_size> values;
        copy_anywhere(values.data(), source, total);
        co_await combine_in_messages(group, values.data(), count * group.size(), reduction);
        co_return copy_anywhere(dest, &values[static_cast<std::size_t>(group.index()) * size], size);
    }
    const Layout& layout = group.layout();
    if (Extent{const_cast<std::byte*>(blocks), total}.holds(dest, 1) || Extent{result, size}.holds(source, 1)) {
        const auto copy = std::make_unique_for_overwrite<std::byte[]>(size);
        co_await scatter_directly(group, copy.get(), blocks, size, reduction);
        copy_anywhere(dest, copy.get(), size);
    } else if (layout.leaders.size() > 1 && !layout.is_flat && layout.lanes == layout.largest_node &&
               size >= 4 * Cost::bytes_per_transfer && is_symmetric(dest, size) && is_symmetric(source, total)) {
        co_await scatter_by_nodes(group, result, blocks, size, reduction);
    } else {
        co_await scatter_directly(group, result, blocks, size, reduction);
    }
}

}  // namespace railshmem
