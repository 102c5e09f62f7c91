// The table that calls.h describes. The includer names it in FAMILIES; its language decides what generic names are.
#if !defined(__clang__)
#pragma GCC optimize("O0")  // optimizing thousands of calls would take most of the suite's build time
#endif

#include <stdlib.h>

#include "calls.h"

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-branch-clone): T is a type, and overloads may share a routine.

#define NAMED(name, routine, ...) \
    (call->generic ? shmem_##routine(__VA_ARGS__) : shmem_##name##_##routine(__VA_ARGS__))
#define ON_CONTEXT(name, routine, ...) \
    (call->context == SHMEM_CTX_INVALID ? NAMED(name, routine, __VA_ARGS__, call->pe) \
     : call->generic ? shmem_##routine(call->context, __VA_ARGS__, call->pe) \
     : shmem_ctx_##name##_##routine(call->context, __VA_ARGS__, call->pe))
#define UNTYPED(name, routine, ...) \
    (call->context == SHMEM_CTX_INVALID ? shmem_##routine(__VA_ARGS__, call->pe) \
     : shmem_ctx_##routine(call->context, __VA_ARGS__, call->pe))
#define ON_TEAM(name, routine, ...) return (size_t)NAMED(name, routine, call->team, dest, source, __VA_ARGS__)
#define UNTYPED_ON_TEAM(name, routine, ...) return (size_t)shmem_##routine##mem(call->team, dest, source, __VA_ARGS__)
#define ON_SET(bits, routine, ...) shmem_##routine##bits(dest, source, __VA_ARGS__, ACTIVE_SET, call->sync)
#define TO_ALL(name, routine) \
    shmem_##name##_##routine##to_all(dest, source, (int)call->count, ACTIVE_SET, work, call->sync)

#define ACTIVE_SET call->start, call->log_stride, call->size
#define SIGNAL call->signal, call->signal_value, call->signal_operation
#define STRIDES call->dest_stride, call->source_stride
#define CASE(operation, statement) case operation: statement; break;

#define CONTIGUOUS(HOW, name, tail) \
    CASE(PUT, HOW(name, put##tail, dest, source, call->count)) \
    CASE(GET, HOW(name, get##tail, dest, source, call->count)) \
    CASE(PUT_NBI, HOW(name, put##tail##_nbi, dest, source, call->count)) \
    CASE(GET_NBI, HOW(name, get##tail##_nbi, dest, source, call->count)) \
    CASE(PUT_SIGNAL, HOW(name, put##tail##_signal, dest, source, call->count, SIGNAL)) \
    CASE(PUT_SIGNAL_NBI, HOW(name, put##tail##_signal_nbi, dest, source, call->count, SIGNAL))
#define STRIDED(HOW, name, tail) \
    CASE(IPUT, HOW(name, iput##tail, dest, source, STRIDES, call->count)) \
    CASE(IGET, HOW(name, iget##tail, dest, source, STRIDES, call->count)) \
    CASE(IBPUT, HOW(name, ibput##tail, dest, source, STRIDES, call->block, call->count)) \
    CASE(IBGET, HOW(name, ibget##tail, dest, source, STRIDES, call->block, call->count))
#define byte_transfers(name) CONTIGUOUS(UNTYPED, name, mem)
#define sized_transfers(bits) CONTIGUOUS(UNTYPED, bits, bits) STRIDED(UNTYPED, bits, bits)
#define transfers(name) CONTIGUOUS(ON_CONTEXT, name, ) STRIDED(ON_CONTEXT, name, ) \
    CASE(PUT_ONE, ON_CONTEXT(name, p, dest, *source)) \
    CASE(GET_ONE, *dest = ON_CONTEXT(name, g, source))

#define FETCHING(operation, name, routine, ...) \
    CASE(operation, *fetched = ON_CONTEXT(name, atomic_##routine, __VA_ARGS__)) \
    CASE(operation##_NBI, ON_CONTEXT(name, atomic_##routine##_nbi, fetched, __VA_ARGS__))
#define UPDATING(operation, name, routine, ...) \
    FETCHING(FETCH_##operation, name, fetch##routine, __VA_ARGS__) \
    CASE(operation, ON_CONTEXT(name, atomic##routine, __VA_ARGS__))
#define atomic_access(name) \
    FETCHING(FETCH, name, fetch, (const Element*)dest) \
    FETCHING(SWAP, name, swap, dest, *source) \
    CASE(SET, ON_CONTEXT(name, atomic_set, dest, *source))
#define atomic_arithmetic(name) \
    FETCHING(COMPARE_SWAP, name, compare_swap, dest, *(const Element*)call->condition, *source) \
    UPDATING(INC, name, _inc, dest) \
    UPDATING(ADD, name, _add, dest, *source)
#define atomic_bitwise(name) \
    UPDATING(AND, name, _and, dest, *source) \
    UPDATING(OR, name, _or, dest, *source) \
    UPDATING(XOR, name, _xor, dest, *source)
#define old_atomic_access(name) \
    CASE(FETCH, *fetched = NAMED(name, fetch, (const Element*)dest, call->pe)) \
    CASE(SWAP, *fetched = NAMED(name, swap, dest, *source, call->pe)) \
    CASE(SET, NAMED(name, set, dest, *source, call->pe))
#define old_atomic_arithmetic(name) \
    CASE(COMPARE_SWAP, *fetched = NAMED(name, cswap, dest, *(const Element*)call->condition, *source, call->pe)) \
    CASE(FETCH_INC, *fetched = NAMED(name, finc, dest, call->pe)) \
    CASE(FETCH_ADD, *fetched = NAMED(name, fadd, dest, *source, call->pe)) \
    CASE(INC, NAMED(name, inc, dest, call->pe)) \
    CASE(ADD, NAMED(name, add, dest, *source, call->pe))

#define WATCHING_MANY(operation, RESULT, name, routine, vector, VECTOR, values) \
    CASE(operation##_ALL##VECTOR, \
         RESULT NAMED(name, routine##_all##vector, dest, call->count, call->status, call->comparison, values)) \
    CASE(operation##_ANY##VECTOR, \
         return NAMED(name, routine##_any##vector, dest, call->count, call->status, call->comparison, values)) \
    CASE(operation##_SOME##VECTOR, return NAMED(name, routine##_some##vector, dest, call->count, call->indices, \
                                                call->status, call->comparison, values))
#define WATCHING(operation, RESULT, name, routine) \
    CASE(operation, RESULT NAMED(name, routine, dest, call->comparison, *source)) \
    WATCHING_MANY(operation, RESULT, name, routine, , , *source) \
    WATCHING_MANY(operation, RESULT, name, routine, _vector, _VECTOR, source)
#define waits(name) WATCHING(WAIT, , name, wait_until) WATCHING(TEST, return (size_t), name, test)

#define MOVING(HOW, name) \
    CASE(BROADCAST, HOW(name, broadcast, call->count, call->pe)) \
    CASE(COLLECT, HOW(name, collect, call->count)) \
    CASE(FCOLLECT, HOW(name, fcollect, call->count)) \
    CASE(ALLTOALL, HOW(name, alltoall, call->count)) \
    CASE(ALLTOALLS, HOW(name, alltoalls, STRIDES, call->count))
#define movement(name) MOVING(ON_TEAM, name)
#define byte_movement(name) MOVING(UNTYPED_ON_TEAM, name)
#define set_movement(bits) MOVING(ON_SET, bits)

#define REDUCE(name, routine) ON_TEAM(name, routine##reduce, call->count)
#define BITWISE(HOW, name) \
    CASE(REDUCE_AND, HOW(name, and_)) CASE(REDUCE_OR, HOW(name, or_)) CASE(REDUCE_XOR, HOW(name, xor_))
#define ORDERED(HOW, name) CASE(REDUCE_MAX, HOW(name, max_)) CASE(REDUCE_MIN, HOW(name, min_))
#define ARITHMETIC(HOW, name) CASE(REDUCE_SUM, HOW(name, sum_)) CASE(REDUCE_PROD, HOW(name, prod_))
#define bitwise(name) BITWISE(REDUCE, name)
#define ordered(name) ORDERED(REDUCE, name)
#define arithmetic(name) ARITHMETIC(REDUCE, name) \
    CASE(INSCAN, ON_TEAM(name, sum_inscan, call->count)) \
    CASE(EXSCAN, ON_TEAM(name, sum_exscan, call->count))
#define set_bitwise(name) BITWISE(TO_ALL, name)
#define set_ordered(name) ORDERED(TO_ALL, name)
#define set_arithmetic(name) ARITHMETIC(TO_ALL, name)

#define DEFINE_INVOKE(name, T, family) \
    static size_t family##_##name(const Call* call) { \
        typedef T Element; \
        __attribute__((unused)) Element *dest = (Element*)call->dest, *fetched = (Element*)call->fetched, \
                                        *work = (Element*)call->work; \
        const Element* source = (const Element*)call->source; \
        switch (call->operation) { family(name) default: abort(); } \
        return 0; \
    }
// Generic names in C expand the same tables, which the preprocessor refuses inside a table. RESCAN comes after.
#define NOTHING()
#define RESCAN(...) __VA_ARGS__
#define DEFINE_TYPED(...) DEFINE_INVOKE NOTHING()(__VA_ARGS__)
#define DEFINE_SIZED(bits, family) DEFINE_TYPED(bits, void, family)
#define DEFINE_BYTES(name, family) DEFINE_TYPED(name, void, family)
#define LIST_TYPED(name, T, family) {#name, sizeof(T), (T)-1 == -1.0L, (T)0.5 == 0.5, family##_##name},
#define LIST_SIZED(bits, family) {#bits, (bits) / 8, false, false, family##_##bits},
#define LIST_BYTES(name, family) {#name, 1, false, false, family##_##name},
#define ONLY_MEM(X, family) X(mem, family)

// X(family, kind of table, table, chapter, first and last operation, has generic names, has forms with a context)
#define ALL_FAMILIES(X) \
    X(transfers, TYPED, RAILSHMEM_RMA_TYPES, TRANSFERS, PUT, GET_ONE, true, true) \
    X(sized_transfers, SIZED, RAILSHMEM_RMA_SIZES, TRANSFERS, PUT, IBGET, false, true) \
    X(byte_transfers, BYTES, ONLY_MEM, TRANSFERS, PUT, GET_NBI, false, true) \
    X(atomic_access, TYPED, RAILSHMEM_EXTENDED_AMO_TYPES, ATOMICS, FETCH, SWAP_NBI, true, true) \
    X(atomic_arithmetic, TYPED, RAILSHMEM_AMO_TYPES, ATOMICS, COMPARE_SWAP, FETCH_ADD_NBI, true, true) \
    X(atomic_bitwise, TYPED, RAILSHMEM_BITWISE_AMO_TYPES, ATOMICS, FETCH_AND, FETCH_XOR_NBI, true, true) \
    X(old_atomic_access, TYPED, RAILSHMEM_EXTENDED_AMO_TYPES, ATOMICS, FETCH, SET, true, false) \
    X(old_atomic_arithmetic, TYPED, RAILSHMEM_AMO_TYPES, ATOMICS, COMPARE_SWAP, ADD, true, false) \
    X(waits, TYPED, RAILSHMEM_WAIT_TYPES, WAITS, WAIT, TEST_SOME_VECTOR, true, false) \
    X(movement, TYPED, RAILSHMEM_RMA_TYPES, COLLECTIVES, BROADCAST, ALLTOALLS, true, false) \
    X(byte_movement, BYTES, ONLY_MEM, COLLECTIVES, BROADCAST, ALLTOALLS, false, false) \
    X(bitwise, TYPED, RAILSHMEM_BITWISE_REDUCE_TYPES, COLLECTIVES, REDUCE_AND, REDUCE_XOR, true, false) \
    X(ordered, TYPED, RAILSHMEM_RMA_TYPES, COLLECTIVES, REDUCE_MAX, REDUCE_MIN, true, false) \
    X(arithmetic, TYPED, RAILSHMEM_ARITHMETIC_TYPES, COLLECTIVES, REDUCE_SUM, EXSCAN, true, false) \
    X(set_movement, SIZED, RAILSHMEM_ACTIVE_SET_SIZES, ACTIVE_SETS, BROADCAST, ALLTOALLS, false, false) \
    X(set_bitwise, TYPED, RAILSHMEM_ACTIVE_SET_INTEGER_TYPES, ACTIVE_SETS, REDUCE_AND, REDUCE_XOR, false, false) \
    X(set_ordered, TYPED, RAILSHMEM_ACTIVE_SET_ORDERED_TYPES, ACTIVE_SETS, REDUCE_MAX, REDUCE_MIN, false, false) \
    X(set_arithmetic, TYPED, RAILSHMEM_ACTIVE_SET_ARITHMETIC_TYPES, ACTIVE_SETS, REDUCE_SUM, REDUCE_PROD, false, false)

#define DEFINE_FAMILY(family, kind, TABLE, ...) \
    TABLE(DEFINE_##kind, family) \
    static const Type family##_types[] = {TABLE(LIST_##kind, family) {NULL, 0, false, false, NULL}};
#define LIST_FAMILY(family, kind, TABLE, ...) {#family, __VA_ARGS__, family##_types},

RESCAN(ALL_FAMILIES(DEFINE_FAMILY))
// NOLINTNEXTLINE(misc-definitions-in-headers): each file that includes this gives it another name
const Family FAMILIES[] = {ALL_FAMILIES(LIST_FAMILY) {NULL, TRANSFERS, PUT, PUT, false, false, NULL}};

// NOLINTEND(bugprone-macro-parentheses,bugprone-branch-clone)
// clang-format on
