// What each kind of collective reads, writes and waits for. The race detector asks for it with the group.
#pragma once

#include "collective/algorithms.hpp"

namespace railshmem {

inline CollectiveCall sync_call(const Group& /*group*/) { return {}; }

// With nothing to move, a collective may return at once.
inline CollectiveCall::Needs if_any(std::size_t size, CollectiveCall::Needs needs = CollectiveCall::Needs::all) {
    return size > 0 ? needs : CollectiveCall::Needs::none;
}

inline auto gathering_call(const void* dest, const void* source, std::size_t size, bool sizes_differ) {
    return [=](const Group& group) {
        return CollectiveCall{
            if_any(sizes_differ ? 1 : size), {{source, size}}, {{dest, times(size, group.size())}}, 0, sizes_differ};
    };
}

inline auto alltoall_call(const void* dest, const void* source, const Strides& for_each) {
    return [=](const Group& group) {
        Strides all = for_each;
        all.count = times(all.count, group.size());
        if (all.to == 1 && all.from == 1) std::swap(all.block, all.count);
        return CollectiveCall{
            if_any(for_each.count), {region_of(source, all, all.from)}, {region_of(dest, all, all.to)}};
    };
}

inline auto broadcast_call(const void* dest, const void* source, std::size_t size, int root, bool writes_root) {
    return [=](const Group& group) {
        const bool is_root = group.index() == root;
        return CollectiveCall{if_any(size, CollectiveCall::Needs::root),
                              {{source, is_root ? size : 0}},
                              {{dest, !is_root || (writes_root && dest != source) ? size : 0}},
                              root};
    };
}

inline auto reduction_call(const void* dest, const void* source, std::size_t count, std::size_t width,
                           CollectiveCall::Needs needs = CollectiveCall::Needs::all, bool scatters = false) {
    return [=](const Group& group) {
        const std::size_t size = times(count, width);
        return CollectiveCall{
            if_any(size, needs), {{source, times(size, scatters ? group.size() : 1)}}, {{dest, size}}};
    };
}

inline CollectiveCall exchange_call(const Group& group, const Exchange& call, std::size_t written) {
    const std::size_t array = group.size() * sizeof(std::size_t);
    CollectiveCall described{CollectiveCall::Needs::all,
                             {{call.counts, array}, {call.offsets, array}},
                             {{call.received, array}, {call.dest, times(written, call.element_size)}}};
    for (std::size_t member = 0; call.counts && call.offsets && member < group.size(); ++member)
        described.reads.push_back({call.block(member), times(call.counts[member], call.element_size)});
    return described;
}

}  // namespace railshmem
