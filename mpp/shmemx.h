/* RailSHMEM's extensions to OpenSHMEM, with those that programs written for Sandia OpenSHMEM use. */
#ifndef RAILSHMEM_SHMEMX_H
#define RAILSHMEM_SHMEMX_H

#include <railshmem/extensions.h>
#include <railshmem/forward.h>
#include <shmem.h>

/* The PEs of the caller's host, whether or not they share memory. */
#define SHMEMX_TEAM_NODE ((shmem_team_t)3)

/* A hint for shmem_malloc_with_hints: do not wait for the other PEs. Synchronize before using the block remotely. */
#define SHMEMX_MALLOC_NO_BARRIER (1L << 2)

/* A hint for shmem_malloc_with_hints: allocate on the calling thread's current CUDA device. */
#define SHMEMX_MALLOC_DEVICE (1L << 3)

/* In place of shmem_init_thread, for processes that no launcher of ours has started. The gather collects so many bytes
 * from each PE, in order of rank. Both return 0 on success. */
typedef int (*shmemx_gather_t)(const void* mine_, void* all_, size_t bytes_, void* argument_);
RAILSHMEM_API int shmemx_init_with(int pe_, int npes_, shmemx_gather_t gather_, void* argument_);

/* A start with one more symmetric heap, which the program supplies. In place of shmem_init, call one of the first two
 * routines, and then the other two. */
#define SHMEMX_EXTERNAL_HEAP_ZE 0
#define SHMEMX_EXTERNAL_HEAP_CUDA 1
#define SHMEMX_EXTERNAL_HEAP_HOST 2
RAILSHMEM_API void shmemx_heap_preinit(void);
RAILSHMEM_API int shmemx_heap_preinit_thread(int requested_, int* provided_);
RAILSHMEM_API void shmemx_heap_create(void* base_, size_t size_, int device_type_, int device_index_);
RAILSHMEM_API void shmemx_heap_postinit(void);

/* Bytes in this PE's symmetric heap: all of them, and those that are not allocated. */
RAILSHMEM_API size_t shmemx_heap_size(void);
RAILSHMEM_API size_t shmemx_heap_available(void);

/* Seconds since a fixed moment in the past. */
#define HAVE_SHMEMX_WTIME 1
RAILSHMEM_API double shmemx_wtime(void);

/* Network operations, summed over all rails. Loads and stores in shared memory are not counted. */
typedef struct {
    uint64_t pending_put; /* issued so far, the completed ones included */
    uint64_t pending_get;
    uint64_t completed_put;
    uint64_t completed_get;
    uint64_t target; /* operations of other PEs on this one */
} shmemx_pcntr_t;

RAILSHMEM_API void shmemx_pcntr_get_issued_write(shmem_ctx_t ctx_, uint64_t* count_);
RAILSHMEM_API void shmemx_pcntr_get_issued_read(shmem_ctx_t ctx_, uint64_t* count_);
RAILSHMEM_API void shmemx_pcntr_get_completed_write(shmem_ctx_t ctx_, uint64_t* count_);
RAILSHMEM_API void shmemx_pcntr_get_completed_read(shmem_ctx_t ctx_, uint64_t* count_);
RAILSHMEM_API void shmemx_pcntr_get_completed_target(uint64_t* count_);
RAILSHMEM_API void shmemx_pcntr_get_all(shmem_ctx_t ctx_, shmemx_pcntr_t* counters_);

/* Non-blocking collectives, half precision, the user's own reduction, reduce-scatter, the uneven exchange, mailboxes,
 * and more atomics. */
RAILSHMEM_EXTENSIONS(shmemx)

static RAILSHMEM_INLINE float shmemx_bfloat16_to_float(shmemx_bfloat16_t value_) {
    uint32_t bits_ = value_.bits;
    float result_;
    bits_ <<= 16;
    __builtin_memcpy(&result_, &bits_, sizeof result_);
    return result_;
}

/* It rounds to the nearest, and ties to even. */
static RAILSHMEM_INLINE shmemx_bfloat16_t shmemx_bfloat16_from_float(float value_) {
    uint32_t bits_;
    shmemx_bfloat16_t result_;
    __builtin_memcpy(&bits_, &value_, sizeof bits_);
    bits_ = bits_ << 1 > 0xff000000U ? bits_ | 0x400000U : bits_ + 0x7fffU + (bits_ >> 16 & 1U);
    result_.bits = bits_ >> 16 & 0xffffU;
    return result_;
}

/* For tools: a place in the program. Without debug information the file is empty and the line is 0. */
typedef struct {
    char file[512];
    char function[256];
    int line;
} shmemx_call_t;
RAILSHMEM_API void shmemx_describe_call(const void* return_address_, shmemx_call_t* call_);
/* The name of symmetric memory, such as "flags+8". Returns a number that is the same on all PEs, or 0 for other memory.
 */
RAILSHMEM_API uint64_t shmemx_describe_address(const void* address_, char* name_, size_t size_);

/* For tools: functions that the library calls as it starts, and as the job ends in any orderly way. */
typedef struct {
    void (*start)(int pe_, int npes_);
    const void* (*give)(size_t* size_);                     /* on every PE */
    void (*take)(int pe_, const void* data_, size_t size_); /* on PE 0, for each PE in order */
} shmemx_collector_t;
RAILSHMEM_API void shmemx_set_collector(const shmemx_collector_t* collector_);
/* Has `give` and `take` run now, while the program goes on. Returns 0 once they have. */
RAILSHMEM_API int shmemx_collect(void);

/* The names that some routines had before OpenSHMEM 1.6 made them standard. */
#define shmemx_signal_set shmem_signal_set
#define shmemx_signal_add shmem_signal_add
#define shmemx_ctx_signal_set shmem_ctx_signal_set
#define shmemx_ctx_signal_add shmem_ctx_signal_add
#define shmemx_ibput shmem_ibput
#define shmemx_ibget shmem_ibget
#define shmemx_sum_inscan shmem_sum_inscan
#define shmemx_sum_exscan shmem_sum_exscan

/* clang-format off */
#define RAILSHMEM_RESPELL(prefix, head, operation, ...) \
    static RAILSHMEM_FORWARD(prefix##head##operation, shmem##head##operation, __VA_ARGS__)
#define RAILSHMEM_RESPELL_WITH_CONTEXT(prefix, head, operation, Result, ...) \
    RAILSHMEM_RESPELL(prefix, head, operation, Result, __VA_ARGS__) \
    RAILSHMEM_RESPELL(prefix, _ctx##head, operation, Result, shmem_ctx_t, __VA_ARGS__)
RAILSHMEM_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_BLOCK_STRIDED, RAILSHMEM_RESPELL_WITH_CONTEXT, shmemx)
RAILSHMEM_RMA_SIZES(RAILSHMEM_SIZED, RAILSHMEM_BLOCK_STRIDED, RAILSHMEM_RESPELL_WITH_CONTEXT, shmemx)
RAILSHMEM_ARITHMETIC_TYPES(RAILSHMEM_TYPED, RAILSHMEM_SCAN, RAILSHMEM_RESPELL, shmemx)
/* clang-format on */

#include <railshmem/extension_names.h>
#include <railshmem/interfaces.h>

#endif
