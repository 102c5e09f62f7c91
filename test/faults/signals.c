/* No signal is lost or left waiting. Where one is, these cases hang. */
#include <signal.h>

#include "faults.h"

#define SLICE (64 * KIB)
#define STAGGER 0.02
enum { SLICES = 512, THREADS = 4, STAGED_PASSES = 12, PASSES = 16 };

static uint64_t *data, *source, *signals;
static uint64_t pass, next_slice;

/* The threads draw their slices from one counter, so that nearly every put adjoins the one before. */
static void send_slices(int thread) {
    if (pass <= STAGED_PASSES) nap(STAGGER * thread);
    for (uint64_t slice; (slice = __atomic_fetch_add(&next_slice, 1, __ATOMIC_RELAXED)) < SLICES;) {
        const size_t at = slice * (SLICE / WORD);
        shmem_putmem_signal_nbi(data + at, source + at, SLICE, &signals[slice], 1, SHMEM_SIGNAL_ADD, 1);
    }
}

static void receive_slices(void) {
    int seen[SLICES] = {0};
    for (int i = 0; i < SLICES; i++) {
        const size_t slice = shmem_uint64_wait_until_any(signals, SLICES, seen, SHMEM_CMP_GE, pass);
        seen[slice] = 1;
        verify(data + slice * (SLICE / WORD), SLICE, pass * SLICES + slice, "the slice behind a signal");
    }
}

/* A staged pass sets up what is otherwise left to chance. The target is stopped, so each thread has run out of room
 * when the next begins. In every other pass, one more operation moves that moment between a put and its signal. */
static void send_pass(void) {
    static uint64_t spare;
    for (size_t i = 0; i < SLICES; i++) fill(source + i * (SLICE / WORD), SLICE, pass * SLICES + i);
    next_slice = 0;
    if (pass <= STAGED_PASSES) stop(1);
    if (pass % 2) shmem_uint64_atomic_inc(&spare, 1);
    start_threads(THREADS, send_slices);
    if (pass <= STAGED_PASSES) {
        nap(STAGGER * THREADS);
        resume(1);
    }
    join_threads();
}

/* The threads share the default context, and issue far more than it has room for. */
CASE(adjoining_signals) {
    meet_everyone();
    data = symmetric(SLICES * SLICE), source = private_memory(SLICES * SLICE), signals = symmetric(SLICES * WORD);
    for (pass = 1; pass <= PASSES; pass++) {
        check_in();
        if (me == 0) send_pass();
        if (me == 1) receive_slices();
        shmem_barrier_all();
    }
    for (size_t i = 0; i < SLICES && me == 1; i++) REQUIRE(signals[i] == PASSES, "a signal was repeated");
    free(source);
}

#define RECORD (8 * WORD)

/* Sends two records and then the signal. */
static void send_burst(uint64_t round) {
    shmem_putmem(data, source, argument_is(0, "put_signal") ? RECORD : 2 * RECORD, 1);
    if (argument_is(0, "put_signal")) {
        shmem_putmem_signal(data + RECORD / WORD, source + RECORD / WORD, RECORD, signals, round, SHMEM_SIGNAL_SET, 1);
        return;
    }
    shmem_fence();
    if (argument_is(0, "signal_set")) shmem_signal_set(signals, round, 1);
    if (argument_is(0, "signal_add")) shmem_signal_add(signals, 1, 1);
    if (argument_is(0, "p")) shmem_uint64_p(signals, round, 1);
}

/* prompt_signal signal_set|signal_add|p|put_signal. PE 0 stops right after its last call, with its progress thread,
 * and PE 1 continues it on seeing the signal. So what that call left unsent never arrives. */
CASE(prompt_signal) {
    static uint64_t ready;
    meet_everyone();
    data = symmetric(2 * RECORD), source = private_memory(2 * RECORD), signals = symmetric(WORD);
    for (uint64_t round = 1; round <= 50; round++) {
        if (me == 0) {
            fill(source, 2 * RECORD, round);
            shmem_uint64_wait_until(&ready, SHMEM_CMP_EQ, round);
            shmem_quiet();
            send_burst(round);
            raise(SIGSTOP);
        } else {
            shmem_uint64_p(&ready, round, 0);
            shmem_signal_wait_until(signals, SHMEM_CMP_EQ, round);
            /* Without a fence, the signal vouches only for its own record. */
            for (size_t i = argument_is(0, "put_signal") ? RECORD / WORD : 0; i < 2 * RECORD / WORD; i++)
                REQUIRE(data[i] == stamped(round, i), "word %zu came after its signal", i);
            await_stop(0);
            resume(0);
        }
    }
    shmem_barrier_all();
    free(source);
}
