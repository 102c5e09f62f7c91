// Making, querying and destroying teams.
#include <malloc.h>

#include "model.h"
#include "suite.h"

static void check_invalid_team(void) {
    shmem_team_t x = SHMEM_TEAM_WORLD;
    shmem_team_t y = SHMEM_TEAM_WORLD;
    shmem_team_config_t config;
    CHECK(shmem_team_my_pe(SHMEM_TEAM_INVALID) == -1 && shmem_team_n_pes(SHMEM_TEAM_INVALID) == -1);
    CHECK(shmem_team_translate_pe(SHMEM_TEAM_INVALID, 0, SHMEM_TEAM_WORLD) == -1);
    CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 0, SHMEM_TEAM_INVALID) == -1);
    CHECK(shmem_team_get_config(SHMEM_TEAM_INVALID, SHMEM_TEAM_NUM_CONTEXTS, &config) != 0);
    CHECK(shmem_team_split_2d(SHMEM_TEAM_INVALID, 1, NULL, 0, &x, NULL, 0, &y) != 0);
    CHECK(x == SHMEM_TEAM_INVALID && y == SHMEM_TEAM_INVALID);
    shmem_team_destroy(SHMEM_TEAM_INVALID);
}

static int configured_contexts(shmem_team_t team) {
    shmem_team_config_t config = {-1};
    CHECK(shmem_team_get_config(team, 0, NULL) == 0);
    CHECK(shmem_team_get_config(team, 0, &config) == 0 && config.num_contexts == -1);
    CHECK(shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &config) == 0);
    return config.num_contexts;
}

void test_team_rules(void) {
    check_invalid_team();
    CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pes, SHMEM_TEAM_WORLD) == -1);
    CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, -1, SHMEM_TEAM_WORLD) == -1);

    const int bad[][3] = {{0, 1, 0},   {0, 1, -1}, {0, 1, pes + 1}, {-1, 1, 1},
                          {pes, 1, 1}, {0, -1, 2}, {0, 0, 2},       {0, INT32_MAX, 3}};
    shmem_team_t x = SHMEM_TEAM_WORLD;
    shmem_team_t y = SHMEM_TEAM_WORLD;
    for (size_t i = 0; i < LENGTH(bad); ++i, x = SHMEM_TEAM_WORLD) {
        describe("split %d, %d, %d", bad[i][0], bad[i][1], bad[i][2]);
        CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, bad[i][0], bad[i][1], bad[i][2], NULL, 0, &x) != 0);
        CHECK(x == SHMEM_TEAM_INVALID);
    }

    describe("configurations");
    const shmem_team_config_t config = {7};
    CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, &config, SHMEM_TEAM_NUM_CONTEXTS, &x, &config, 0, &y) == 0);
    CHECK(configured_contexts(x) == 7 && configured_contexts(y) == 0);
    shmem_team_destroy(x);
    shmem_team_destroy(y);
    CHECK(shmem_team_split_strided(SHMEM_TEAM_SHARED, 0, 1, shmem_team_n_pes(SHMEM_TEAM_SHARED), &config,
                                   SHMEM_TEAM_NUM_CONTEXTS, &x) == 0);
    CHECK(configured_contexts(x) == 7 && shmem_team_my_pe(x) == shmem_team_my_pe(SHMEM_TEAM_SHARED));
    shmem_team_destroy(x);

    describe("destroying a team completes its contexts");
    static int word;
    x = reversed_team();
    shmem_ctx_int_p(context_of(x, 0), &word, me + 1, pes - 1 - next_pe);
    shmem_team_destroy(x);
    shmem_sync_all();
    CHECK(word == previous_pe + 1);
}

