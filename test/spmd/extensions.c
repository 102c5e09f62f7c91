// The collectives of shmemx.h, against serial results.
#include <math.h>
#include <unistd.h>

#include "suite.h"

// Calls `check` on the world, the world reversed, and its even and odd PEs.
static void on_teams(void (*check)(shmem_team_t team, int rank, int size)) {
    shmem_team_t teams[] = {SHMEM_TEAM_WORLD, reversed_team(), SHMEM_TEAM_INVALID, SHMEM_TEAM_INVALID};
    for (int first = 0; first < 2 && first < pes; ++first)
        CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, first, 2, (pes + 1 - first) / 2, NULL, 0, &teams[2 + first]) ==
              0);
    for (size_t n = 0; n < LENGTH(teams); ++n) {
        if (teams[n] == SHMEM_TEAM_INVALID) continue;
        check(teams[n], shmem_team_my_pe(teams[n]), shmem_team_n_pes(teams[n]));
        if (n > 0) shmem_team_destroy(teams[n]);
    }
}

// Sizes in bytes, up to a limit. With --quick, each team gets every other one.
// NOLINTBEGIN(bugprone-macro-parentheses): `bytes` is a name.
#define FOR_SIZES(bytes, team, limit)                                                                       \
    for (size_t turn = 0, bytes; (bytes = boundary_sizes()[turn]) != 0 && bytes <= (size_t)(limit); ++turn) \
        if (!quick || (turn + (team == SHMEM_TEAM_WORLD)) % 2)
// NOLINTEND(bugprone-macro-parentheses)

static void check_requests(shmem_team_t team, int rank, int size) {
    FOR_SIZES(bytes, team, 500000) {
        describe("%zu bytes on %d PEs", bytes, size);
        const size_t count = (bytes + 7) / 8, all = 8 * count * (size_t)size;
        uint64_t* sums = (uint64_t*)arena(false, 4 * all + 32 * count);
        uint64_t *largest = sums + count, *copy = largest + count, *own = copy + count;
        char *gathered = (char*)(own + count), *swapped = gathered + all, *blocks = swapped + all;
        for (size_t i = 0; i < count; ++i) sums[i] = own[i] = i + (size_t)rank;
        fill(blocks, bytes * (size_t)size, (uint64_t)rank, 0);

        shmemx_req_h requests[5];
        CHECK(shmemx_sum_reduce_nb(team, sums, sums, count, &requests[0]) == 0);
        CHECK(shmemx_fcollectmem_nb(team, gathered, blocks, bytes, &requests[1]) == 0);
        CHECK(shmem_max_reduce(team, largest, own, count) == 0);
        CHECK(shmemx_broadcast_nb(team, copy, own, count, size - 1, &requests[2]) == 0);
        CHECK(shmemx_char_alltoall_nb(team, swapped, blocks, bytes, &requests[3]) == 0);
        CHECK(shmemx_team_sync_nb(team, &requests[4]) == 0);
        for (size_t n = 0; n < LENGTH(requests); ++n) {
            const size_t which = (3 * n + (size_t)rank + turn) % LENGTH(requests);
            int state = n % 2 ? shmemx_req_wait(&requests[which]) : 1;
            while (state > 0) state = shmemx_req_test(&requests[which]);
            CHECK(state == 0 && requests[which] == SHMEMX_REQ_INVALID);
            for (size_t i = 0, last = (size_t)size - 1; i < count; ++i) {
                CHECK(which != 0 || sums[i] == (last + 1) * i + last * (last + 1) / 2);
                CHECK(largest[i] == i + last && (which != 2 || copy[i] == i + last));
            }
            for (size_t from = 0; from < (size_t)size; ++from) {
                CHECK(which != 1 || is_filled(gathered + from * bytes, bytes, from, 0));
                CHECK(which != 3 || is_filled(swapped + from * bytes, bytes, from, (size_t)rank * bytes));
            }
        }
        shmem_team_sync(team);
    }
}

