// Collectives on teams and on active sets.
#include "model.h"
#include "suite.h"

static Members reversed;

static void check_type(const Variant* variant) {
    const Members world = world_members();
    const Members set = variant->number % 2 ? world : random_active_set();
    const Members* members = variant->family->chapter == ACTIVE_SETS ? &set : variant->number % 2 ? &world : &reversed;
    for (Operation operation = variant->family->first; operation <= variant->family->last; ++operation) {
        if (quick && (operation + variant->number + seed) % 2) continue;
        const size_t count = 5 + random_below(16);
        check_collective(variant, operation, members, count, random_below(2));
    }
}

void test_collective_types(void) {
    reversed = (Members){pes - 1, -1, pes, reversed_team()};
    for_each_variant(COLLECTIVES, check_type);
    for_each_variant(ACTIVE_SETS, check_type);
    shmem_team_destroy(reversed.team);
}

// Of the collectives that gather, it is the result that has this size if the parts would be too large.
static void check_size(const Variant* variant, Operation operation, const Members* members, size_t bytes,
                       bool in_place) {
    if (operation >= COLLECT && operation <= ALLTOALLS && bytes * members->size > (quick ? 1U : 2U) << 20)
        bytes /= members->size;
    if (operation == ALLTOALLS && bytes > 4096) bytes = 4096 + bytes / 256;
    check_collective(variant, operation, members, (bytes + variant->type->size - 1) / variant->type->size, in_place);
}

void test_collective_sizes(void) {
    const Members world = world_members();
    const Variant variants[] = {plain_variant("byte_movement", "mem"), plain_variant("arithmetic", "long"),
                                plain_variant("set_movement", "32"), plain_variant("set_arithmetic", "double")};
    const size_t* sizes = boundary_sizes();
    // Large jobs are few, and only they reach the algorithms for many nodes.
    const bool samples = quick && pes <= 8;
    // The 0 that ends the sizes is one of them.
    for (size_t i = 0; i == 0 || sizes[i - 1]; ++i)
        for (const Variant* variant = variants; variant < variants + LENGTH(variants); ++variant)
            for (Operation operation = variant->family->first; operation <= variant->family->last; ++operation) {
                const bool is_main = variant->family->chapter == COLLECTIVES && operation == REDUCE_SUM;
                if (operation == REDUCE_PROD || (samples && !is_main && sizes[i] && random_below(3))) continue;
                check_size(variant, operation, &world, sizes[i], is_main || random_below(2));
                if (is_main) check_size(variant, operation, &world, sizes[i], false);
            }
}

static void check_at_random(const Variant* variant) {
    if (random_below(quick ? 6 : 3)) return;
    const Members world = world_members();
    const Members members = variant->family->chapter == ACTIVE_SETS ? random_active_set() : random_split(&world);
    for (int round = 0; round < 2; ++round) {
        const Operation operation =
            variant->family->first + random_below(variant->family->last - variant->family->first + 1);
        const size_t bytes = random_below((size_t)1 << random_below(19));
        check_size(variant, operation, &members, bytes, random_below(2));
    }
    shmem_team_destroy(members.team);
}

void test_collective_model(void) {
    for_each_variant(COLLECTIVES, check_at_random);
    for_each_variant(ACTIVE_SETS, check_at_random);
}

// No sync comes between the calls, so roots and early members run ahead of the rest.
static void check_back_to_back(size_t width, int rounds) {
    const size_t row = (size_t)pes * width;
    long* source = heap_memory(row * sizeof(long));
    long* results = heap_memory(rounds * row * sizeof(long));
    for (int round = 0; round < rounds; ++round) {
        long* dest = results + round * row;
        const int root = round / 16 % pes;
        const size_t kind = round < rounds / 2 ? 0 : random_below(5);
        describe("%zu elements, round %d, kind %zu", width, round, kind);
        for (size_t i = 0; i < row; ++i) source[i] = 1000L * round + me;
        if (kind == 0) CHECK(shmem_broadcast(SHMEM_TEAM_WORLD, dest, source, width, root) == 0);
        if (kind == 1) CHECK(shmem_max_reduce(SHMEM_TEAM_WORLD, dest, source, width) == 0);
        if (kind == 2) CHECK(shmem_sum_inscan(SHMEM_TEAM_WORLD, dest, source, width) == 0);
        if (kind == 3) CHECK(shmem_collect(SHMEM_TEAM_WORLD, dest, source, width) == 0);
        if (kind == 4) CHECK(shmem_alltoall(SHMEM_TEAM_WORLD, dest, source, width) == 0);
        const long offsets[] = {root, pes - 1, 1000L * round * me + me * (me + 1) / 2};
        for (size_t i = 0; i < (kind < 3 ? width : row); ++i)
            CHECK(dest[i] == 1000L * round + (kind < 3 ? offsets[kind] : (long)(i / width)));
    }
    shmem_free(results);
    shmem_free(source);
}

