/* Loads far beyond every queue and cache. All data must arrive, and ten times the load must take no more memory. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/mman.h>

#include "faults.h"

/* The slack covers queues that first fill under the larger load. It is far below what queueing that load would take. */
static void require_flat_memory(void (*load)(uint64_t times)) {
    const long slack_kib = 12 << 10;
    load(1);
    const long before = proc_number("/proc/self/status", "VmHWM:");
    load(10);
    const long after = proc_number("/proc/self/status", "VmHWM:");
    REQUIRE(after <= before + slack_kib, "ten times the load took peak memory from %ld to %ld KiB", before, after);
}

static uint64_t *data, *source;

static void* wake_victim(void* unused) {
    nap(0.4);
    resume(0);
    return unused;
}

/* Every word of a sender's region is written once per flood, by puts of several sizes, so a lost put shows. */
#define REGION (4 * MIB)
static void send_region(uint64_t* region, size_t words, uint64_t* total) {
    static const size_t sizes[] = {1, 1, 1, 3, 16, 1, 100, 1, 2000};
    for (size_t at = 0, turn = 0, size; at < words; at += size, turn++) {
        size = sizes[turn % COUNT(sizes)] < words - at ? sizes[turn % COUNT(sizes)] : words - at;
        (turn % 2 ? shmem_uint64_put : shmem_uint64_put_nbi)(region + at, source + at, size, 0);
        shmem_uint64_atomic_add(total, size, 0);
    }
}

static void flood(uint64_t times) {
    static uint64_t total;
    const size_t bytes = REGION * times, stride = REGION * 10 / WORD;
    total = 0;
    fill(source, bytes, times * 100 + (uint64_t)me);
    shmem_barrier_all();
    const bool stops_victim = me == 1 && argument_is(0, "stopped");
    pthread_t waker;
    if (stops_victim) {
        stop(0);
        REQUIRE(pthread_create(&waker, NULL, wake_victim, NULL) == 0, "cannot start a thread");
    }
    if (me == 0)
        nap(0.3);
    else
        send_region(data + (size_t)(me - 1) * stride, bytes / WORD, &total);
    shmem_barrier_all();
    if (stops_victim) pthread_join(waker, NULL);
    for (int pe = 1; pe < pes && me == 0; pe++)
        verify(data + (size_t)(pe - 1) * stride, bytes, times * 100 + (uint64_t)pe, "flood");
    REQUIRE(me != 0 || total == (uint64_t)(pes - 1) * (bytes / WORD), "atomics were lost or repeated");
}

/* flood asleep|stopped. All PEs send to PE 0. */
CASE(flood) {
    meet_everyone();
    const size_t bytes = REGION * 10 * (size_t)(pes - 1);
    data = symmetric(bytes);
    source = private_memory(REGION * 10);
    /* The test's own pages count before the first measurement, for every PE that maps them. */
    if (shmem_ptr(data, 0)) fill(shmem_ptr(data, 0), bytes, 0);
    fill(source, REGION * 10, 0);
    require_flat_memory(flood);
    free(source);
}

/* Gets that are small enough for a batch, and whose replies are a thousand times the size of the requests. */
#define REPLY (8 * KIB)
enum { GETTERS = 8, GETS = 256 };

static void get_replies(int thread) {
    (void)thread;
    shmem_ctx_t context = new_context(0);
    uint64_t* copies = private_memory(GETS * REPLY);
    for (size_t i = 0; i < GETS; i++, report_step())
        shmem_ctx_getmem_nbi(context, copies + i * (REPLY / WORD), data, REPLY, 0);
    shmem_ctx_destroy(context);
    for (size_t i = 0; i < GETS; i++) verify(copies + i * (REPLY / WORD), REPLY, 0, "one of a flood of gets");
    free(copies);
}

/* PE 0 is stopped while PEs 1 to `senders` ask, so that it finds all requests at once. Then all senders but
 * PE 1 are stopped, so that their replies pile up. Returns the peak memory. */
static long peak_under_gets(int senders) {
    static uint64_t started, blocked;
    started = blocked = 0;
    shmem_barrier_all();
    check_in();
    if (me == 0) shmem_uint64_p(&started, 1, 1);
    if (me == 1) {
        shmem_uint64_wait_until(&started, SHMEM_CMP_EQ, 1);
        stop(0);
        for (int pe = 2; pe <= senders; pe++) shmem_uint64_p(&started, 1, pe);
    }
    if (me >= 1 && me <= senders) {
        shmem_uint64_wait_until(&started, SHMEM_CMP_EQ, 1);
        start_threads(GETTERS, get_replies);
        await_standstill();
        shmem_uint64_atomic_inc(&blocked, 1);
        if (me == 1) {
            shmem_uint64_wait_until(&blocked, SHMEM_CMP_EQ, (uint64_t)senders);
            for (int pe = 2; pe <= senders; pe++) stop(pe);
            resume(0);
            nap(0.3);
            for (int pe = 2; pe <= senders; pe++) resume(pe);
        }
        join_threads();
    }
    shmem_barrier_all();
    return proc_number("/proc/self/status", "VmHWM:");
}

