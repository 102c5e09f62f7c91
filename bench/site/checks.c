/* The checks of `oshbench --verify`. Every PE does the same toward the one that is a distance after it. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "site.h"

enum { LARGEST = (1 << 20) + 3, MARGIN = 16, ROOM = LARGEST + 4 * MARGIN + 13, LAPS = 24 };

/* Just beside the limits of a word, a run, a batch and a stripe. */
static const size_t sizes[] = {1, 3, 8, 9, 31, 65, 129, 1001, 4097, 8193, 32769, 131075, LARGEST};

static unsigned char *sent, *landed, *fetched; /* symmetric, in the memory under test */
static unsigned char *found, *wanted;          /* private */
static struct words {
    uint64_t flag, counter, swapped, sum;
    uint32_t narrow;
}* words;
static struct failure* failures;
static uint64_t lap;

static void judge(bool holds, enum check check, int origin, int to, size_t bytes) {
    if (!holds && failures[check].count++ == 0) failures[check] = (struct failure){1, origin, to, bytes};
}

static void fill(unsigned char* bytes, size_t size, int pe, uint64_t stamp) {
    uint64_t state = (stamp << 20 | (uint64_t)pe) * 0x9e3779b97f4a7c15U;
    for (size_t i = 0; i < size; i++) bytes[i] = (unsigned char)((state += 0xd1342543de82ef95U) >> 56);
}

/* A put or a get to oneself reaches any memory. */
static void store(unsigned char* to, size_t size, int pe, uint64_t stamp) {
    fill(wanted, size, pe, stamp);
    shmem_putmem(to, wanted, size, me);
    shmem_quiet();
}

static bool is_wanted(const unsigned char* there, size_t size) {
    shmem_getmem(found, there, size, me);
    return memcmp(found, wanted, size) == 0;
}

static bool holds(const unsigned char* there, size_t size, int pe, uint64_t stamp) {
    fill(wanted, size, pe, stamp);
    return is_wanted(there, size);
}

/* So many blocks of a size, with a gap after each at the destination. What lies around them must not change. */
static void transfer(int next, int previous, size_t size, size_t blocks) {
    const size_t to = MARGIN + ++lap % 3 * 3, from = lap % 2 * 5, pitch = size + 5,
                 span = 2 * (size_t)MARGIN + 6 + blocks * pitch;
    store(sent + from, size * blocks, me, lap);
    store(landed, span, 0, 0);
    store(fetched, span, 0, 0);
    shmem_barrier_all();
    if (blocks > 1) {
        shmem_ibput8(landed + to, sent + from, (ptrdiff_t)pitch, (ptrdiff_t)size, size, blocks, next);
        shmem_ibget8(fetched + to, sent + from, (ptrdiff_t)pitch, (ptrdiff_t)size, size, blocks, next);
    } else {
        (lap % 2 ? shmem_putmem : shmem_putmem_nbi)(landed + to, sent + from, size, next);
        (lap % 2 ? shmem_getmem : shmem_getmem_nbi)(fetched + to, sent + from, size, next);
    }
    shmem_barrier_all();
    for (enum check check = PUTS; check <= GETS; check++) {
        fill(wanted, span, 0, 0);
        fill(found, size * blocks, check == PUTS ? previous : next, lap);
        for (size_t block = 0; block < blocks; block++) memcpy(wanted + to + block * pitch, found + block * size, size);
        judge(is_wanted(check == PUTS ? landed : fetched, span), check, check == PUTS ? previous : me,
              check == PUTS ? me : next, size);
    }
}

/* One that is lost is a failure, and no reason to hang. */
static bool awaits_flag(void) {
    static double patience = 60;
    for (const double start = now(); !shmem_uint64_test(&words->flag, SHMEM_CMP_GE, lap); sched_yield())
        if (now() - start > patience) return patience = 1, false;
    return true;
}

/* The flag follows the data behind a fence, as its signal, or through a third PE after a quiet. */
static void order(enum check check, int next, int previous, size_t size) {
    const int third = pes > 2 ? (next + next - me + pes) % pes : next, first = (previous + previous - me + pes) % pes;
    store(sent, size, me, ++lap);
    shmem_barrier_all();
    if (check == FENCE) {
        shmem_putmem_nbi(landed, fetched, size, next);
        shmem_fence();
    }
    if (check == SIGNAL) {
        shmem_putmem_signal_nbi(landed, sent, size, &words->flag, lap, SHMEM_SIGNAL_SET, next);
    } else {
        shmem_putmem_nbi(landed, sent, size, next);
        check == FENCE ? shmem_fence() : shmem_quiet();
        shmem_uint64_atomic_set(&words->flag, lap, check == FENCE ? next : third);
    }
    judge(awaits_flag(), check, check == QUIET && pes > 2 ? first : previous, me, sizeof words->flag);
    if (check == QUIET && pes > 2) {
        shmem_getmem(fetched, landed, size, previous);
        judge(holds(fetched, size, first, lap), check, first, previous, size);
    } else {
        judge(holds(landed, size, previous, lap), check, previous, me, size);
    }
    shmem_barrier_all();
}

