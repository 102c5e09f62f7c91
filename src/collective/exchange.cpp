// The uneven all-to-all. Members swap their counts, and then the places for their blocks, in two even ones.
#include "collective/algorithms.hpp"
#include "collective/check.hpp"
#include "comm/extra_memory.hpp"

namespace railshmem {
namespace {

void check_arguments(const Exchange& call, std::size_t members) {
    if (!call.counts || !call.offsets) fail("the counts or the offsets are NULL. Give one of each for every member.");
    for (const void* array : std::array<const void*, 3>{call.received, call.counts, call.offsets}) check_on_host(array);
    locate(call.received, members * sizeof *call.received);
    if (std::any_of(call.counts, call.counts + members, [](std::size_t count) { return count > 0; }))
        given(call.source, "the source");
    const std::size_t room = times(call.capacity, call.element_size);
    if (room == 0) return;
    check_block(call.dest, room);
    locate_anywhere(call.dest, room);
    for (std::size_t n = 0; n < members; ++n) {
        const std::byte* block = call.block(n);
        if (call.counts[n] > 0 &&
            (Extent{call.dest, room}.holds(block, 1) ||
             Extent{const_cast<std::byte*>(block), times(call.counts[n], call.element_size)}.holds(call.dest, 1)))
            fail("the block for PE ", n, " overlaps dest. An exchange cannot work in place.");
    }
}

}  // namespace

// Cost: two all-to-alls of a word, a put for each block that is not empty, and a sync.
Task exchange(Group& group, Exchange call, bool& fits) {
    constexpr std::size_t refused = SIZE_MAX;
    const std::size_t members = group.size();
    check_arguments(call, members);
    co_await compare_call(group, "dest ", Object{call.dest}, ", elements of ", call.element_size, " bytes");
    const Strides one_word{sizeof(std::size_t), 1, 1, 1, 1};
    // The program's arrays are copied, since one of them may be `received`.
    const std::vector counts(call.counts, call.counts + members);
    std::vector<const std::byte*> blocks(members);
    for (std::size_t n = 0; n < members; ++n) blocks[n] = call.block(n);
    co_await alltoall(group, call.received, counts.data(), one_word);
    const std::vector incoming(call.received, call.received + members);

    std::vector<std::size_t> places(members);
    for (std::size_t n = 0, used = 0; n < members; used += incoming[n++]) {
        places[n] = used;
        if (incoming[n] <= call.capacity - used) continue;
        places.assign(members, refused);
        break;
    }
    co_await alltoall(group, call.received, places.data(), one_word);
    places.assign(call.received, call.received + members);
    std::copy(incoming.begin(), incoming.end(), call.received);
    fits = std::find(places.begin(), places.end(), refused) == places.end();
    if (!fits) co_return;

    for (std::size_t step = 1; step <= members; ++step)
        if (const std::size_t n = (static_cast<std::size_t>(group.index()) + step) % members; counts[n] > 0)
            put(bulk_context, call.dest + places[n] * call.element_size, blocks[n], counts[n] * call.element_size,
                group.members().world_pe(static_cast<int>(n)), Blocking::no);
    co_await group.complete(bulk_context);
    co_await group.meet();
}

}  // namespace railshmem
