/* Every collective, with its destination and its source in each kind of memory. */
#include "gpu.h"

/* Its two halves are subnormal in half precision, and so add up as integers do. */
static uint32_t value(int member, size_t index) {
    return (uint32_t)(stamped((uint64_t)member, index) * 2654435761U >> 20) & 0x00ff00ff;
}

enum collective {
    BROADCAST,
    REDUCE,
    IN_PLACE,
    LATER,
    BY_USER,
    HALVES,
    INSCAN,
    EXSCAN,
    FCOLLECT,
    COLLECT,
    ALLTOALL,
    ALLTOALLS,
    EXCHANGE,
    COLLECTIVES
};

/* In a collect and an exchange, the first member gives nothing. */
static size_t result_count(enum collective collective, size_t count, size_t members) {
    return collective < FCOLLECT                             ? count
           : collective == COLLECT || collective == EXCHANGE ? count * (members - 1)
                                                             : count * members * (collective == ALLTOALLS ? 2 : 1);
}

static uint32_t wanted(enum collective collective, size_t count, int mine, int members, size_t i) {
    uint32_t sum = 0;
    switch (collective) {
        case BROADCAST: return value(members - 1, i);
        case FCOLLECT: return value((int)(i / count), i % count);
        case COLLECT: return value((int)(i / count) + 1, i % count);
        case ALLTOALL: return value((int)(i / count), (size_t)mine * count + i % count);
        case ALLTOALLS: return i % 2 ? 0 : value((int)(i / 2 / count), 3 * ((size_t)mine * count + i / 2 % count));
        case EXCHANGE: return value((int)(i / count) + 1, (size_t)mine * count + i % count);
        default:
            for (int member = 0; member < (collective == INSCAN   ? mine + 1
                                           : collective == EXSCAN ? mine
                                                                  : members);
                 member++)
                sum += value(member, i);
            return sum;
    }
}

static void add_values(void* left, const void* right, size_t count, void* unused) {
    (void)unused;
    for (size_t i = 0; i < count; i++) ((uint32_t*)left)[i] += ((const uint32_t*)right)[i];
}

static int exchange(shmem_team_t team, uint32_t* dest, const uint32_t* source, size_t count) {
    enum { MOST = 16 };
    static size_t received[MOST];
    size_t counts[MOST], offsets[MOST];
    const size_t members = (size_t)shmem_team_n_pes(team);
    REQUIRE(members <= MOST, "too many PEs");
    for (size_t n = 0; n < members; n++) counts[n] = shmem_team_my_pe(team) == 0 ? 0 : count, offsets[n] = n * count;
    return shmemx_exchange(team, dest, count * (members - 1), received, source, counts, offsets, sizeof *dest);
}

static int call(enum collective collective, shmem_team_t team, uint32_t* dest, const uint32_t* source, size_t count) {
    shmemx_req_h request;
    switch (collective) {
        case LATER: return shmemx_sum_reduce_nb(team, dest, source, count, &request) || shmemx_req_wait(&request);
        case BY_USER: return shmemx_user_reduce(team, dest, source, count, sizeof *dest, add_values, NULL);
        case HALVES: return shmemx_half_sum_reduce(team, (void*)dest, (const void*)source, 2 * count);
        case BROADCAST: return shmem_uint32_broadcast(team, dest, source, count, shmem_team_n_pes(team) - 1);
        case INSCAN: return shmem_uint32_sum_inscan(team, dest, source, count);
        case EXSCAN: return shmem_uint32_sum_exscan(team, dest, source, count);
        case FCOLLECT: return shmem_uint32_fcollect(team, dest, source, count);
        case COLLECT: return shmem_uint32_collect(team, dest, source, shmem_team_my_pe(team) == 0 ? 0 : count);
        case ALLTOALL: return shmem_uint32_alltoall(team, dest, source, count);
        case ALLTOALLS: return shmem_uint32_alltoalls(team, dest, source, 2, 3, count);
        case EXCHANGE: return exchange(team, dest, source, count);
        default: return shmem_uint32_sum_reduce(team, dest, source, count);
    }
}

static void try_one(enum collective collective, shmem_team_t team, enum kind to, enum kind from, size_t count) {
    const int mine = shmem_team_my_pe(team), members = shmem_team_n_pes(team);
    const size_t given = count * (collective < ALLTOALL ? 1 : 3 * (size_t)members);
    const size_t results = result_count(collective, count, (size_t)members);
    uint32_t *dest = (void*)buffers[to][0], *source = collective == IN_PLACE ? dest : (void*)buffers[from][1];
    uint32_t* words = (void*)private_memory((given + results + 1) * sizeof *words);
    store(dest, words, (results + 1) * sizeof *words);
    for (size_t i = 0; i < given; i++) words[i] = value(mine, i);
    store(source, words, given * sizeof *words);
    shmem_team_sync(team);
    REQUIRE(call(collective, team, dest, source, count) == 0, "a collective failed");
    load(words, dest, (results + 1) * sizeof *words);
    for (size_t i = 0; i <= results; i++)
        REQUIRE(words[i] == (i < results ? wanted(collective, count, mine, members, i) : 0),
                "collective %d of %zu elements from %s to %s: element %zu is wrong", collective, count,
                kind_names[from], kind_names[to], i);
    free(words);
}

/* The old broadcast leaves the root's destination alone. */
static void try_active_set(enum kind to) {
    static long sync[SHMEM_BCAST_SYNC_SIZE];
    const size_t size = 200000;
    stamp_bytes(buffers[to][0], size, 1);
    stamp_bytes(buffers[DEVICE_HEAP][1], size, 2 + (uint64_t)me);
    shmem_barrier_all();
    shmem_broadcast64(buffers[to][0], buffers[DEVICE_HEAP][1], size / 8, 0, 0, 0, pes, sync);
    verify_bytes(buffers[to][0], size, me == 0 ? 1 : 2, 0, "shmem_broadcast64");
}

GPU_CASE(collectives) {
    static const enum kind pairs[][2] = {{DEVICE_HEAP, DEVICE_HEAP},  {DEVICE_HEAP, HOST_HEAP},
                                         {HOST_HEAP, DEVICE_HEAP},    {SUPPLIED, DEVICE_PRIVATE},
                                         {HOST_HEAP, DEVICE_PRIVATE}, {HOST_HEAP, SUPPLIED}};
    shmem_team_t later;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, pes > 1, 1, pes - (pes > 1), NULL, 0, &later);
    for (size_t pair = 0; pair < COUNT(pairs); pair++) {
        for (enum collective collective = 0; collective < COLLECTIVES; collective++) {
            try_one(collective, SHMEM_TEAM_WORLD, pairs[pair][0], pairs[pair][1], 3);
            try_one(collective, SHMEM_TEAM_WORLD, pairs[pair][0], pairs[pair][1],
                    collective == ALLTOALLS ? 200 : 40001);
            if (later != SHMEM_TEAM_INVALID) try_one(collective, later, pairs[pair][0], pairs[pair][1], 601);
        }
        try_active_set(pairs[pair][0]);
    }
}