void test_requests(void) {
    on_teams(check_requests);
    shmem_barrier_all();

    describe("two teams, started in opposite orders, and PE 0 does not attend to them");
    static long ones[2], counts[2];
    shmem_team_t teams[] = {SHMEM_TEAM_WORLD, reversed_team()};
    shmemx_req_h requests[2];
    for (int n = 0, which = me % 2; n < 2; ++n, which = !which) {
        ones[which] = 1;
        CHECK(shmemx_long_sum_reduce_nb(teams[which], &counts[which], &ones[which], 1, &requests[which]) == 0);
    }
    static int finished;
    if (me == 0) {
        shmem_int_wait_until(&finished, SHMEM_CMP_EQ, pes - 1);
    } else {
        CHECK(shmemx_req_wait(&requests[0]) == 0 && shmemx_req_wait(&requests[1]) == 0);
        shmem_int_atomic_inc(&finished, 0);
    }
    shmem_team_destroy(teams[1]);
    CHECK(shmemx_req_test(&requests[1]) == 0 && shmemx_req_wait(&requests[0]) == 0 &&
          shmemx_req_wait(&requests[0]) == 0);
    CHECK(counts[0] == pes && counts[1] == pes);

    describe("a sync is pending until the last PE has started it");
    static int may_start;
    may_start = 0;
    shmem_barrier_all();
    if (me > 0) shmem_int_wait_until(&may_start, SHMEM_CMP_EQ, 1);
    CHECK(shmemx_team_sync_nb(SHMEM_TEAM_WORLD, requests) == 0);
    for (int pe = 1; pe < pes && me == 0; ++pe) {
        usleep(1000);
        CHECK(shmemx_req_test(requests) > 0);
        shmem_int_atomic_set(&may_start, 1, pe);
    }
    CHECK(shmemx_req_wait(requests) == 0);
}

// Elements are maps x -> a x + b, or rows of them. Composing is associative, and does not commute.
typedef struct {
    uint32_t a, b;
} Map;

static Map map_of(int rank, size_t i) {
    return (Map){(uint32_t)(2 * i + 6 * (size_t)rank + 3), (uint32_t)(i * i + (size_t)rank)};
}

static void compose(void* left, const void* right, size_t count, void* maps_in_element) {
    Map* first = left;
    const Map* then = right;
    for (size_t i = 0; i < count * *(size_t*)maps_in_element; ++i)
        first[i] = (Map){then[i].a * first[i].a, then[i].a * first[i].b + then[i].b};
}

static void check_user_reduce(shmem_team_t team, int rank, int size) {
    FOR_SIZES(bytes, team, 2 << 20) {
        for (size_t width = 1, one = 1; width == 1 || width <= bytes / sizeof(Map); width *= 331) {
            const size_t count = (bytes + width * sizeof(Map) - 1) / (width * sizeof(Map)), maps = count * width;
            describe("%zu elements of %zu maps on %d PEs", count, width, size);
            Map* dest = (Map*)arena(turn % 3 == 0, 2 * maps * sizeof(Map));
            Map* source = turn % 4 < 2 ? dest : dest + maps;
            for (size_t i = 0; i < maps; ++i) source[i] = map_of(rank, i);
            shmemx_req_h request = SHMEMX_REQ_INVALID;
            const size_t element = width * sizeof(Map);
            CHECK((turn % 5
                       ? shmemx_user_reduce(team, dest, source, count, element, compose, &width)
                       : shmemx_user_reduce_nb(team, dest, source, count, element, compose, &width, &request)) == 0);
            CHECK(shmemx_req_wait(&request) == 0);
            for (size_t i = 0; i < maps; ++i) {
                Map expected = map_of(0, i);
                for (int other = 1; other < size; ++other) compose(&expected, (Map[]){map_of(other, i)}, 1, &one);
                CHECK(dest[i].a == expected.a && dest[i].b == expected.b);
            }
        }
    }
}

void test_user_reduce(void) { on_teams(check_user_reduce); }

static size_t count_between(size_t from, size_t to, size_t most) {
    const uint64_t draw = mixed(most + 64 * from + to);
    return draw % 3 == 0 ? 0 : 1 + draw / 3 % most;
}

static int exchange_later(shmem_team_t team, void* dest, size_t capacity, size_t* received, const void* source,
                          const size_t* counts, const size_t* offsets, size_t width) {
    shmemx_req_h request;
    CHECK(shmemx_exchange_nb(team, dest, capacity, received, source, counts, offsets, width, &request) == 0);
    const int result = shmemx_req_wait(&request);
    CHECK(request == SHMEMX_REQ_INVALID);
    return result;
}