/* Each PE's words are fought over by itself and by the two that are the distance away. */
static void contend(int next, int previous) {
    const uint64_t turns = 100, all = 3 * turns;
    const int targets[] = {next, me, previous};
    uint64_t sums[3] = {0};
    words->counter = words->swapped = words->sum = words->narrow = 0;
    shmem_barrier_all();
    for (uint64_t turn = 0; turn < all; turn++) {
        const int pe = targets[turn % 3];
        sums[turn % 3] += shmem_uint64_atomic_fetch_add(&words->counter, 1, pe);
        shmem_uint32_atomic_inc(&words->narrow, pe);
        for (uint64_t seen = 0, old;
             (old = shmem_uint64_atomic_compare_swap(&words->swapped, seen, seen + 1, pe)) != seen;)
            seen = old;
    }
    for (int i = 0; i < 3; i++) shmem_uint64_atomic_add(&words->sum, sums[i], targets[i]);
    shmem_barrier_all();
    judge(words->counter == all && words->swapped == all && words->sum == all * (all - 1) / 2, ATOMICS, previous, me,
          8);
    judge(words->narrow == all, ATOMICS, previous, me, 4);
    shmem_barrier_all();
}

static void check_collectives(size_t size) {
    const size_t count = (size_t)pes, block = size < LARGEST / count ? size : LARGEST / count;
    const int root = (int)(++lap % count);
    store(sent, size > block * count ? size : block * count, me, lap);
    shmem_barrier_all();
    shmem_broadcastmem(SHMEM_TEAM_WORLD, landed, sent, size, root);
    judge(holds(landed, size, root, lap), COLLECTIVES, -1, me, size);
    shmem_fcollectmem(SHMEM_TEAM_WORLD, fetched, sent, block);
    for (int pe = 0; pe < pes; pe++)
        judge(holds(fetched + (size_t)pe * block, block, pe, lap), COLLECTIVES, pe, me, block);
    shmem_barrier_all();
    shmem_alltoallmem(SHMEM_TEAM_WORLD, landed, sent, block);
    shmem_uchar_sum_reduce(SHMEM_TEAM_WORLD, fetched, sent, block);
    unsigned char* sums = private_memory(block, 1);
    for (int pe = 0; pe < pes; pe++) {
        fill(found, ((size_t)me + 1) * block, pe, lap);
        for (size_t i = 0; i < block; i++) sums[i] += found[i];
        memcpy(wanted, found + (size_t)me * block, block);
        judge(is_wanted(landed + (size_t)pe * block, block), COLLECTIVES, pe, me, block);
    }
    memcpy(wanted, sums, block);
    judge(is_wanted(fetched, block), COLLECTIVES, -1, me, block);
    free(sums);
}

static void check_at(int distance, bool on_gpu) {
    const int next = (me + distance) % pes, previous = (me + pes - distance) % pes;
    for (size_t n = 0; n < 2 * sizeof sizes / sizeof *sizes; n++) transfer(next, previous, sizes[n / 2], 1);
    transfer(next, previous, 3, 200);
    transfer(next, previous, 2001, 7);
    for (enum check check = FENCE; check <= QUIET; check++)
        for (size_t n = 0; n < LAPS; n++) order(check, next, previous, sizes[n % (sizeof sizes / sizeof *sizes)]);
    if (!on_gpu) contend(next, previous);
}

bool run_checks(bool on_gpu, bool among_all, struct failure* results) {
    sent = on_gpu ? shmem_malloc_with_hints(3 * (size_t)ROOM, SHMEMX_MALLOC_DEVICE) : symmetric(3, ROOM);
    if (!sent) return false;
    landed = sent + ROOM, fetched = landed + ROOM;
    found = private_memory(2, ROOM), wanted = found + ROOM;
    words = symmetric(1, sizeof *words);
    failures = memset(results, 0, CHECKS * sizeof *results);

    /* The first distance leads to the next host, however the PEs are placed. Further ones reach its other PEs' NICs. */
    int across = 1;
    while (across < pes && site.host_of[across] == 0) across++;
    const int distances = !among_all || pes < 3 ? 1 : pes - 1 < 8 ? pes - 1 : 8;
    for (int n = 0; n < distances; n++) check_at(pes == 1 ? 0 : 1 + (across - 1 + n) % (pes - 1), on_gpu);
    for (size_t n = 0; n < sizeof sizes / sizeof *sizes; n += 2) check_collectives(sizes[n]);

    shmem_free(words), shmem_free(sent), free(found);
    return true;
}
