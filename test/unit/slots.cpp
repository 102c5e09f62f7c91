// How PEs agree on a group's slot.
#include "collective/slots.hpp"

#include <array>
#include <barrier>
#include <set>
#include <thread>
#include <vector>

#include "unit.hpp"

namespace {

using namespace railshmem;
using Slot = std::optional<std::uint32_t>;

Slot take_alone(Slots& slots, std::uint64_t key) {
    return slots.agree(key, true, [](Slots::Bids bids) { return bids; });
}

// Two PEs make two groups at once, in the worst order: in every round, each PE bids first for a different group.
// Bidder n belongs to PE n / 2 and to group n % 2.
std::array<Slot, 4> contest(std::array<Slots, 2>& pes, std::array<std::uint64_t, 2> keys) {
    std::array<Slot, 4> slots;
    std::array<Slots::Bids, 4> bids;
    std::barrier step(4);
    const auto bidder = [&](std::size_t n) {
        const bool is_first = n / 2 == n % 2;
        if (!is_first) step.arrive_and_wait();
        slots[n] = pes[n / 2].agree(keys[n % 2], true, [&](Slots::Bids mine) {
            bids[n] = mine;
            if (is_first) step.arrive_and_wait();
            step.arrive_and_wait();
            const Slots::Bids all = mine.with(bids[n ^ 2]);
            step.arrive_and_wait();
            if (!is_first) step.arrive_and_wait();
            return all;
        });
        step.arrive_and_drop();
    };
    std::vector<std::thread> threads;
    for (std::size_t n = 0; n < slots.size(); ++n) threads.emplace_back(bidder, n);
    for (std::thread& thread : threads) thread.join();
    return slots;
}

START_TEST(every_key_reaches_every_free_slot_once) {
    for (const std::uint64_t key : {0ULL, 1ULL, 4095ULL, 1ULL << 43}) {
        Slots slots;
        std::set<std::uint32_t> seen;
        while (const Slot slot = take_alone(slots, key)) ck_assert(seen.insert(*slot).second);
        ck_assert_uint_eq(seen.size(), Slots::count - Slots::first_free);
        ck_assert_uint_eq(*seen.begin(), Slots::first_free);
        ck_assert_uint_eq(*seen.rbegin(), Slots::count - 1);
    }
}

// Few slots are free, so that the two searches often meet.
START_TEST(threads_that_cross_on_two_pes_both_get_a_slot) {
    constexpr std::size_t left_free = 16;
    for (std::uint64_t key = 1; key <= 64; ++key) {
        std::array<Slots, 2> pes;
        for (Slots& pe : pes)
            for (std::size_t n = Slots::first_free; n < Slots::count - left_free; ++n) take_alone(pe, 1000 * n + key);
        const auto slots = contest(pes, {0, key});
        ck_assert(slots[0] && slots[0] == slots[2]);
        ck_assert(slots[1] && slots[1] == slots[3]);
        ck_assert(slots[0] != slots[1]);
    }
}

}  // namespace

int main() {
    return run_tests("slots", {every_key_reaches_every_free_slot_once, threads_that_cross_on_two_pes_both_get_a_slot});
}
