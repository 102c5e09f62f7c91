/* What the benchmarks of oshbench share. They use the standard's API alone, version 1.4 or later. */
#ifndef OSHBENCH_H
#define OSHBENCH_H

#include <shmem.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HAS_TEAMS_AND_SIGNALS (SHMEM_MAJOR_VERSION > 1 || SHMEM_MINOR_VERSION >= 5)

enum { WORD = sizeof(uint64_t), FLAGS = 2, LEAST_CAPACITY = 16 << 20 };

struct benchmark {
    const char* name;
    /* Called by all PEs. Makes `count` operations, checks their effect, and returns the seconds that PE 0 took. */
    double (*run)(size_t bytes, long count);
    size_t least_bytes, most_bytes;
    enum {
        PLAIN,
        BLOCK_PER_PE, /* an operation fills `bytes` of the target for each PE */
        RATES_ADD_UP  /* every PE makes `count` operations of its own */
    } kind;
    const char* summary;
};

/* Each list ends with an entry that has no name. */
extern const struct benchmark point_to_point[], collectives[], kernels[];

/* Point-to-point benchmarks run from PE 0 to `peer`, the last PE. */
extern int me, pes, peer;

/* Symmetric. When a run starts, `source` holds this PE's pattern, and `target` and the FLAGS `flags` are zero. */
extern uint64_t *source, *target, *flags;
extern size_t capacity; /* bytes in each of `source` and `target` */

/* shmem_init, which with `for_gpu` also prepares the NICs for GPU memory. */
void start_library(bool for_gpu);
/* Makes a GPU current, which the PEs of a host take in turn. Returns false if there is none. */
bool choose_gpu(void);
bool has_gpu(void);

/* The whole of `oshbench --verify` and `oshbench links`, which only RailSHMEM's own build has. Returns the status. */
int check_site(int argc, char** argv);

/* Collective. Returns whether there was room. */
bool make_buffers(bool on_gpu);
void clear_target(void);
/* Words of the target where the CPU can read them, until the next call. */
const uint64_t* readable(const uint64_t* words, size_t bytes);

double now(void);

/* Ends the job with status 1 unless the condition holds. */
void require(bool holds, const char* what);

/* Requires the words to be the start of that PE's pattern. */
void require_pattern(const uint64_t* words, size_t bytes, int pe);

static inline uint64_t pattern(int pe, size_t index) { return index * 2654435761U + (uint64_t)pe * 40503 + 1; }

#if HAS_TEAMS_AND_SIGNALS
static inline void put_and_add_signal(void* to, const void* from, size_t bytes, uint64_t* signal, int pe) {
    shmem_putmem_signal(to, from, bytes, signal, 1, SHMEM_SIGNAL_ADD, pe);
}

static inline void wait_for_signals(uint64_t* signal, long count) {
    shmem_signal_wait_until(signal, SHMEM_CMP_GE, (uint64_t)count);
}
#else
/* What a program for OpenSHMEM 1.4 does instead. */
static inline void put_and_add_signal(void* to, const void* from, size_t bytes, uint64_t* signal, int pe) {
    shmem_putmem(to, from, bytes, pe);
    shmem_fence();
    shmem_long_atomic_inc((long*)signal, pe);
}

static inline void wait_for_signals(uint64_t* signal, long count) {
    shmem_long_wait_until((long*)signal, SHMEM_CMP_GE, count);
}
#endif

#endif
