/* How many messages the collectives send when each PE is a node. */
#include <shmemx.h>

#include "faults.h"

enum { ROUNDS = 8, CAPACITY = 8192 };

typedef enum { REDUCE, BROADCAST, COLLECT, FCOLLECT, ALLTOALL, ALLTOALLS, INSCAN, EXSCAN, TO_ALL } Collective;

/* A sync is one message for each doubling of the PEs, and a step an invitation and its data. Data too large for a note
   needs a flag of its own, and as much again comes back if it was halved. A collect first finds its offsets. */
static const struct {
    const char* name;
    Collective collective;
    size_t count;
    long per_doubling;
} trials[] = {
    {"reduce", REDUCE, 300, 3},       {"reduce", REDUCE, 2000, 5},       {"to_all", TO_ALL, 300, 3},
    {"broadcast", BROADCAST, 300, 2}, {"broadcast", BROADCAST, 2000, 3}, {"collect", COLLECT, 32, 5},
    {"fcollect", FCOLLECT, 32, 3},    {"alltoall", ALLTOALL, 1, 3},      {"alltoall", ALLTOALL, 100, 3},
    {"alltoalls", ALLTOALLS, 1, 3},   {"inscan", INSCAN, 300, 3},        {"exscan", EXSCAN, 2000, 4},
};

static void call(Collective collective, long* dest, const long* source, size_t count) {
    static long sync[SHMEM_REDUCE_SYNC_SIZE], work[CAPACITY];
    switch (collective) {
        case REDUCE: shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, count); break;
        case BROADCAST: shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, count, 1); break;
        case COLLECT: shmem_long_collect(SHMEM_TEAM_WORLD, dest, source, count); break;
        case FCOLLECT: shmem_long_fcollect(SHMEM_TEAM_WORLD, dest, source, count); break;
        case ALLTOALL: shmem_long_alltoall(SHMEM_TEAM_WORLD, dest, source, count); break;
        case ALLTOALLS: shmem_long_alltoalls(SHMEM_TEAM_WORLD, dest, source, 2, 3, count); break;
        case INSCAN: shmem_long_sum_inscan(SHMEM_TEAM_WORLD, dest, source, count); break;
        case EXSCAN: shmem_long_sum_exscan(SHMEM_TEAM_WORLD, dest, source, count); break;
        case TO_ALL: shmem_long_sum_to_all(dest, source, (int)count, 0, 0, pes, work, sync); break;
    }
}

static long operations_so_far(void) {
    shmemx_rail_t rails[16];
    const int count = shmemx_query_rails(rails, COUNT(rails), sizeof *rails);
    REQUIRE(count > 0 && count <= (int)COUNT(rails), "there are %d rails", count);
    uint64_t sum = 0;
    for (int i = 0; i < count; i++) sum += rails[i].operations;
    return (long)sum;
}

CASE(collective_messages) {
    static long dest[CAPACITY], source[CAPACITY], most;
    long doublings = 0;
    while (1L << doublings < pes) doublings++;
    int excesses = 0;
    for (size_t i = 0; i < COUNT(trials); i++) {
        call(trials[i].collective, dest, source, trials[i].count); /* An active set's first call agrees on a slot. */
        shmem_sync_all();
        /* A note of that sync may not have left yet. There are fewer of those than rounds, so they round away. */
        const long before = operations_so_far();
        for (int round = 0; round < ROUNDS; round++) call(trials[i].collective, dest, source, trials[i].count);
        most = (operations_so_far() - before) / ROUNDS;
        shmem_long_max_reduce(SHMEM_TEAM_WORLD, &most, &most, 1);
        const long limit = trials[i].per_doubling * doublings;
        excesses += most > limit;
        if (me == 0)
            printf("%s of %zu longs: %ld messages from the busiest PE, and %ld allowed\n", trials[i].name,
                   trials[i].count, most, limit);
    }
    REQUIRE(me != 0 || excesses == 0, "%d collectives sent too many messages", excesses);
}
