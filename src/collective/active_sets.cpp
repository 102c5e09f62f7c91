#include "collective/active_sets.hpp"

#include "comm/context.hpp"
#include "comm/wait.hpp"

namespace railshmem {
namespace {

constexpr std::size_t rounds_per_bank = 32;  // two banks fill a pSync

// What the members tell each other, in one word that is never 0.
struct Vote {
    std::uint16_t lowest;
    std::uint16_t highest;
    std::uint16_t is_full;
    std::uint16_t is_present = 1;
};

// Gives every member the extremes of all votes, in log2(members) rounds, and leaves the words at 0 again.
Vote spread(const Members& members, long* bank, Vote vote) {
    const int index = members.index_of(routes.me);
    auto* word = reinterpret_cast<std::uint64_t*>(bank);
    for (long distance = 1; distance < members.size; distance *= 2, ++word) {
        const auto member = [&](long offset) {
            return members.world_pe(static_cast<int>((index + offset) % members.size));
        };
        if (const Location there = locate(word, sizeof *word); there.is_extra())
            send_signal(control_context, word, AtomicOp::write, std::bit_cast<std::uint64_t>(vote), member(distance));
        else
            send_control(member(distance), there, nullptr, 0, there, std::bit_cast<std::uint64_t>(vote));
        wait_for(
            Waiter::collective, [&] { return load_word(word) != 0; },
            [&] {
                return Awaited{" to join",
                               member(members.size - distance),
                               Awaited::Kind::collective,
                               {},
                               {"active set", Slots::count, members.start, members.stride, members.size}};
            });
        const auto theirs = std::bit_cast<Vote>(load_word(word));
        if (theirs.is_present != 1)
            fail("pSync does not hold SHMEM_SYNC_VALUE. Set all its elements, on all PEs, before its first use.");
        store_word<std::uint64_t>(word, 0);
        vote = {std::min(vote.lowest, theirs.lowest), std::max(vote.highest, theirs.highest),
                std::max(vote.is_full, theirs.is_full)};
    }
    return vote;
}

}  // namespace

Group* ActiveSets::find(const ActiveSet& set) {
    const std::lock_guard lock(lock_);
    for (auto& [known, group] : kept_)
        if (known == set) return &group;
    return nullptr;
}

Group& ActiveSets::create(const ActiveSet& set, std::optional<Group>& temporary) {
    const Members& world = teams_.world().group.members();
    const auto members = set.log_stride < 0 || set.log_stride > 30
                             ? std::nullopt
                             : world.subset(set.start, 1 << set.log_stride, set.size);
    if (!members || members->index_of(routes.me) < 0)
        fail("the active set with PE_start ", set.start, ", logPE_stride ", set.log_stride, " and PE_size ", set.size,
             members ? " does not include this PE." : concat(" does not fit in a job of ", world.size, " PEs."));

    std::unique_lock lock(lock_);
    bool is_full = kept_.size() >= most_kept;
    lock.unlock();
    std::size_t bank = 0;
    const auto slot = teams_.slots().agree(locate(set.sync, sizeof *set.sync).bits, true, [&](Slots::Bids bids) {
        const auto bid = static_cast<std::uint16_t>(bids.lowest);
        const Vote all = spread(*members, set.sync + bank++ % 2 * rounds_per_bank, {bid, bid, is_full});
        is_full = all.is_full;
        return Slots::Bids{all.lowest, all.highest};
    });
    if (!slot) fail("a PE of this active set has ", Slots::count, " teams, which is the limit. Destroy some.");

    Group group(*members, teams_.node_of(), *slot, "active set");
    group.sync();  // Now all members are done with pSync, whatever the collective does.
    if (is_full) return temporary.emplace(std::move(group));
    lock.lock();
    return kept_.emplace_back(set, std::move(group)).second;
}

}  // namespace railshmem
