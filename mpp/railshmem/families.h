/* The signatures of the routines that exist for many types. Declarations and C++ overloads are both made from them.
 *
 * A family calls F(prefix, head, operation, result, parameter types...) for each of its routines, whose name is
 * prefix##head##operation. For shmem_int_put_nbi, head is _int; for shmem_put32_nbi, head is empty and tail is 32.
 * Parameters have no names for a program's macros to collide with. The comments give them. */
#ifndef RAILSHMEM_FAMILIES_H
#define RAILSHMEM_FAMILIES_H

#include <railshmem/constants.h>
#include <railshmem/types.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

/* Adapt a family to a table of types or of sizes. */
#define RAILSHMEM_TYPED(name, T, FAMILY, F, prefix) FAMILY(F, prefix, _##name, , T)
#define RAILSHMEM_SIZED(bits, FAMILY, F, prefix) FAMILY(F, prefix, , bits, void)

/* (dest, source, nelems, [sig_addr, signal, sig_op,] pe) */
#define RAILSHMEM_CONTIGUOUS(F, prefix, head, tail, T) \
    F(prefix, head, _put##tail, void, T*, const T*, size_t, int) \
    F(prefix, head, _get##tail, void, T*, const T*, size_t, int) \
    F(prefix, head, _put##tail##_nbi, void, T*, const T*, size_t, int) \
    F(prefix, head, _get##tail##_nbi, void, T*, const T*, size_t, int) \
    F(prefix, head, _put##tail##_signal, void, T*, const T*, size_t, uint64_t*, uint64_t, int, int) \
    F(prefix, head, _put##tail##_signal_nbi, void, T*, const T*, size_t, uint64_t*, uint64_t, int, int)

/* (dest, value, pe) and (source, pe) */
#define RAILSHMEM_ELEMENT(F, prefix, head, tail, T) \
    F(prefix, head, _p, void, T*, T, int) \
    F(prefix, head, _g, T, const T*, int)

/* (dest, source, dest stride, source stride, nelems, pe) */
#define RAILSHMEM_STRIDED(F, prefix, head, tail, T) \
    F(prefix, head, _iput##tail, void, T*, const T*, ptrdiff_t, ptrdiff_t, size_t, int) \
    F(prefix, head, _iget##tail, void, T*, const T*, ptrdiff_t, ptrdiff_t, size_t, int)

/* (dest, source, dest stride, source stride, block size, nblocks, pe) */
#define RAILSHMEM_BLOCK_STRIDED(F, prefix, head, tail, T) \
    F(prefix, head, _ibput##tail, void, T*, const T*, ptrdiff_t, ptrdiff_t, size_t, size_t, int) \
    F(prefix, head, _ibget##tail, void, T*, const T*, ptrdiff_t, ptrdiff_t, size_t, size_t, int)

/* Atomics: ([fetch,] dest, [cond,] [value,] pe). The _nbi forms store their result in fetch. */
#define RAILSHMEM_FETCHING(F, prefix, head, operation, T, ...) \
    F(prefix, head, operation, T, __VA_ARGS__) \
    F(prefix, head, operation##_nbi, void, T*, __VA_ARGS__)
#define RAILSHMEM_ATOMIC_ACCESS(F, prefix, head, tail, T) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_fetch, T, const T*, int) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_swap, T, T*, T, int) \
    F(prefix, head, _atomic_set, void, T*, T, int)
#define RAILSHMEM_ATOMIC_ARITHMETIC(F, prefix, head, tail, T) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_compare_swap, T, T*, T, T, int) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_fetch_inc, T, T*, int) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_fetch_add, T, T*, T, int) \
    F(prefix, head, _atomic_inc, void, T*, int) \
    F(prefix, head, _atomic_add, void, T*, T, int)
#define RAILSHMEM_ATOMIC_BITWISE(F, prefix, head, tail, T) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_fetch_and, T, T*, T, int) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_fetch_or, T, T*, T, int) \
    RAILSHMEM_FETCHING(F, prefix, head, _atomic_fetch_xor, T, T*, T, int) \
    F(prefix, head, _atomic_and, void, T*, T, int) \
    F(prefix, head, _atomic_or, void, T*, T, int) \
    F(prefix, head, _atomic_xor, void, T*, T, int)

/* (ivar, cmp, cmp_value) and (ivars, nelems, [indices,] status, cmp, cmp_value or cmp_values) */
#define RAILSHMEM_WATCHING(F, prefix, head, operation, Result, T) \
    F(prefix, head, operation, Result, T*, int, T) \
    F(prefix, head, operation##_all, Result, T*, size_t, const int*, int, T) \
    F(prefix, head, operation##_any, size_t, T*, size_t, const int*, int, T) \
    F(prefix, head, operation##_some, size_t, T*, size_t, size_t*, const int*, int, T) \
    F(prefix, head, operation##_all_vector, Result, T*, size_t, const int*, int, const T*) \
    F(prefix, head, operation##_any_vector, size_t, T*, size_t, const int*, int, const T*) \
    F(prefix, head, operation##_some_vector, size_t, T*, size_t, size_t*, const int*, int, const T*)
#define RAILSHMEM_WAIT_AND_TEST(F, prefix, head, tail, T) \
    RAILSHMEM_WATCHING(F, prefix, head, _wait_until, void, T) \
    RAILSHMEM_WATCHING(F, prefix, head, _test, int, T)

/* Team collectives: (team, dest, source, [dest stride, source stride,] nelems [, PE_root]) */
#define RAILSHMEM_COLLECTIVE(F, prefix, head, operation, T) \
    F(prefix, head, operation, int, shmem_team_t, T*, const T*, size_t)
#define RAILSHMEM_DATA_MOVEMENT(F, prefix, head, tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _collect##tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _fcollect##tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _alltoall##tail, T) \
    F(prefix, head, _alltoalls##tail, int, shmem_team_t, T*, const T*, ptrdiff_t, ptrdiff_t, size_t) \
    F(prefix, head, _broadcast##tail, int, shmem_team_t, T*, const T*, size_t, int)
#define RAILSHMEM_REDUCE_BITWISE(F, prefix, head, tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _and_reduce, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _or_reduce, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _xor_reduce, T)
#define RAILSHMEM_REDUCE_ORDERED(F, prefix, head, tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _max_reduce, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _min_reduce, T)
#define RAILSHMEM_REDUCE_ARITHMETIC(F, prefix, head, tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _sum_reduce, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _prod_reduce, T)
#define RAILSHMEM_SCAN(F, prefix, head, tail, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _sum_inscan, T) \
    RAILSHMEM_COLLECTIVE(F, prefix, head, _sum_exscan, T)

/* Deprecated names of atomics. The standard has them for fewer types. */
#define RAILSHMEM_OLD_ATOMIC_ACCESS(F, prefix, head, tail, T) \
    F(prefix, head, _fetch, T, const T*, int) \
    F(prefix, head, _swap, T, T*, T, int) \
    F(prefix, head, _set, void, T*, T, int)
#define RAILSHMEM_OLD_ATOMIC_ARITHMETIC(F, prefix, head, tail, T) \
    F(prefix, head, _cswap, T, T*, T, T, int) \
    F(prefix, head, _finc, T, T*, int) \
    F(prefix, head, _fadd, T, T*, T, int) \
    F(prefix, head, _inc, void, T*, int) \
    F(prefix, head, _add, void, T*, T, int)

/* Deprecated: (ivar, value) waits until they differ. */
#define RAILSHMEM_OLD_WAIT(F, prefix, head, tail, T) \
    F(prefix, head, _wait, void, T*, T)

/* Deprecated: (dest, source, [two strides,] nelems, [PE_root,] PE_start, logPE_stride, PE_size, pSync) */
#define RAILSHMEM_ACTIVE_SET_DATA_MOVEMENT(F, prefix, head, tail, T) \
    F(prefix, head, _collect##tail, void, T*, const T*, size_t, int, int, int, long*) \
    F(prefix, head, _fcollect##tail, void, T*, const T*, size_t, int, int, int, long*) \
    F(prefix, head, _alltoall##tail, void, T*, const T*, size_t, int, int, int, long*) \
    F(prefix, head, _alltoalls##tail, void, T*, const T*, ptrdiff_t, ptrdiff_t, size_t, int, int, int, long*) \
    F(prefix, head, _broadcast##tail, void, T*, const T*, size_t, int, int, int, int, long*)

/* Deprecated: (dest, source, nreduce, PE_start, logPE_stride, PE_size, pWrk, pSync) */
#define RAILSHMEM_TO_ALL(F, prefix, head, operation, T) \
    F(prefix, head, operation, void, T*, const T*, int, int, int, int, T*, long*)
#define RAILSHMEM_TO_ALL_BITWISE(F, prefix, head, tail, T) \
    RAILSHMEM_TO_ALL(F, prefix, head, _and_to_all, T) \
    RAILSHMEM_TO_ALL(F, prefix, head, _or_to_all, T) \
    RAILSHMEM_TO_ALL(F, prefix, head, _xor_to_all, T)
#define RAILSHMEM_TO_ALL_ORDERED(F, prefix, head, tail, T) \
    RAILSHMEM_TO_ALL(F, prefix, head, _max_to_all, T) \
    RAILSHMEM_TO_ALL(F, prefix, head, _min_to_all, T)
#define RAILSHMEM_TO_ALL_ARITHMETIC(F, prefix, head, tail, T) \
    RAILSHMEM_TO_ALL(F, prefix, head, _sum_to_all, T) \
    RAILSHMEM_TO_ALL(F, prefix, head, _prod_to_all, T)

/* The families that have generic names, each with its table. `tables` is RAILSHMEM or RAILSHMEM_DISTINCT.
 * Those given to WITH_CONTEXT also have a shmem_ctx_ form, which takes the context first. */
#define RAILSHMEM_GENERIC_FAMILIES(tables, F, WITH_CONTEXT, prefix) \
    tables##_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_CONTIGUOUS, WITH_CONTEXT, prefix) \
    tables##_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ELEMENT, WITH_CONTEXT, prefix) \
    tables##_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_STRIDED, WITH_CONTEXT, prefix) \
    tables##_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_BLOCK_STRIDED, WITH_CONTEXT, prefix) \
    tables##_EXTENDED_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ATOMIC_ACCESS, WITH_CONTEXT, prefix) \
    tables##_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ATOMIC_ARITHMETIC, WITH_CONTEXT, prefix) \
    tables##_BITWISE_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ATOMIC_BITWISE, WITH_CONTEXT, prefix) \
    tables##_WAIT_TYPES(RAILSHMEM_TYPED, RAILSHMEM_WAIT_AND_TEST, F, prefix) \
    tables##_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_DATA_MOVEMENT, F, prefix) \
    tables##_BITWISE_REDUCE_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_BITWISE, F, prefix) \
    tables##_RMA_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_ORDERED, F, prefix) \
    tables##_ARITHMETIC_TYPES(RAILSHMEM_TYPED, RAILSHMEM_REDUCE_ARITHMETIC, F, prefix) \
    tables##_ARITHMETIC_TYPES(RAILSHMEM_TYPED, RAILSHMEM_SCAN, F, prefix) \
    tables##_EXTENDED_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_OLD_ATOMIC_ACCESS, F, prefix) \
    tables##_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_OLD_ATOMIC_ARITHMETIC, F, prefix)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
