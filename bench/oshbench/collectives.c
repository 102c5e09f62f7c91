/* Collectives over all PEs. */
#include "oshbench.h"

#if HAS_TEAMS_AND_SIGNALS
static void prepare(size_t words) { (void)words; }
static void broadcast_once(size_t words) { shmem_uint64_broadcast(SHMEM_TEAM_WORLD, target, source, words, 0); }
static void reduce_once(size_t words) { shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, target, source, words); }
static void fcollect_once(size_t words) { shmem_uint64_fcollect(SHMEM_TEAM_WORLD, target, source, words); }
static void alltoall_once(size_t words) { shmem_uint64_alltoall(SHMEM_TEAM_WORLD, target, source, words); }
#else
/* OpenSHMEM 1.4 wants work arrays, and two of each when calls follow each other with no barrier. */
static long syncs[2][SHMEM_SYNC_SIZE];
static long long* works[2];
static int turn;

static void prepare(size_t words) {
    for (int k = 0; k < 2; k++) {
        for (int i = 0; i < SHMEM_SYNC_SIZE; i++) syncs[k][i] = SHMEM_SYNC_VALUE;
        shmem_free(works[k]);
        works[k] = shmem_malloc((words / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE) * WORD);
        require(works[k], "no room for work arrays; raise SHMEM_SYMMETRIC_SIZE");
    }
}

static void broadcast_once(size_t words) { shmem_broadcast64(target, source, words, 0, 0, 0, pes, syncs[turn ^= 1]); }
static void fcollect_once(size_t words) { shmem_fcollect64(target, source, words, 0, 0, pes, syncs[turn ^= 1]); }
static void alltoall_once(size_t words) { shmem_alltoall64(target, source, words, 0, 0, pes, syncs[turn ^= 1]); }

static void reduce_once(size_t words) {
    turn ^= 1;
    shmem_longlong_sum_to_all((long long*)target, (long long*)source, (int)words, 0, 0, pes, works[turn], syncs[turn]);
}
#endif

static double repeat(void (*collective)(size_t words), size_t bytes, long count) {
    prepare(bytes / WORD);
    const double start = now();
    for (long i = 0; i < count; i++) collective(bytes / WORD);
    return now() - start;
}

static double barrier(size_t bytes, long count) {
    (void)bytes;
    const double start = now();
    for (long i = 1; i <= count; i++) {
        if (i == count) shmem_putmem(target, source, WORD, (me + 1) % pes);
        shmem_barrier_all();
    }
    const double seconds = now() - start;
    require_pattern(target, WORD, (me + pes - 1) % pes);
    return seconds;
}

/* Without the sync the root would run ahead, and its time would say nothing about delivery. */
static void broadcast_and_sync(size_t words) {
    broadcast_once(words);
    shmem_sync_all();
}

static double broadcast(size_t bytes, long count) {
    const double seconds = repeat(broadcast_and_sync, bytes, count);
    if (me != 0) require_pattern(target, bytes, 0);
    return seconds;
}

static double reduce(size_t bytes, long count) {
    const double seconds = repeat(reduce_once, bytes, count);
    const uint64_t* sums = readable(target, bytes);
    for (size_t i = 0; i < bytes / WORD; i++)
        require(2 * sums[i] == (pattern(0, i) + pattern(pes - 1, i)) * (uint64_t)pes, "a sum is wrong");
    return seconds;
}

static double fcollect(size_t bytes, long count) {
    const double seconds = repeat(fcollect_once, bytes, count);
    for (int pe = 0; pe < pes; pe++) require_pattern(target + (size_t)pe * (bytes / WORD), bytes, pe);
    return seconds;
}

static double alltoall(size_t bytes, long count) {
    const double seconds = repeat(alltoall_once, bytes, count);
    const size_t words = bytes / WORD;
    const uint64_t* blocks = readable(target, (size_t)pes * bytes);
    for (int pe = 0; pe < pes; pe++)
        for (size_t i = 0; i < words; i++)
            require(blocks[(size_t)pe * words + i] == pattern(pe, (size_t)me * words + i), "a block is wrong");
    return seconds;
}

const struct benchmark collectives[] = {
    {"barrier", barrier, 0, 0, PLAIN, "a barrier"},
    {"broadcast", broadcast, WORD, SIZE_MAX, PLAIN, "a broadcast from PE 0, and a sync"},
    {"reduce", reduce, WORD, SIZE_MAX, PLAIN, "a sum of 64-bit integers"},
    {"fcollect", fcollect, WORD, SIZE_MAX, BLOCK_PER_PE, "every PE gathers a block from each"},
    {"alltoall", alltoall, WORD, SIZE_MAX, BLOCK_PER_PE, "every PE sends a different block to each"},
    {0},
};