/* PE 0 needs a host of its own. It may first fill its 4 MiB for replies and its receive buffers under the larger load.
 */
CASE(get_flood) {
    const long slack_kib = (4 << 10) + 512L * shmemx_query_rails(NULL, 0, sizeof(shmemx_rail_t)) + (3 << 10);
    meet_everyone();
    data = symmetric(REPLY);
    fill(data, REPLY, 0);
    /* This forgets the peak so far, under which growth could hide. */
    if (me == 0) run("echo 5 >/proc/%d/clear_refs", getpid());
    const long before = peak_under_gets(1), after = peak_under_gets(pes - 1);
    REQUIRE(me != 0 || after <= before + slack_kib, "%d senders instead of one took peak memory from %ld to %ld KiB",
            pes - 1, before, after);
}

/* Buffers are too large to be copied into a batch or injected, and each is a mapping of its own. */
#define BUFFER (12 * KIB)
enum { BUFFERS = 20000, SLOTS = 200 };

static uint64_t* map_buffer(void) {
    uint64_t* buffer = mmap(NULL, BUFFER, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(buffer != MAP_FAILED, "cannot map a buffer");
    return buffer;
}

static uint64_t* slot(size_t index) { return data + index * (BUFFER / WORD); }

/* An unmapped address comes back with other pages behind it, which a stale registration would miss. */
static void one_at_a_time(uint64_t times) {
    static uint64_t stamp;
    for (uint64_t group = 0; group < times * BUFFERS / 10 / SLOTS; group++, stamp += SLOTS) {
        for (size_t i = 0; i < SLOTS && me == 0; i++) {
            uint64_t* buffer = map_buffer();
            fill(buffer, BUFFER, stamp + i);
            shmem_putmem(slot(i), buffer, BUFFER, 1);
            munmap(buffer, BUFFER);
        }
        shmem_barrier_all();
        for (size_t i = 0; i < SLOTS && me == 1; i++) verify(slot(i), BUFFER, stamp + i, "put from a reused address");
        for (size_t i = 0; i < SLOTS && me == 0; i += 20) {
            uint64_t* buffer = map_buffer();
            shmem_getmem(buffer, slot(i), BUFFER, 1);
            verify(buffer, BUFFER, stamp + i, "get into a reused address");
            munmap(buffer, BUFFER);
        }
        shmem_barrier_all();
    }
}

static void all_at_once(void) {
    static uint64_t* buffers[BUFFERS];
    for (size_t i = 0; i < BUFFERS && me == 0; i++) {
        fill(buffers[i] = private_memory(BUFFER), BUFFER, i);
        shmem_putmem_nbi(slot(i), buffers[i], BUFFER, 1);
    }
    shmem_barrier_all();
    if (me != 0) return;
    for (size_t i = 0; i < BUFFERS; i++) shmem_getmem_nbi(buffers[i], slot(BUFFERS - 1 - i), BUFFER, 1);
    shmem_quiet();
    for (size_t i = 0; i < BUFFERS; i++) {
        verify(buffers[i], BUFFER, BUFFERS - 1 - i, "one of many buffers");
        free(buffers[i]);
    }
}

CASE(many_buffers) {
    data = shmem_malloc(BUFFERS * BUFFER);
    REQUIRE(data, "the heap is too small");
    require_flat_memory(one_at_a_time);
    all_at_once();
}

/* The source is one block, mapped again and again. Its size does not divide 2^32, so a wrapped offset shows. */
CASE(huge_put) {
    const size_t block = 7 * MIB, blocks = 586, bytes = block * blocks;
    data = shmem_malloc(bytes);
    REQUIRE(data && bytes > 4096 * MIB, "the heap is too small");
    if (me == 0) {
        const int file = memfd_create("block", 0);
        char* view = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        REQUIRE(view != MAP_FAILED && file >= 0 && ftruncate(file, (off_t)block) == 0, "cannot make the source");
        for (char* at = view; at < view + bytes; at += block)
            REQUIRE(mmap(at, block, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == at, "cannot map it");
        fill((uint64_t*)view, block, 0);
        shmem_putmem(data, view, bytes, 1);
    }
    shmem_barrier_all();
    if (me != 1) return;
    verify(data, block, 0, "huge put");
    for (size_t i = 1; i < blocks; i++)
        REQUIRE(memcmp(data, (char*)data + i * block, block) == 0, "block %zu of the huge put is wrong", i);
}
