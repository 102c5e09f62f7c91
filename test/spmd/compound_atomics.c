// The atomics of shmemx.h.
#include <limits.h>
#include <math.h>

#include "suite.h"

// Each form on the next PE's word, with values that tell signed from unsigned.
#define CHECK_FORMS(T, low, middle, high)                                                                     \
    do {                                                                                                      \
        describe(#T);                                                                                         \
        static T words[3];                                                                                    \
        T old[2];                                                                                             \
        words[1] = middle;                                                                                    \
        shmem_barrier_all();                                                                                  \
        CHECK(shmemx_atomic_fetch_min(&words[1], (T)(high), next_pe) == (middle));                            \
        CHECK(shmemx_atomic_fetch_max(context, &words[1], (T)(high), there) == (middle));                     \
        shmemx_atomic_fetch_min_nbi(&old[0], &words[1], (T)(low), next_pe);                                   \
        shmem_quiet();                                                                                        \
        shmemx_atomic_max(context, &words[1], (T)(middle), there);                                            \
        shmem_ctx_quiet(context);                                                                             \
        shmemx_atomic_fetch_max_nbi(context, &old[1], &words[1], (T)(low), there);                            \
        shmem_ctx_quiet(context);                                                                             \
        shmemx_atomic_min(&words[1], (T)(low), next_pe);                                                      \
        shmem_barrier_all();                                                                                  \
        CHECK(old[0] == (high) && old[1] == (middle) && words[1] == (low) && words[0] == 0 && words[2] == 0); \
    } while (0)

static void check_zeros_and_nans(void) {
    static double words[3];
    words[0] = 0.0, words[1] = -0.0, words[2] = 1;
    shmem_barrier_all();
    shmemx_double_atomic_min(&words[0], -0.0, next_pe);
    shmemx_double_atomic_max(&words[1], 0.0, next_pe);
    shmemx_double_atomic_fetch_max(&words[2], NAN, next_pe);
    CHECK(isnan(shmemx_double_atomic_fetch_max(&words[2], 2, next_pe)));
    shmem_barrier_all();
    CHECK(signbit(words[0]) && !signbit(words[1]) && isnan(words[2]));
}

// A maximum that was no single step would undo an increment.
static void check_contention(void) {
    static struct {
        double sum, olds;
        float narrow;
        long count;
    } shared;
    memset(&shared, 0, sizeof shared);
    shmem_barrier_all();
    const int rounds = quick ? 30 : 300;
    double olds = 0;
    for (int round = 0; round < rounds; ++round) {
        olds += shmemx_double_atomic_fetch_add(&shared.sum, 0.5, 0);
        shmemx_float_atomic_add(&shared.narrow, -0.25F, 0);
        shmemx_long_atomic_max(&shared.count, shmem_long_atomic_fetch_inc(&shared.count, 0) + 1, 0);
    }
    double ignored;
    shmemx_atomic_fetch_add_nbi(&ignored, &shared.olds, olds, 0);
    shmem_barrier_all();
    const double all = pes * rounds;
    CHECK(me > 0 || (shared.sum == all / 2 && shared.narrow == -all / 4 && shared.olds == all * (all - 1) / 4 &&
                     shared.count == pes * rounds));
}

void test_compound_atomics(void) {
    shmem_team_t team = reversed_team();
    shmem_ctx_t context = context_of(team, 0);
    const int there = number_in(context, next_pe);
    CHECK_FORMS(int, INT_MIN, -1, 5);
    CHECK_FORMS(long, LONG_MIN, -1L, 1L << 40);
    CHECK_FORMS(unsigned, 1U, 7U, UINT_MAX);
    CHECK_FORMS(uint64_t, 1UL, 1UL << 40, UINT64_MAX);
    CHECK_FORMS(float, -8.5F, -1.0F, INFINITY);
    CHECK_FORMS(double, -1e300, -2.0, 0.125);
    shmem_team_destroy(team);
    check_zeros_and_nans();
    check_contention();
}
