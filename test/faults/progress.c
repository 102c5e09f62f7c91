/* Operations complete although a PE does not call the library. Where they do not, these cases hang. */
#include <fcntl.h>

#include "faults.h"

static uint64_t counter, released;

static void compute(void) {
    while (!__atomic_load_n(&released, __ATOMIC_ACQUIRE)) continue;
}

static void doze(void) {
    while (!__atomic_load_n(&released, __ATOMIC_ACQUIRE)) nap(0.05);
}

static void poll_by_atomic(void) {
    while (!shmem_uint64_atomic_fetch(&released, me)) continue;
}

CASE(busy_target) {
    uint64_t *data = symmetric(MIB), *copy = private_memory(MIB);
    void (*const occupations[])(void) = {compute, doze, poll_by_atomic};
    for (size_t round = 0; round < COUNT(occupations); round++) {
        counter = released = 0;
        shmem_barrier_all();
        if (me == 1) occupations[round]();
        if (me == 0) {
            nap(0.05); /* The target has left the barrier by now, unless the machine is very busy. */
            for (uint64_t i = 0; i < 20; i++)
                REQUIRE(shmem_uint64_atomic_fetch_inc(&counter, 1) == i, "an atomic returned the wrong value");
            fill(copy, MIB, round);
            shmem_putmem(data, copy, MIB, 1);
            shmem_quiet();
            memset(copy, 0, MIB);
            shmem_getmem(copy, data, MIB, 1);
            verify(copy, MIB, round, "get from a busy PE");
            shmem_uint64_atomic_set(&released, 1, 1);
        }
        shmem_barrier_all();
    }
    free(copy);
}

/* silent_sender FIFO. After each kind of put, PE 0 blocks on the pipe until PE 1 has seen the data. */
CASE(silent_sender) {
    enum { SMALL_PUTS, ATOMICS, SMALL_SIGNAL, LARGE_SIGNAL, LARGE_SIGNAL_NBI, KINDS, WORDS = 1000 };
    const size_t large = 16 * MIB; /* more than the sockets take at once */
    uint64_t *data = symmetric(large), *source = private_memory(large);
    const int pipe_end = open(argument(0), me == 0 ? O_RDONLY : O_WRONLY);
    REQUIRE(pes == 2 && pipe_end >= 0, "needs two PEs and a named pipe");
    for (uint64_t kind = 0; kind < KINDS; kind++) {
        const size_t bytes = kind < LARGE_SIGNAL ? WORDS * WORD : large;
        char token = 0;
        if (me == 0) {
            fill(source, bytes, kind);
            for (size_t i = 0; i < WORDS && kind < SMALL_SIGNAL; i++)
                (kind == ATOMICS ? shmem_uint64_atomic_set : shmem_uint64_p)(&data[i], source[i], 1);
            if (kind >= SMALL_SIGNAL)
                (kind == LARGE_SIGNAL_NBI ? shmem_putmem_signal_nbi : shmem_putmem_signal)(
                    data, source, bytes, &counter, kind, SHMEM_SIGNAL_SET, 1);
            REQUIRE(read(pipe_end, &token, 1) == 1, "the pipe was closed");
        } else {
            for (size_t i = 0; i < WORDS && kind < SMALL_SIGNAL; i++)
                shmem_uint64_wait_until(&data[i], SHMEM_CMP_EQ, stamped(kind, i));
            if (kind >= SMALL_SIGNAL) shmem_signal_wait_until(&counter, SHMEM_CMP_EQ, kind);
            verify(data, bytes, kind, "put from a silent PE");
            REQUIRE(write(pipe_end, &token, 1) == 1, "the pipe was closed");
        }
        shmem_barrier_all();
    }
    close(pipe_end);
    free(source);
}

/* PE 2 is stopped with puts outstanding. Fenced traffic to PE 1 must not wait for them. */
CASE(fence_past_stopped_pe) {
    const size_t outstanding = 256 * KIB;
    uint64_t *data = symmetric(MIB), *source = private_memory(MIB), *held = private_memory(outstanding);
    meet_everyone();
    if (me == 0) {
        stop(2);
        fill(held, outstanding, 0);
        shmem_putmem_nbi(data, held, outstanding, 2);
        for (int i = 0; i < 10; i++) shmem_uint64_atomic_inc(&counter, 2);
    }
    for (uint64_t round = 1; round <= 8 && me != 2; round++) {
        if (me == 0) {
            fill(source, MIB, round);
            shmem_putmem(data, source, MIB, 1);
            shmem_fence();
            shmem_uint64_p(&counter, round, 1);
        }
        shmem_uint64_wait_until(&counter, SHMEM_CMP_EQ, round);
        if (me == 1) {
            verify(data, MIB, round, "fenced put");
            shmem_uint64_p(&counter, round, 0);
        }
    }
    if (me == 0) resume(2);
    shmem_barrier_all();
    if (me == 2) verify(data, outstanding, 0, "put to a stopped PE");
    REQUIRE(me != 2 || counter == 10, "atomics on a stopped PE were lost");
    free(source);
    free(held);
}
