/* The generic names, as C11 macros. Each picks a typed routine by what its first pointer points to. */
#ifndef RAILSHMEM_GENERIC_H
#define RAILSHMEM_GENERIC_H

#include <railshmem/types.h>

/* clang-format off */

/* Selecting on the object rather than the pointer drops const. The routine is named, not called: the arguments follow.
 * NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define RAILSHMEM_CASE(name, T, prefix, operation) , T: prefix##name##operation
#define RAILSHMEM_SELECT(table, prefix, operation, pointer) \
    _Generic(*(pointer) RAILSHMEM_DISTINCT##table##_TYPES(RAILSHMEM_CASE, prefix, operation))

#define RAILSHMEM_BY_FIRST(table, operation, first, ...) RAILSHMEM_SELECT(table, shmem_, operation, first)
#define RAILSHMEM_AFTER_TEAM(table, operation, team, second, ...) RAILSHMEM_SELECT(table, shmem_, operation, second)

/* Both branches have to compile, so both look at whichever argument is the pointer. */
#define RAILSHMEM_IF_CONTEXT(first, yes, no) _Generic((first), shmem_ctx_t: (yes), default: (no))
#define RAILSHMEM_AFTER_CONTEXT(table, operation, first, second, ...) \
    RAILSHMEM_IF_CONTEXT(first, \
        RAILSHMEM_SELECT(table, shmem_ctx_, operation, RAILSHMEM_IF_CONTEXT(first, second, first)), \
        RAILSHMEM_SELECT(table, shmem_, operation, RAILSHMEM_IF_CONTEXT(first, second, first)))

/* The 0 is there because C11 wants at least one argument for "...". */
#define RAILSHMEM_FIRST(first, ...) first
#define RAILSHMEM_CALL(HOW, table, operation, ...) HOW(table, operation, __VA_ARGS__, 0)(__VA_ARGS__)

#define shmem_put(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _put, __VA_ARGS__)
#define shmem_get(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _get, __VA_ARGS__)
#define shmem_put_nbi(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _get_nbi, __VA_ARGS__)
#define shmem_p(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _p, __VA_ARGS__)
#define shmem_g(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _g, __VA_ARGS__)
#define shmem_iput(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _iput, __VA_ARGS__)
#define shmem_iget(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _iget, __VA_ARGS__)
#define shmem_ibput(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _ibput, __VA_ARGS__)
#define shmem_ibget(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _ibget, __VA_ARGS__)
#define shmem_put_signal(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _RMA, _put_signal_nbi, __VA_ARGS__)

#define shmem_atomic_fetch(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) \
    RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_swap(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_set(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _EXTENDED_AMO, _atomic_set, __VA_ARGS__)

#define shmem_atomic_compare_swap(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _AMO, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) \
    RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _AMO, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _AMO, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) \
    RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _AMO, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _AMO, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) \
    RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _AMO, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_add(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _AMO, _atomic_add, __VA_ARGS__)

#define shmem_atomic_fetch_and(...) \
    RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _BITWISE_AMO, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) \
    RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _BITWISE_AMO, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _BITWISE_AMO, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _BITWISE_AMO, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) \
    RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _BITWISE_AMO, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _BITWISE_AMO, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) \
    RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _BITWISE_AMO, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) \
    RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _BITWISE_AMO, _atomic_fetch_xor_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_CONTEXT, _BITWISE_AMO, _atomic_xor, __VA_ARGS__)

#define shmem_wait_until(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) \
    RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _wait_until_some_vector, __VA_ARGS__)

#define shmem_test(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _test, __VA_ARGS__)
#define shmem_test_all(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _test_all, __VA_ARGS__)
#define shmem_test_any(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _test_any, __VA_ARGS__)
#define shmem_test_some(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _WAIT, _test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _RMA, _broadcast, __VA_ARGS__)
#define shmem_collect(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _RMA, _collect, __VA_ARGS__)
#define shmem_fcollect(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _RMA, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _RMA, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _RMA, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _RMA, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _RMA, _min_reduce, __VA_ARGS__)

#define shmem_and_reduce(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _BITWISE_REDUCE, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _BITWISE_REDUCE, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _BITWISE_REDUCE, _xor_reduce, __VA_ARGS__)

#define shmem_sum_reduce(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _ARITHMETIC, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _ARITHMETIC, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _ARITHMETIC, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) RAILSHMEM_CALL(RAILSHMEM_AFTER_TEAM, _ARITHMETIC, _sum_exscan, __VA_ARGS__)

/* These are also functions. Inside its own macro, the name means the function. */
#define shmem_signal_set(...) \
    RAILSHMEM_IF_CONTEXT(RAILSHMEM_FIRST(__VA_ARGS__, 0), shmem_ctx_signal_set, shmem_signal_set)(__VA_ARGS__)
#define shmem_signal_add(...) \
    RAILSHMEM_IF_CONTEXT(RAILSHMEM_FIRST(__VA_ARGS__, 0), shmem_ctx_signal_add, shmem_signal_add)(__VA_ARGS__)
#define shmem_sync(...) \
    _Generic(RAILSHMEM_FIRST(__VA_ARGS__, 0), shmem_team_t: shmem_team_sync, default: shmem_sync)(__VA_ARGS__)

/* Deprecated. */
#define shmem_fetch(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _EXTENDED_AMO, _fetch, __VA_ARGS__)
#define shmem_swap(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _EXTENDED_AMO, _swap, __VA_ARGS__)
#define shmem_set(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _EXTENDED_AMO, _set, __VA_ARGS__)
#define shmem_cswap(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _AMO, _cswap, __VA_ARGS__)
#define shmem_finc(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _AMO, _finc, __VA_ARGS__)
#define shmem_inc(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _AMO, _inc, __VA_ARGS__)
#define shmem_fadd(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _AMO, _fadd, __VA_ARGS__)
#define shmem_add(...) RAILSHMEM_CALL(RAILSHMEM_BY_FIRST, _AMO, _add, __VA_ARGS__)

/* clang-format on */

#endif
