// All PEs, the owner and its neighbors included, update the same words at once, and no update may be lost.
#include <sched.h>

#include "model.hpp"

namespace model {
namespace {

struct Words {
    std::uint64_t sum;
    std::uint64_t parity;
    std::uint64_t signal;
    std::uint32_t tickets;
    int finished;  // on each PE: how many have done their share
};

// What one PE contributed, and then all PEs.
struct Totals {
    std::array<std::uint64_t, 4> sums;
    std::uint64_t parity;
};
enum { added, signaled, tickets, ticket_numbers };

void update(Random& random, shmem_ctx_t context, Words& words, int owner, Totals& mine) {
    const std::uint64_t operand = random.bits();
    shmem_ctx_uint64_atomic_add(context, &words.sum, operand, owner);
    mine.sums[added] += operand;
    shmem_ctx_uint64_atomic_xor(context, &words.parity, operand, owner);
    mine.parity ^= operand;
    if (random.one_in(2))
        shmem_ctx_signal_add(context, &words.signal, operand, owner);
    else
        shmem_ctx_putmem_signal(context, nullptr, nullptr, 0, &words.signal, operand, SHMEM_SIGNAL_ADD, owner);
    mine.sums[signaled] += operand;

    std::uint32_t ticket = 0;
    if (random.one_in(3)) {
        ticket = shmem_ctx_uint32_atomic_fetch(context, &words.tickets, owner);
        if (shmem_ctx_uint32_atomic_compare_swap(context, &words.tickets, ticket, ticket + 1, owner) != ticket) return;
    } else if (random.one_in(2)) {
        shmem_ctx_uint32_atomic_fetch_inc_nbi(context, &ticket, &words.tickets, owner);
        shmem_ctx_quiet(context);
    } else {
        ticket = shmem_ctx_uint32_atomic_fetch_inc(context, &words.tickets, owner);
    }
    ++mine.sums[tickets];
    mine.sums[ticket_numbers] += ticket;
}

void expect(const char* what, std::uint64_t found, std::uint64_t wanted) {
    if (found != wanted)
        fail(std::string("atomics did not exclude each other: ") + what + " is " + std::to_string(found) + ", not " +
             std::to_string(wanted) + '\n');
}

}  // namespace

void run_contention(Random& random, const Contexts& contexts) {
    constexpr int share = 12;
    const int pes = shmem_n_pes();
    const int owner = random.below(pes);
    Words& words = *symmetric<Words>()[random.below(2)];
    Totals& totals = *symmetric<Totals>()[0];
    Random own(random.bits() + shmem_my_pe());
    shmem_ctx_t context = contexts[own.below(context_count)];
    words = {};
    totals = {};
    shmem_barrier_all();

    if (own.one_in(3)) shmem_ctx_session_start(context, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    // PEs with a quick route go on until the slowest has done its share, or else their updates would never meet.
    for (int done = 1; !shmem_int_test(&words.finished, SHMEM_CMP_EQ, pes); ++done) {
        update(own, context, words, owner, totals);
        if (done == share) {
            for (int pe = 0; pe < pes; ++pe) shmem_int_atomic_inc(&words.finished, pe);
            shmem_quiet();
        }
        sched_yield();
    }
    shmem_ctx_session_stop(context);
    shmem_ctx_quiet(context);

    shmem_barrier_all();
    shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, totals.sums.data(), totals.sums.data(), totals.sums.size());
    shmem_uint64_xor_reduce(SHMEM_TEAM_WORLD, &totals.parity, &totals.parity, 1);
    if (shmem_my_pe() != owner) return;
    const std::uint64_t drawn = totals.sums[tickets];
    expect("the sum", words.sum, totals.sums[added]);
    expect("the parity", words.parity, totals.parity);
    expect("the signal", shmem_signal_fetch(&words.signal), totals.sums[signaled]);
    expect("the number of tickets", words.tickets, drawn);
    expect("the sum of the tickets drawn", totals.sums[ticket_numbers], drawn * (drawn - 1) / 2);
}

}  // namespace model
