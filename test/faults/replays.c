/* A put that has landed must not land again, although its sender never heard of it.
 *
 * Each case takes two commands. The first makes PE 0 deaf on the rail in use. The second follows the failover. */
#include "faults.h"

/* Too large for a batch, and too small for stripes. */
#define BLOCK (12 * KIB)
enum { VERSIONS = 16 };

static uint64_t data[BLOCK / WORD], flag[BLOCK / WORD], sources[VERSIONS + 1][BLOCK / WORD], is_quiet;

static void begin(void) {
    for (uint64_t version = 0; version <= VERSIONS; version++) sources[version][0] = version;
    meet_everyone();
    if (me == 0) run("%s", argument(0));
}

static void finish(void) {
    if (me == 0) {
        shmem_quiet();
        shmem_uint64_atomic_set(&is_quiet, 1, 1);
        run("%s", argument(1));
    }
    shmem_barrier_all();
}

CASE(fenced_versions) {
    begin();
    for (int version = 1; version <= VERSIONS && me == 0; version++) {
        shmem_putmem_nbi(data, sources[version], BLOCK, 1);
        shmem_fence();
    }
    for (uint64_t newest = 0; me == 1 && !shmem_uint64_test(&is_quiet, SHMEM_CMP_EQ, 1);) {
        const uint64_t seen = __atomic_load_n(data, __ATOMIC_RELAXED);
        REQUIRE(seen >= newest, "version %d came after %d", (int)seen, (int)newest);
        newest = seen;
    }
    finish();
    REQUIRE(me == 0 || data[0] == VERSIONS, "the last version is %d", (int)data[0]);
}

CASE(reused_buffer) {
    begin();
    if (me == 0) {
        shmem_putmem_nbi(data, sources[1], BLOCK, 1);
        shmem_fence();
        shmem_putmem_nbi(flag, sources[1], BLOCK, 1);
    } else {
        shmem_uint64_wait_until(flag, SHMEM_CMP_EQ, 1);
        REQUIRE(data[0] == 1, "the flag came before its data");
        data[0] = 2;
    }
    finish();
    REQUIRE(me == 0 || data[0] == 2, "the data landed again after its flag");
}

CASE(cleared_flag) {
    begin();
    if (me == 0) {
        shmem_uint64_p(flag, 1, 1);
    } else {
        shmem_uint64_wait_until(flag, SHMEM_CMP_EQ, 1);
        flag[0] = 0;
    }
    finish();
    REQUIRE(flag[0] == 0, "the flag was set again after its target had cleared it");
}