static void check_exchange(shmem_team_t team, int rank, int size) {
    const size_t members = (size_t)size, mine = (size_t)rank, width = 3;
    size_t *counts = private_memory(2 * members * sizeof *counts), *offsets = counts + members;
    FOR_SIZES(most, team, 40000) {
        describe("up to %zu elements on %d PEs", most, size);
        size_t* received = (size_t*)arena(false, members * (8 + most * width) + 1);
        char *dest = (char*)(received + members), *source = private_memory(members * most * width);
        size_t total = 0, wanted_by_last = 0;
        for (size_t n = 0; n < members; ++n) {
            counts[n] = count_between(mine, n, most);
            offsets[n] = (members - 1 - n) * most;
            fill(source + offsets[n] * width, counts[n] * width, 64 * mine + n, 0);
            total += count_between(n, mine, most);
            wanted_by_last += count_between(n, members - 1, most);
        }
        memset(dest, '#', total * width + 1);
        if (wanted_by_last > 0) {
            CHECK((turn / 2 % 2 ? exchange_later : shmemx_exchange)(team, dest, total - (rank == size - 1), received,
                                                                    source, counts, offsets, width) != 0);
            for (size_t i = 0; i < total * width; ++i) CHECK(dest[i] == '#');
            for (size_t n = 0; n < members; ++n) CHECK(received[n] == count_between(n, mine, most));
        }
        CHECK((turn / 2 % 2 ? shmemx_exchange : exchange_later)(team, dest, total, received, source, counts, offsets,
                                                                width) == 0);
        for (size_t n = 0; n < members; dest += received[n++] * width)
            CHECK(received[n] == count_between(n, mine, most) &&
                  is_filled(dest, received[n] * width, 64 * n + mine, 0));
        CHECK(*dest == '#');
        free(source);
    }
    free(counts);
}

void test_exchange(void) { on_teams(check_exchange); }

// In turn: plain numbers, a NaN on one PE, one zero with a minus, and one without.
static float odd_value(int rank, int size, size_t i) {
    const bool is_chosen = i / 4 % (size_t)size == (size_t)rank;
    const float values[] = {(float)(rank - (int)(i % 7)), is_chosen ? NAN : (float)rank, is_chosen ? -0.0F : 0.0F,
                            is_chosen ? 0.0F : -0.0F};
    return values[i % 4];
}

static bool is_extreme(float result, int size, size_t i, bool is_max) {
    if (i % 4 == 0) return result == odd_value(is_max ? size - 1 : 0, size, i);
    if (i % 4 == 1) return isnan(result);
    return result == 0 && (signbit(result) == 0) == (size == 1 ? i % 4 == 3 : is_max);
}

