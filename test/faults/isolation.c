/* A PE that is stopped costs the others nothing. Where it does, these cases hang. */
#include "faults.h"

#define LARGE (32 * KIB)
enum { FLOODERS = 8, SMALL_OPERATIONS = 100000, LARGE_OPERATIONS = 400 };

static uint64_t *data, *source;
static uint64_t total, released;

static uint64_t* slot(int index) { return data + (size_t)index * (LARGE / WORD); }

static void release_all(void) {
    for (int pe = 0; pe < pes; pe++) shmem_signal_set(&released, 1, pe);
}

/* The large puts all go to one place, so that none continues another and each takes room of its own. */
static void flood_stopped_pe(int thread) {
    shmem_ctx_t context = new_context(0);
    for (int i = 0; i < SMALL_OPERATIONS && argument_is(0, "small"); i++, report_step())
        shmem_ctx_uint64_atomic_inc(context, &total, pes - 2);
    for (int i = 0; i < LARGE_OPERATIONS && argument_is(0, "large"); i++, report_step())
        shmem_ctx_putmem_nbi(context, slot(thread), source, LARGE, pes - 2);
    shmem_ctx_destroy(context);
}

/* Each round needs buffers and operations anew, and all rounds together need more than any pool holds. */
static void use_healthy_pe(shmem_ctx_t context, int pe) {
    enum { ROUNDS = 20, ADDITIONS = 20000 };
    uint64_t* copy = private_memory(LARGE);
    uint64_t expected = shmem_ctx_uint64_atomic_fetch(context, &total, pe);
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        fill(copy, LARGE, round);
        shmem_ctx_putmem_nbi(context, data, copy, LARGE, pe);
        for (int i = 0; i < ADDITIONS; i++) shmem_ctx_uint64_atomic_inc(context, &total, pe);
        shmem_ctx_quiet(context);
        memset(copy, 0, LARGE);
        shmem_ctx_getmem(context, copy, data, LARGE, pe);
        verify(copy, LARGE, round, "put to a healthy PE");
        expected += ADDITIONS;
        REQUIRE(shmem_ctx_uint64_atomic_fetch(context, &total, pe) == expected, "atomics were lost or repeated");
    }
    free(copy);
}

/* past_stopped_pe small|large. PE 0 floods the last PE but one, which is stopped, and then works with the last. */
CASE(past_stopped_pe) {
    meet_everyone();
    data = symmetric(FLOODERS * LARGE), source = private_memory(LARGE);
    fill(source, LARGE, 0);
    check_in();
    if (me == 0) {
        stop(pes - 2);
        start_threads(FLOODERS, flood_stopped_pe);
        await_standstill();
        use_healthy_pe(SHMEM_CTX_DEFAULT, pes - 1);
        shmem_ctx_t late = new_context(0);
        use_healthy_pe(late, pes - 1);
        shmem_ctx_destroy(late);
        resume(pes - 2);
        join_threads();
        release_all();
    }
    shmem_signal_wait_until(&released, SHMEM_CMP_EQ, 1);
    shmem_barrier_all();
    if (me == pes - 2 && argument_is(0, "small"))
        REQUIRE(total == (uint64_t)FLOODERS * SMALL_OPERATIONS, "atomics on the stopped PE were lost or repeated");
    for (int i = 0; i < FLOODERS && me == pes - 2 && argument_is(0, "large"); i++)
        verify(slot(i), LARGE, 0, "put to the stopped PE");
    free(source);
}

enum { GATEWAY = 4, FIRST_TARGET = 5, TARGETS = 3, WORDS = 8192 };

static uint64_t fetched[TARGETS][WORDS], additions;

/* Small operations that go to all of the gateway's neighbours in turn, so that they travel through it. */
static void add_to_neighbours(bool also_transfers, uint64_t stamp) {
    for (size_t i = 0; i < WORDS; i++) {
        for (int target = 0; target < TARGETS; target++) {
            shmem_uint64_atomic_add(&total, 1, FIRST_TARGET + target);
            if (!also_transfers) continue;
            shmem_uint64_p(&data[i], stamped(stamp, i), FIRST_TARGET + target);
            shmem_uint64_get_nbi(&fetched[target][i], &source[i], 1, FIRST_TARGET + target);
        }
    }
    shmem_quiet();
    additions += WORDS;
    for (int target = 0; target < TARGETS; target++) {
        const int pe = FIRST_TARGET + target;
        REQUIRE(shmem_uint64_atomic_fetch(&total, pe) == additions, "atomics on PE %d were lost or repeated", pe);
        if (!also_transfers) continue;
        verify(fetched[target], WORDS * WORD, (uint64_t)pe, "small gets");
        shmem_getmem(fetched[target], data, WORDS * WORD, pe);
        verify(fetched[target], WORDS * WORD, stamp, "small puts");
    }
}

/* PE 4 is PE 0's gateway to the second of two hosts. When it continues, it finds batches that have meanwhile been sent
 * another way, and neither they nor their replies may take effect again. */
CASE(stopped_gateway) {
    enum { BEFORE = 100, DURING, FINAL };
    REQUIRE(pes == FIRST_TARGET + TARGETS, "needs eight PEs");
    meet_everyone();
    data = symmetric(WORDS * WORD), source = symmetric(WORDS * WORD);
    fill(source, WORDS * WORD, (uint64_t)me);
    shmem_barrier_all();
    check_in();
    if (me == 0) {
        add_to_neighbours(true, BEFORE);
        stop(GATEWAY);
        add_to_neighbours(true, DURING);
        for (int target = 0; target < TARGETS; target++) {
            fill(fetched[target], WORDS * WORD, FINAL);
            shmem_putmem(data, fetched[target], WORDS * WORD, FIRST_TARGET + target);
        }
        shmem_quiet();
        resume(GATEWAY);
        release_all();
    }
    shmem_signal_wait_until(&released, SHMEM_CMP_EQ, 1);
    /* Whatever is old lies ahead of this traffic in the gateway's connections. */
    meet_everyone();
    if (me == 0) add_to_neighbours(false, 0);
    shmem_barrier_all();
    for (int target = 0; target < TARGETS && me == 0; target++)
        verify(fetched[target], WORDS * WORD, FINAL, "the buffer of gets that had completed");
    if (me >= FIRST_TARGET) verify(data, WORDS * WORD, FINAL, "data that replaced completed puts");
    REQUIRE(total == (me >= FIRST_TARGET ? 3 * WORDS : 0), "atomics were lost, repeated or misdirected");
}
