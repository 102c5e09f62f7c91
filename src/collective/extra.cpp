#include "collective/extra.hpp"

#include "collective/algorithms.hpp"
#include "collective/gatherer.hpp"

namespace railshmem {
namespace {

// Each member starts with a different one, and comes last itself.
int member_at(const Group& group, std::size_t step) {
    return group.members().world_pe(
        static_cast<int>((static_cast<std::size_t>(group.index()) + 1 + step) % group.size()));
}

// A copy on a GPU has a fixed cost that is worth about this many bytes.
Range share_of(const Group& group, int member, std::size_t count, std::size_t width) {
    return Range{0, count}.part(static_cast<std::size_t>(member), group.size(), (64 << 10) / width);
}

Task end_phase(Group& group) {
    co_await group.complete(bulk_context);
    co_await group.meet();
}

}  // namespace

// Each member combines one share for all, so it receives and sends the data's size. Two syncs.
Task reduce_extra(Group& group, std::byte* dest, const void* source, std::size_t count, const Reduction& reduction) {
    const std::size_t width = reduction.element_size;
    locate_anywhere(dest, times(count, width));
    if (fits_in_messages(group, count * width, reduction)) {
        AlignedBytes<4 * Group::control_size> values;
        copy_anywhere(values.data(), source, count * width);
        co_await combine_in_messages(group, values.data(), count, reduction);
        co_return copy_anywhere(dest, values.data(), count * width);
    }
    const auto* parts = static_cast<const std::byte*>(symmetric_copy(source, dest, count * width));
    const Range share = share_of(group, group.index(), count, width);
    const Gatherer gatherer(group.size(), share.count * width);
    const std::size_t end = (share.first + share.count) * width;
    std::vector<const std::byte*> fetched(group.size());
    for (std::size_t n = 0; n < group.size(); ++n) fetched[n] = gatherer.of(n);
    co_await group.meet();
    for (std::size_t at = share.first * width, size = 0; at < end; at += size) {
        size = std::min(end - at, gatherer.block());
        for (std::size_t n = 0; n < group.size(); ++n) gatherer.fetch(n, parts + at, size, member_at(group, n));
        co_await group.complete(bulk_context);
        reduction.combine_parts(gatherer.of(0), fetched, 0, size / width);
        for (std::size_t n = 0; n < group.size(); ++n)
            put(bulk_context, dest + at, gatherer.of(0), size, member_at(group, n), Blocking::no);
        co_await group.complete(bulk_context);
    }
    co_await group.meet();
}

// The root gives each member a share, which that member passes on. None sends more than twice the data. Three syncs.
Task broadcast_extra(Group& group, std::byte* dest, const void* source, std::size_t size, int root, bool writes_root) {
    const auto* from = static_cast<const std::byte*>(source);
    const bool is_root = group.index() == root;
    const int root_pe = group.members().world_pe(root);
    co_await group.meet();
    for (int member = 0; member < group.members().size && is_root; ++member)
        if (const Range share = share_of(group, member, size, 1); member != root)
            put(bulk_context, dest + share.first, from + share.first, share.count, group.members().world_pe(member),
                Blocking::no);
    co_await end_phase(group);
    const Range share = share_of(group, group.index(), size, 1);
    for (std::size_t n = 0; n + 1 < group.size(); ++n)
        if (const int pe = member_at(group, n); pe != root_pe)
            put(bulk_context, dest + share.first, (is_root ? from : dest) + share.first, share.count, pe, Blocking::no);
    if (is_root && writes_root) copy_anywhere(dest, source, size);
    co_await end_phase(group);
}

// Each member puts its block to every other. Two syncs.
Task concatenate_extra(Group& group, std::byte* place, const void* source, std::size_t size) {
    co_await group.meet();
    for (std::size_t n = 0; n < group.size(); ++n)
        put(bulk_context, place, source, size, member_at(group, n), Blocking::no);
    co_await end_phase(group);
}

}  // namespace railshmem
