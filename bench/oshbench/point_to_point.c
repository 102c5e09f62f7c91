/* Latency, bandwidth and message rate between two PEs. Streams are timed until their data has arrived. */
#include "oshbench.h"

/* A stream walks through the buffers, so that it cannot stay in one cache line or be merged into one transfer. */
static size_t next_offset(size_t offset, size_t bytes) {
    return offset * WORD + 2 * bytes <= capacity ? offset + bytes / WORD : 0;
}

static size_t bytes_covered(size_t bytes, long count) {
    const size_t slots = capacity / bytes;
    return bytes * ((size_t)count < slots ? (size_t)count : slots);
}

static double finish_puts(double start, size_t bytes) {
    shmem_quiet();
    shmem_barrier_all();
    const double seconds = now() - start;
    if (me == peer) require_pattern(target, bytes, 0);
    return seconds;
}

static double finish_gets(double start, size_t bytes) {
    shmem_quiet();
    const double seconds = now() - start;
    if (me == 0) require_pattern(target, bytes, peer);
    return seconds;
}

static double put_latency(size_t bytes, long count) {
    const double start = now();
    for (long i = 0; i < count && me == 0; i++) {
        shmem_putmem(target, source, bytes, peer);
        shmem_quiet();
    }
    return finish_puts(start, bytes);
}

static double put_stream(size_t bytes, long count) {
    const double start = now();
    for (size_t i = 0, at = 0; i < (size_t)count && me == 0; i++, at = next_offset(at, bytes))
        shmem_putmem_nbi(target + at, source + at, bytes, peer);
    return finish_puts(start, bytes_covered(bytes, count));
}

static double get_latency(size_t bytes, long count) {
    const double start = now();
    for (long i = 0; i < count && me == 0; i++) shmem_getmem(target, source, bytes, peer);
    return finish_gets(start, bytes);
}

static double get_stream(size_t bytes, long count) {
    const double start = now();
    for (size_t i = 0, at = 0; i < (size_t)count && me == 0; i++, at = next_offset(at, bytes)) {
        shmem_getmem_nbi(target + at, source + at, bytes, peer);
        if ((i + 1) % 4096 == 0) shmem_quiet(); /* Some libraries would queue requests until memory runs out. */
    }
    return finish_gets(start, bytes_covered(bytes, count));
}

static double signal_latency(size_t bytes, long count) {
    const double start = now();
    for (long i = 1; i <= count && (me == 0 || me == peer); i++) {
        if (me == 0) put_and_add_signal(target, source, bytes, &flags[0], peer);
        if (me == peer) {
            wait_for_signals(&flags[0], i);
            put_and_add_signal(target, source, bytes, &flags[1], 0);
        }
        if (me == 0) wait_for_signals(&flags[1], i);
    }
    const double seconds = now() - start;
    if (me == 0 || me == peer) require_pattern(target, bytes, peer - me);
    return seconds;
}

static double signal_stream(size_t bytes, long count) {
    const double start = now();
    for (size_t i = 0, at = 0; i < (size_t)count && me == 0; i++, at = next_offset(at, bytes))
        put_and_add_signal(target + at, source + at, bytes, flags, peer);
    if (me == peer) wait_for_signals(flags, count);
    return finish_puts(start, bytes_covered(bytes, count));
}

/* Atomics come in two sizes. A long run wraps the smaller one around. */
static bool is_same(size_t bytes, uint64_t a, uint64_t b) {
    return bytes == WORD ? a == b : (uint32_t)a == (uint32_t)b;
}

static double fetch_add_latency(size_t bytes, long count) {
    const double start = now();
    for (uint64_t i = 0; i < (uint64_t)count && me == 0; i++) {
        const uint64_t old = bytes == WORD ? shmem_ulonglong_atomic_fetch_add((unsigned long long*)flags, 1, peer)
                                           : shmem_uint_atomic_fetch_add((unsigned*)flags, 1, peer);
        require(is_same(bytes, old, i), "fetch-and-add returned the wrong value");
    }
    return now() - start;
}

static double compare_swap_latency(size_t bytes, long count) {
    const double start = now();
    for (uint64_t i = 0; i < (uint64_t)count && me == 0; i++) {
        const uint64_t old = bytes == WORD
                                 ? shmem_ulonglong_atomic_compare_swap((unsigned long long*)flags, i, i + 1, peer)
                                 : shmem_uint_atomic_compare_swap((unsigned*)flags, (unsigned)i, (unsigned)i + 1, peer);
        require(is_same(bytes, old, i), "compare-and-swap returned the wrong value");
    }
    return now() - start;
}

static double add_stream(size_t bytes, long count) {
    const double start = now();
    for (long i = 0; i < count && me == 0; i++) {
        if (bytes == WORD)
            shmem_ulonglong_atomic_add((unsigned long long*)flags, 1, peer);
        else
            shmem_uint_atomic_add((unsigned*)flags, 1, peer);
    }
    const double seconds = finish_puts(start, 0);
    const uint64_t total = bytes == WORD ? *flags : *(unsigned*)flags;
    require(me != peer || is_same(bytes, total, (uint64_t)count), "atomic additions were lost");
    return seconds;
}

const struct benchmark point_to_point[] = {
    {"put_latency", put_latency, WORD, SIZE_MAX, PLAIN, "a put and a quiet"},
    {"put_stream", put_stream, WORD, SIZE_MAX, PLAIN, "bandwidth and rate of non-blocking puts"},
    {"get_latency", get_latency, WORD, SIZE_MAX, PLAIN, "a blocking get"},
    {"get_stream", get_stream, WORD, SIZE_MAX, PLAIN, "bandwidth and rate of non-blocking gets"},
    {"signal_latency", signal_latency, WORD, SIZE_MAX, PLAIN, "a put-with-signal there, and one back"},
    {"signal_stream", signal_stream, WORD, SIZE_MAX, PLAIN, "bandwidth and rate of puts-with-signal"},
    {"fetch_add_latency", fetch_add_latency, 4, WORD, PLAIN, "an atomic fetch-and-add"},
    {"compare_swap_latency", compare_swap_latency, 4, WORD, PLAIN, "an atomic compare-and-swap"},
    {"add_stream", add_stream, 4, WORD, PLAIN, "rate of atomic additions"},
    {0},
};
