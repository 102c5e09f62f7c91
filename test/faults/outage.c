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

/* late_write CUT MEND. What the kernel holds for a dead link must not land when that comes back. The second command
 * returns once the kernel has delivered all that it can. */
CASE(late_write) {
    uint64_t *written = symmetric(2 * MIB), *read = symmetric(2 * MIB);
    uint64_t *source = private_memory(2 * MIB), *destination = private_memory(2 * MIB);
    fill(read, 2 * MIB, 1);
    fill(source, 2 * MIB, 2);
    meet_everyone();
    if (me == 0) {
        run("%s", argument(0));
        shmem_getmem_nbi(destination, read, 2 * MIB, 1);
        shmem_putmem_nbi(written, source, 2 * MIB, 1);
        shmem_quiet();
        verify(destination, 2 * MIB, 1, "get");
        fill(destination, 2 * MIB, 3);
    }
    shmem_barrier_all();
    if (me == 1) verify(written, 2 * MIB, 2, "put");
    fill(written, 2 * MIB, 4);
    shmem_barrier_all();
    if (me == 0) run("%s", argument(1));
    shmem_barrier_all();
    nap(0.1);
    verify(written, 2 * MIB, 4, "newer data where a put had landed");
    if (me == 0) verify(destination, 2 * MIB, 3, "newer data where a get had landed");
    free(source);
    free(destination);
}

/* finalize_after COMMAND */
CASE(finalize_after) {
    meet_everyone();
    if (me == 0) run("%s", argument(0));
}

/* atomics_after COMMAND */
CASE(atomics_after) {
    static uint64_t counter;
    meet_everyone();
    if (me == 0) run("%s", argument(0));
    for (int i = 0; i < 1000 && me == 0; i++) shmem_uint64_atomic_fetch_inc(&counter, 1);
    shmem_barrier_all();
}

/* stream_during COMMAND [PE]. That PE, or PE 0, streams large puts to the last while it runs the command. */
CASE(stream_during) {
    uint64_t *data = symmetric(8 * MIB), *source = private_memory(8 * MIB);
    fill(source, 8 * MIB, 1);
    if (me == (*argument(1) ? number_argument(1) : 0)) {
        start_command(0);
        do shmem_putmem(data, source, 8 * MIB, pes - 1);
        while (!has_ended());
        join_command();
    }
    shmem_barrier_all();
    if (me == pes - 1) verify(data, 8 * MIB, 1, "put");
    free(source);
}
