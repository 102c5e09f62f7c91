/* The extensions that communicate. RAILSHMEM_EXTENSIONS(shmemx) declares them, and (pshmemx) their twins for tools. */
#ifndef RAILSHMEM_EXTENSIONS_H
#define RAILSHMEM_EXTENSIONS_H

#include <railshmem/routines.h>

/* A non-blocking collective, from its start until a test or a wait has seen its end. */
typedef struct railshmem_request* shmemx_req_h;
#define SHMEMX_REQ_INVALID ((shmemx_req_h)0)

/* The upper half of a float. As a structure it cannot be summed as an integer by mistake. */
typedef struct {
    uint16_t bits;
} shmemx_bfloat16_t;

#if defined(__FLT16_MAX__) && (!defined(__cplusplus) || defined(__clang__) || defined(__x86_64__) || __GNUC__ >= 13)
RAILSHMEM_EXTENSION typedef _Float16 shmemx_half_t;
#else
typedef struct {
    uint16_t bits;
} shmemx_half_t;
#endif

/* Replaces each element of `left_` with its combination with that of `right_`, which stems from later PEs. */
typedef void (*shmemx_combine_t)(void* left_, const void* right_, size_t count_, void* argument_);

/* What shmemx.hpp needs to add an item without a call. With no quick members, as under a tool, it always makes one. */
struct railshmem_mailbox_cursor {
    unsigned char *next_, *end_;
    size_t size_;
    void* run_;
};
typedef struct railshmem_mailbox {
    unsigned quick_members_;
    unsigned has_sent_;
    struct railshmem_mailbox_cursor* cursors_;
}* shmemx_mailbox_t;

/* Runs a function at the PE that an item is sent to. The second kind gets a run of items of one size and one sender. */
typedef void (*shmemx_mailbox_handler_t)(const void* item_, size_t size_, int source_, void* argument_);
typedef void (*shmemx_mailbox_bulk_handler_t)(const void* items_, size_t size_, size_t count_, int source_,
                                              void* argument_);
#define SHMEMX_MAILBOX_INVALID ((shmemx_mailbox_t)0)
#define SHMEMX_MAILBOX_MAX_SIZE 65536

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

#define RAILSHMEM_HALF_TYPES(X, ...) X(half, shmemx_half_t, __VA_ARGS__) X(bfloat16, shmemx_bfloat16_t, __VA_ARGS__)
#define RAILSHMEM_DISTINCT_HALF_TYPES RAILSHMEM_HALF_TYPES
#define RAILSHMEM_DISTINCT_FLOAT_TYPES RAILSHMEM_FLOAT_TYPES

#define RAILSHMEM_ORDERED_OR_HALF_TYPES(X, ...) RAILSHMEM_RMA_TYPES(X, __VA_ARGS__) RAILSHMEM_HALF_TYPES(X, __VA_ARGS__)
#define RAILSHMEM_DISTINCT_ORDERED_OR_HALF_TYPES(X, ...) \
    RAILSHMEM_DISTINCT_RMA_TYPES(X, __VA_ARGS__) RAILSHMEM_HALF_TYPES(X, __VA_ARGS__)

#define RAILSHMEM_REDUCE_SCATTER(F, prefix, head, tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _sum_reduce_scatter, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _min_reduce_scatter, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _max_reduce_scatter, T)
#define RAILSHMEM_REDUCE_HALVES(F, prefix, head, tail, T) \
    RAILSHMEM_REDUCE_ORDERED(F, prefix, head, tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _sum_reduce, T)