// Among many nodes, the wider calls take steps that end without a sync.
void test_back_to_back(void) {
    check_back_to_back(3, quick ? 40 : 300);
    check_back_to_back(260, 40);
    check_back_to_back(1100, 20);
}

// The inputs differ so much in size that each order of adding them rounds differently.
void test_same_bits(void) {
    for (const size_t* size = boundary_sizes(); *size && *size < (2 << 20); ++size) {
        const size_t count = *size / sizeof(double) + 1;
        double* sums = (double*)arena(false, 3 * count * sizeof(double));
        double* source = sums + count;
        double* first = source + count;
        const uint64_t key = random_bits();
        describe("%zu elements", count);
        for (size_t i = 0; i < count; ++i) {
            const uint64_t bits = mixed(key + i * pes + me);
            source[i] = (double)((int64_t)bits >> bits % 40) / 3;
        }
        shmem_sync_all();
        CHECK((key % 4 ? shmem_double_sum_reduce : shmem_double_prod_reduce)(SHMEM_TEAM_WORLD, sums, source, count) ==
              0);
        CHECK(shmem_double_broadcast(SHMEM_TEAM_WORLD, first, sums, count, 0) == 0);
        CHECK(memcmp((char*)first, (char*)sums, count * sizeof(double)) == 0);
    }
}

// Each member counts its arrival at every member, so nobody may leave before its own count is complete.
static void check_meetings(const Members* members, int kind) {
    static long sync[SHMEM_BARRIER_SYNC_SIZE];
    static long arrivals;
    const int log_stride = kind >= 3 ? __builtin_ctz(members->stride) : 0;
    arrivals = 0;
    shmem_barrier_all();
    describe("kind %d, PEs %d + i * %d for i < %d", kind, members->start, members->stride, members->size);
    for (long round = 1; round <= (quick ? 6 : 25) && own_number(members) >= 0; ++round) {
        for (int i = 0; i < members->size; ++i) shmem_long_atomic_inc(&arrivals, members->start + i * members->stride);
        if (kind != 0 && kind != 3) shmem_quiet();  // only barriers complete operations
        if (kind == 0) shmem_barrier_all();
        if (kind == 1) shmem_sync_all();
        if (kind == 2) CHECK((round % 2 ? shmem_sync(members->team) : shmem_team_sync(members->team)) == 0);
        if (kind == 3) shmem_barrier(members->start, log_stride, members->size, sync);
        if (kind == 4) shmem_sync(members->start, log_stride, members->size, sync);
        CHECK(shmem_long_test(&arrivals, SHMEM_CMP_GE, round * members->size));
    }
    shmem_barrier_all();
    for (size_t i = 0; i < LENGTH(sync); ++i) CHECK(sync[i] == SHMEM_SYNC_VALUE);
}

void test_barriers(void) {
    const Members world = world_members();
    for (int kind = 0; kind <= 4; ++kind) check_meetings(&world, kind);
    for (int round = 0; round < (quick ? 1 : 3); ++round) {
        const Members team = random_split(&world);
        const Members set = random_active_set();
        check_meetings(&team, 2);
        check_meetings(&set, 3);
        check_meetings(&set, 4);
        shmem_team_destroy(team.team);
    }
}

// Long enough for the nodes to share early slabs while later ones travel.
void test_long_sum(void) {
    const size_t count = (quick ? 8 << 20 : HEAP_ARENA_BYTES) / sizeof(uint64_t) - 3, members = (size_t)pes;
    uint64_t* values = (uint64_t*)arena(false, count * sizeof *values);
    for (size_t i = 0; i < count; ++i) values[i] = i * (size_t)(me + 1);
    CHECK(shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, values, values, count) == 0);
    for (size_t i = 0; i < count; ++i) CHECK(values[i] == i * members * (members + 1) / 2);
}
