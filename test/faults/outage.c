/* Traffic for the tests of bad rails. */
#include "faults.h"

static void exchange(uint64_t* data, uint64_t* buffer, uint64_t stamp) {
    static uint64_t counter;
    const int next = (me + 1) % pes;
    fill(buffer, 2 * MIB, stamp + (uint64_t)next);
    shmem_putmem(data, buffer, 2 * MIB, next);
    for (int i = 0; i < 1000; i++) shmem_uint64_atomic_inc(&counter, next);
    shmem_barrier_all();
    verify(data, 2 * MIB, stamp + (uint64_t)me, "put");
    REQUIRE(shmem_uint64_atomic_swap(&counter, 0, me) == 1000, "atomics were lost or repeated");
    memset(buffer, 0, 2 * MIB);
    shmem_getmem(buffer, data, 2 * MIB, next);
    verify(buffer, 2 * MIB, stamp + (uint64_t)next, "get");
    shmem_barrier_all();
}

/* ring [COMMAND]. Every PE exchanges data with the next. PE 0 runs the command between two rounds. */
CASE(ring) {
    uint64_t *data = symmetric(2 * MIB), *buffer = private_memory(2 * MIB);
    exchange(data, buffer, 100);
    if (me == 0 && *argument(0)) run("%s", argument(0));
    exchange(data, buffer, 200);
    if (me == 0) printf("a ring of %d PEs works\n", pes);
    free(buffer);
}

/* get_after COMMAND. Only PE 0 has anything in flight once the command has run, so only it can time out. */
CASE(get_after) {
    static uint64_t done;
    uint64_t* data = symmetric(2 * MIB);
    meet_everyone();
    if (me == 0) {
        /* The others say that their part of the barrier is complete. */
        shmem_uint64_wait_until(&done, SHMEM_CMP_EQ, (uint64_t)pes - 1);
        nap(0.1);
        run("%s", argument(0));
        shmem_getmem(data, data, 2 * MIB, pes - 1);
        fail_check("a get came through a dead rail");
    }
    shmem_quiet();
    shmem_uint64_atomic_inc(&done, 0);
    shmem_quiet();
    shmem_uint64_wait_until(&done, SHMEM_CMP_NE, 0);
}