#define RAILSHMEM_EVEN_MOVEMENT(F, prefix, head, tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _fcollect##tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _alltoall##tail, T) \
    F(prefix, head, _broadcast##tail, int, shmem_team_t, T*, const T*, size_t, int)
#define RAILSHMEM_ATOMIC_REAL_SUM(F, prefix, head, tail, T) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_fetch_add, T, T*, T, int) \
    F(prefix, head, _atomic_add, void, T*, T, int)
#define RAILSHMEM_ATOMIC_EXTREMES(F, prefix, head, tail, T) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_fetch_min, T, T*, T, int) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_fetch_max, T, T*, T, int) \
    F(prefix, head, _atomic_min, void, T*, T, int) \
    F(prefix, head, _atomic_max, void, T*, T, int)

/* As RAILSHMEM_GENERIC_FAMILIES. LATER gets the blocking form, and adds _nb to its name and a request to its end. */
#define RAILSHMEM_EXTENSION_FAMILIES(tables, F, WITH_CONTEXT, LATER, prefix) \
    tables##_HALF_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_HALVES, F, prefix) \
    tables##_ORDERED_OR_HALF_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_SCATTER, F, prefix) \
    tables##_ORDERED_OR_HALF_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_SCATTER, LATER, prefix) \
    tables##_FLOAT_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ATOMIC_REAL_SUM, WITH_CONTEXT, prefix) \
    tables##_EXTENDED_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ATOMIC_EXTREMES, WITH_CONTEXT, prefix) \
    tables##_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_EVEN_MOVEMENT, LATER, prefix) \
    tables##_BITWISE_REDUCE_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_BITWISE, LATER, prefix) \
    tables##_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_ORDERED, LATER, prefix) \
    tables##_ARITHMETIC_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_ARITHMETIC, LATER, prefix) \
    tables##_HALF_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_HALVES, LATER, prefix)

#define RAILSHMEM_DECLARE_LATER(prefix, head, operation, ...) \
    RAILSHMEM_DECLARE(prefix, head, operation##_nb, __VA_ARGS__, shmemx_req_h*)

#define RAILSHMEM_EXTENSIONS(prefix) \
    RAILSHMEM_EXTENSION_FAMILIES(RAILSHMEM, RAILSHMEM_DECLARE, RAILSHMEM_DECLARE_WITH_CONTEXT, RAILSHMEM_DECLARE_LATER, prefix) \
    RAILSHMEM_EVEN_MOVEMENT(RAILSHMEM_DECLARE_LATER, prefix, , mem, void) \
    RAILSHMEM_API int prefix##_team_sync_nb(shmem_team_t team_, shmemx_req_h* request_); \
    RAILSHMEM_API int prefix##_req_test(shmemx_req_h* request_); \
    RAILSHMEM_API int prefix##_req_wait(shmemx_req_h* request_); \
    RAILSHMEM_API int prefix##_user_reduce(shmem_team_t team_, void* dest_, const void* source_, size_t count_, \
        size_t element_size_, shmemx_combine_t combine_, void* argument_); \
    RAILSHMEM_API int prefix##_user_reduce_nb(shmem_team_t team_, void* dest_, const void* source_, size_t count_, \
        size_t element_size_, shmemx_combine_t combine_, void* argument_, shmemx_req_h* request_); \
    RAILSHMEM_API int prefix##_exchange(shmem_team_t team_, void* dest_, size_t capacity_, size_t* received_, \
        const void* source_, const size_t* counts_, const size_t* offsets_, size_t element_size_); \
    RAILSHMEM_API int prefix##_exchange_nb(shmem_team_t team_, void* dest_, size_t capacity_, size_t* received_, \
        const void* source_, const size_t* counts_, const size_t* offsets_, size_t element_size_, shmemx_req_h* request_); \
    RAILSHMEM_API int prefix##_mailbox_create(shmem_team_t team_, shmemx_mailbox_handler_t handler_, void* argument_, \
        shmemx_mailbox_t* mailbox_); \
    RAILSHMEM_API int prefix##_mailbox_create_bulk(shmem_team_t team_, shmemx_mailbox_bulk_handler_t handler_, \
        void* argument_, shmemx_mailbox_t* mailbox_); \
    RAILSHMEM_API void prefix##_mailbox_send(shmemx_mailbox_t mailbox_, const void* item_, size_t size_, int pe_); \
    RAILSHMEM_API size_t prefix##_mailbox_poll(shmemx_mailbox_t mailbox_); \
    RAILSHMEM_API void prefix##_mailbox_drain(shmemx_mailbox_t mailbox_); \
    RAILSHMEM_API void prefix##_mailbox_destroy(shmemx_mailbox_t mailbox_);

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
