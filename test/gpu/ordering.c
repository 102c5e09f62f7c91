/* Fences, signals and quiets with data on the GPU, which a kernel reads as soon as it may. */
#include "gpu.h"

enum way { FENCE, SIGNAL, QUIET_FOR_OTHER, OVERWRITE, WAYS };

static uint64_t arrived, has_finished;

static void play(uint64_t round) {
    static const size_t sizes[] = {16, 5000, 100000, 8, 700000};
    static const enum kind sources[] = {DEVICE_HEAP, HOST_PRIVATE, DEVICE_PRIVATE, SUPPLIED,
                                        HOST_HEAP,   DEVICE_HEAP,  SUPPLIED};
    const enum way way = round % WAYS;
    const size_t size = sizes[round % COUNT(sizes)];
    unsigned char* data = buffers[round % 3][0];
    unsigned char *source = buffers[sources[round % COUNT(sources)]][1], *decoy = buffers[DEVICE_HEAP][1] + ROOM / 2;
    const int next = (me + 1) % pes, previous = (me + pes - 1) % pes;
    stamp_bytes(source, size, round);

    if (way == OVERWRITE) {
        shmem_putmem_nbi(data, decoy, size, next);
        shmem_fence();
    }
    if (way == SIGNAL || way == OVERWRITE) {
        shmem_putmem_signal_nbi(data, source, size, &arrived, round, SHMEM_SIGNAL_SET, next);
    } else {
        shmem_putmem_nbi(data, source, size, next);
        way == FENCE ? shmem_fence() : shmem_quiet();
        shmem_uint64_atomic_set(&arrived, round, way == FENCE ? next : previous);
    }
    shmem_uint64_wait_until(&arrived, SHMEM_CMP_EQ, round);
    if (way == QUIET_FOR_OTHER) {
        /* The next PE says that its put to the one after it is complete. */
        shmem_getmem(buffers[DEVICE_PRIVATE][0], data, size, (next + 1) % pes);
        verify_bytes(buffers[DEVICE_PRIVATE][0], size, round, 0, "a third PE's view after a quiet");
    } else {
        verify_bytes(data, size, round, 0, way == FENCE ? "before a fence" : "before a signal");
    }
    shmem_barrier_all();
}

GPU_CASE(ordering) {
    for (uint64_t round = 1; round <= 140; round++) play(round);
}

/* outlast COMMAND. The same while PE 0 runs the command. */
GPU_CASE(outlast) {
    if (me == 0) start_command(0);
    static uint64_t is_over;
    uint64_t round = 0;
    while (!is_over) {
        play(++round);
        has_finished = me == 0 && has_ended() && round >= 30;
        shmem_uint64_max_reduce(SHMEM_TEAM_WORLD, &is_over, &has_finished, 1);
    }
    if (me == 0) join_command();
    if (me == 0) printf("%lu rounds were right\n", (unsigned long)round);
}
