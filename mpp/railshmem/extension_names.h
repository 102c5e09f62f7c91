/* The generic names of the extensions: overloads in C++, and macros in C11. */
#ifndef RAILSHMEM_EXTENSION_NAMES_H
#define RAILSHMEM_EXTENSION_NAMES_H

#include <railshmem/extensions.h>
#include <shmem.h>

/* clang-format off */

#if defined(__cplusplus)

#define RAILSHMEM_OVERLOAD_LATER(prefix, head, operation, ...) \
    RAILSHMEM_OVERLOAD(prefix, head, operation##_nb, __VA_ARGS__, shmemx_req_h*)
#define RAILSHMEM_ADAPT_LATER(prefix, Trait, operation, ...) \
    RAILSHMEM_ADAPT(prefix, Trait, operation##_nb, __VA_ARGS__, shmemx_req_h*)
#define RAILSHMEM_REFUSE_LATER(prefix, head, operation, ...) RAILSHMEM_REFUSE(prefix, head, operation##_nb, __VA_ARGS__)

extern "C++" {
RAILSHMEM_EXTENSION_FAMILIES(RAILSHMEM_DISTINCT, RAILSHMEM_OVERLOAD, RAILSHMEM_OVERLOAD_WITH_CONTEXT, RAILSHMEM_OVERLOAD_LATER, shmemx)
RAILSHMEM_EVEN_MOVEMENT(RAILSHMEM_ADAPT_LATER, shmemx, railshmem_carrier, , Element_)
RAILSHMEM_REDUCE_BITWISE(RAILSHMEM_ADAPT_LATER, shmemx, railshmem_byte, , Element_)
RAILSHMEM_REDUCE_ARITHMETIC(RAILSHMEM_ADAPT_LATER, shmemx, railshmem_complex, , Element_)
RAILSHMEM_EXTENSION_FAMILIES(RAILSHMEM_ONCE, RAILSHMEM_REFUSE, RAILSHMEM_REFUSE, RAILSHMEM_REFUSE_LATER, shmemx)
RAILSHMEM_REDUCE_HALVES(RAILSHMEM_REFUSE, shmemx, , , void)
}

#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L

#define RAILSHMEM_DISTINCT_ARITHMETIC_OR_HALF_TYPES(X, ...) \
    RAILSHMEM_DISTINCT_ARITHMETIC_TYPES(X, __VA_ARGS__) RAILSHMEM_HALF_TYPES(X, __VA_ARGS__)

#define RAILSHMEMX_AFTER_TEAM(table, operation, team, second, ...) RAILSHMEM_SELECT(table, shmemx_, operation, second)
#define RAILSHMEMX_AFTER_CONTEXT(table, operation, first, second, ...) \
    RAILSHMEM_IF_CONTEXT(first, \
        RAILSHMEM_SELECT(table, shmemx_ctx_, operation, RAILSHMEM_IF_CONTEXT(first, second, first)), \
        RAILSHMEM_SELECT(table, shmemx_, operation, RAILSHMEM_IF_CONTEXT(first, second, first)))

#define shmemx_sum_reduce(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _HALF, _sum_reduce, __VA_ARGS__)
#define shmemx_min_reduce(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _HALF, _min_reduce, __VA_ARGS__)
#define shmemx_max_reduce(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _HALF, _max_reduce, __VA_ARGS__)

#define shmemx_sum_reduce_scatter(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _ORDERED_OR_HALF, _sum_reduce_scatter, __VA_ARGS__)
#define shmemx_min_reduce_scatter(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _ORDERED_OR_HALF, _min_reduce_scatter, __VA_ARGS__)
#define shmemx_max_reduce_scatter(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _ORDERED_OR_HALF, _max_reduce_scatter, __VA_ARGS__)
#define shmemx_sum_reduce_scatter_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _ORDERED_OR_HALF, _sum_reduce_scatter_nb, __VA_ARGS__)
#define shmemx_min_reduce_scatter_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _ORDERED_OR_HALF, _min_reduce_scatter_nb, __VA_ARGS__)
#define shmemx_max_reduce_scatter_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _ORDERED_OR_HALF, _max_reduce_scatter_nb, __VA_ARGS__)

#define shmemx_broadcast_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _RMA, _broadcast_nb, __VA_ARGS__)
#define shmemx_fcollect_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _RMA, _fcollect_nb, __VA_ARGS__)
#define shmemx_alltoall_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _RMA, _alltoall_nb, __VA_ARGS__)
#define shmemx_and_reduce_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _BITWISE_REDUCE, _and_reduce_nb, __VA_ARGS__)
#define shmemx_or_reduce_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _BITWISE_REDUCE, _or_reduce_nb, __VA_ARGS__)
#define shmemx_xor_reduce_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _BITWISE_REDUCE, _xor_reduce_nb, __VA_ARGS__)
#define shmemx_min_reduce_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _ORDERED_OR_HALF, _min_reduce_nb, __VA_ARGS__)
#define shmemx_max_reduce_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _ORDERED_OR_HALF, _max_reduce_nb, __VA_ARGS__)
#define shmemx_sum_reduce_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _ARITHMETIC_OR_HALF, _sum_reduce_nb, __VA_ARGS__)
#define shmemx_prod_reduce_nb(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_TEAM, _ARITHMETIC, _prod_reduce_nb, __VA_ARGS__)

#define shmemx_atomic_add(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_CONTEXT, _FLOAT, _atomic_add, __VA_ARGS__)
#define shmemx_atomic_fetch_add(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_CONTEXT, _FLOAT, _atomic_fetch_add, __VA_ARGS__)
#define shmemx_atomic_fetch_add_nbi(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_CONTEXT, _FLOAT, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmemx_atomic_min(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_min, __VA_ARGS__)
#define shmemx_atomic_fetch_min(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_fetch_min, __VA_ARGS__)
#define shmemx_atomic_fetch_min_nbi(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_fetch_min_nbi, __VA_ARGS__)
#define shmemx_atomic_max(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_max, __VA_ARGS__)
#define shmemx_atomic_fetch_max(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_fetch_max, __VA_ARGS__)
#define shmemx_atomic_fetch_max_nbi(...) RAILSHMEM_CALL(RAILSHMEMX_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_fetch_max_nbi, __VA_ARGS__)

#endif

/* clang-format on */

#endif