// The team's numbers, its translations, a collective on it and a context of it all agree with the model.
static void check_team(const Members* members) {
    const int number = own_number(members);
    CHECK(shmem_team_my_pe(members->team) == number);
    if (number < 0) return;
    CHECK(shmem_team_n_pes(members->team) == members->size);
    int outsiders = 0;
    for (int pe = 0; pe < pes; ++pe) outsiders += shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, members->team) == -1;
    CHECK(outsiders == pes - members->size);

    int* gathered = (int*)arena(false, pes * sizeof(int));
    shmem_ctx_t context = context_of(members->team, 0);
    CHECK(shmem_team_sync(members->team) == 0);
    CHECK(shmem_int_fcollect(members->team, gathered, &me, 1) == 0);
    for (int i = 0; i < members->size; ++i) {
        const int pe = members->start + i * members->stride;
        CHECK(shmem_team_translate_pe(members->team, i, SHMEM_TEAM_WORLD) == pe);
        CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, members->team) == i);
        CHECK(gathered[i] == pe);
    }
    const int neighbor = (number + 1) % members->size;
    CHECK(shmem_ctx_int_g(context, &me, neighbor) == gathered[neighbor]);
    shmem_ctx_destroy(context);
}

// From here on, PEs of different rows or columns hold different teams of different sizes.
static void split_2d(const Members* parent, int range, Members* row, Members* column) {
    const int number = own_number(parent);
    const int width = range < parent->size ? range : parent->size;
    const int x = number % width;
    const int first = number - x;
    *row = (Members){parent->start + first * parent->stride, parent->stride,
                     parent->size - first < width ? parent->size - first : width, SHMEM_TEAM_INVALID};
    *column = (Members){parent->start + x * parent->stride, parent->stride * width,
                        (parent->size - x + width - 1) / width, SHMEM_TEAM_INVALID};
    describe("rows of %d in a team of %d", range, parent->size);
    if (number < 0) *row = *column = *parent;
    CHECK((shmem_team_split_2d(parent->team, range, NULL, 0, &row->team, NULL, 0, &column->team) == 0) ==
          (number >= 0));
}

// A pool of teams, in which children of any depth replace teams at random, their own parents too.
void test_team_model(void) {
    enum { POOL = 6 };
    Members pool[POOL];
    for (size_t i = 0; i < POOL; ++i) pool[i] = world_members();
    for (int step = 0; step < (quick ? 25 : 150); ++step) {
        const Members* parent = &pool[random_below(POOL)];
        Members children[2];
        size_t count = 1;
        if (random_below(3)) {
            children[0] = random_split(parent);
        } else {
            split_2d(parent, 1 + (int)random_below(pes + 1), &children[0], &children[1]);
            count = 2;
        }
        for (size_t i = 0; i < count; ++i) check_team(&children[i]);
        for (size_t i = 0; i < count; ++i) {
            Members* place = &pool[1 + random_below(POOL - 1)];
            if (place->team != SHMEM_TEAM_WORLD) shmem_team_destroy(place->team);
            *place = children[i];
        }
        check_team(&pool[random_below(POOL)]);
    }
    for (size_t i = 0; i < POOL; ++i)
        if (pool[i].team != SHMEM_TEAM_WORLD) shmem_team_destroy(pool[i].team);
}

static void use_many_teams(int count) {
    static int root_pe;
    shmem_team_t teams[count];
    int* results = heap_memory(count * sizeof(int));
    for (int i = 0; i < count; ++i) {
        describe("team %d of %d", i, count);
        // Each is a child of the one before, in reverse order.
        CHECK(shmem_team_split_strided(i ? teams[i - 1] : SHMEM_TEAM_WORLD, pes - 1, -1, pes, NULL, 0, &teams[i]) == 0);
    }
    for (int i = 0; i < count; ++i) {
        root_pe = me;
        CHECK(shmem_int_broadcast(teams[i], &results[i], &root_pe, 1, 0) == 0 && results[i] == (i % 2 ? 0 : pes - 1));
    }
    for (int i = 0; i < count; ++i) shmem_team_destroy(teams[i]);
    shmem_free(results);
}

static size_t allocated_bytes(void) {
    const struct mallinfo2 now = mallinfo2();
    return now.uordblks + now.hblkhd;
}

// The first two rounds may grow what stays: tables, and the reserve of destroyed handles. Providers allocate too, but
// not for each team.
void test_many_teams(void) {
    const int count = quick ? 40 : 1000;
    const size_t available = shmemx_heap_available();
    use_many_teams(count);
    if (!quick) {
        use_many_teams(count);
        const size_t allocated = allocated_bytes();
        use_many_teams(count);
        CHECK(allocated_bytes() < allocated + (size_t)count * 16);
    }
    CHECK(shmemx_heap_available() == available);
}