#define SAME(value) (value)
#define CHECK_EXTREMES(prefix, T, from_float, to_float)                                                    \
    for (int is_max = 0; is_max < 2; ++is_max) {                                                           \
        describe("%zu of " #T " on %d PEs", count, size);                                                  \
        __typeof__(T)* values = (void*)arena(false, count * sizeof(T));                                    \
        for (size_t i = 0; i < count; ++i) values[i] = from_float(odd_value(rank, size, i));               \
        (is_max ? prefix##_max_reduce : prefix##_min_reduce)(team, values, values, count);                 \
        for (size_t i = 0; i < count; ++i) CHECK(is_extreme((float)to_float(values[i]), size, i, is_max)); \
    }

static void check_extremes(shmem_team_t team, int rank, int size) {
    for (size_t count = 35; count < 100000; count *= 40) {
        CHECK_EXTREMES(shmem_float, float, SAME, SAME)
        CHECK_EXTREMES(shmem_double, double, SAME, SAME)
        CHECK_EXTREMES(shmem_longdouble, long double, SAME, SAME)
        CHECK_EXTREMES(shmemx_bfloat16, shmemx_bfloat16_t, shmemx_bfloat16_from_float, shmemx_bfloat16_to_float)
#if defined(__FLT16_MAX__)
        CHECK_EXTREMES(shmemx_half, shmemx_half_t, (shmemx_half_t), SAME)
#endif
    }
}

void test_extremes(void) { on_teams(check_extremes); }

// Even elements sum exactly in any order. Odd ones are 256 and ones, each of which a sum in bfloat16 would lose.
static float addend(int rank, size_t i) {
    return i % 2 == 0 ? (float)(((size_t)rank + i) % 5) : rank == 0 ? 256.0F : 1.0F;
}

static void check_half_sums(shmem_team_t team, int rank, int size) {
    const bool is_one_host = shmem_team_n_pes(SHMEM_TEAM_SHARED) == pes && shmem_ptr(&me, next_pe);
    FOR_SIZES(bytes, team, 2 << 20) {
        const size_t count = (bytes + 1) / 2;
        describe("%zu elements on %d PEs", count, size);
        shmemx_bfloat16_t* dest = (shmemx_bfloat16_t*)arena(turn % 3 == 0, 6 * count);
        shmemx_bfloat16_t* source = turn % 4 < 2 ? dest : dest + count;
        for (size_t i = 0; i < count; ++i) source[i] = shmemx_bfloat16_from_float(addend(rank, i));
        shmemx_req_h request = SHMEMX_REQ_INVALID;
#if defined(__FLT16_MAX__)
        shmemx_half_t* halves = (shmemx_half_t*)(dest + 2 * count);
        for (size_t i = 0; i < count; ++i) halves[i] = (shmemx_half_t)addend(rank, i);
        CHECK(shmemx_sum_reduce_nb(team, halves, halves, count, &request) == 0);
#endif
        CHECK(shmemx_sum_reduce(team, dest, source, count) == 0 && shmemx_req_wait(&request) == 0);
        for (size_t i = 0; i < count; ++i) {
            float sum = 0;
            for (int other = 0; other < size; ++other) sum += addend(other, i);
            CHECK(dest[i].bits == shmemx_bfloat16_from_float(sum).bits ||
                  (i % 2 == 1 && !is_one_host && fabsf(shmemx_bfloat16_to_float(dest[i]) - sum) < (float)size));
#if defined(__FLT16_MAX__)
            CHECK((float)halves[i] == sum);
#endif
        }
    }
}

void test_half_sums(void) { on_teams(check_half_sums); }

// In place in every third case, and non-blocking in every other.
static void check_reduce_scatter(shmem_team_t team, int rank, int size) {
    FOR_SIZES(bytes, team, 500000) {
        describe("%zu bytes on %d PEs", bytes, size);
        const size_t count = (bytes + 7) / 8, all = count * (size_t)size;
        uint64_t* source = (uint64_t*)arena(false, 8 * (all + count + 1));
        uint64_t* dest = turn % 3 == 0 ? source : source + all;
        for (size_t i = 0; i < all; ++i) source[i] = i * (size_t)(rank + 1);
        source[all + count] = 77;
        shmemx_req_h request = SHMEMX_REQ_INVALID;
        CHECK((turn / 2 % 2 ? shmemx_sum_reduce_scatter_nb(team, dest, source, count, &request)
                            : shmemx_sum_reduce_scatter(team, dest, source, count)) == 0);
        CHECK(shmemx_req_wait(&request) == 0 && source[all + count] == 77);
        for (size_t i = 0; i < count; ++i)
            CHECK(dest[i] == ((size_t)rank * count + i) * (size_t)(size * (size + 1) / 2));

        shmemx_bfloat16_t* halves = (shmemx_bfloat16_t*)source;
        for (size_t i = 0; i < all; ++i)
            halves[i] = shmemx_bfloat16_from_float((float)((i + (size_t)rank) % (size_t)size == 0 ? i % 200 : 0));
        CHECK((turn % 2 ? shmemx_bfloat16_max_reduce_scatter : shmemx_bfloat16_sum_reduce_scatter)(team, halves + all,
                                                                                                   halves, count) == 0);
        for (size_t i = 0; i < count; ++i)
            CHECK(shmemx_bfloat16_to_float(halves[all + i]) == (float)(((size_t)rank * count + i) % 200));
        shmem_team_sync(team);
    }
}

void test_reduce_scatter(void) { on_teams(check_reduce_scatter); }
