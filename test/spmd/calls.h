// One way to call any routine of any type in any of its forms, so that each check is written once for all types.
#pragma once

#include <shmemx.h>
#include <stdbool.h>

// clang-format off
typedef enum {
    PUT, PUT_NBI, PUT_SIGNAL, PUT_SIGNAL_NBI, GET, GET_NBI, IPUT, IGET, IBPUT, IBGET, PUT_ONE, GET_ONE,

    FETCH, SWAP, SET, FETCH_NBI, SWAP_NBI,
    COMPARE_SWAP, FETCH_INC, FETCH_ADD, INC, ADD, COMPARE_SWAP_NBI, FETCH_INC_NBI, FETCH_ADD_NBI,
    FETCH_AND, FETCH_OR, FETCH_XOR, AND, OR, XOR, FETCH_AND_NBI, FETCH_OR_NBI, FETCH_XOR_NBI,

    WAIT, WAIT_ALL, WAIT_ANY, WAIT_SOME, WAIT_ALL_VECTOR, WAIT_ANY_VECTOR, WAIT_SOME_VECTOR,
    TEST, TEST_ALL, TEST_ANY, TEST_SOME, TEST_ALL_VECTOR, TEST_ANY_VECTOR, TEST_SOME_VECTOR,

    BROADCAST, COLLECT, FCOLLECT, ALLTOALL, ALLTOALLS,
    REDUCE_AND, REDUCE_OR, REDUCE_XOR, REDUCE_MAX, REDUCE_MIN, REDUCE_SUM, REDUCE_PROD, INSCAN, EXSCAN
} Operation;
// clang-format on

typedef struct {
    Operation operation;
    bool generic;         // by the name without a type
    shmem_ctx_t context;  // SHMEM_CTX_INVALID for the form that takes none
    void* dest;
    const void* source;  // also the operand of an atomic, and what a wait compares with
    size_t count;
    size_t block;
    ptrdiff_t dest_stride, source_stride;
    int pe;  // also the root

    uint64_t* signal;
    uint64_t signal_value;
    int signal_operation;

    void* fetched;
    const void* condition;

    int comparison;
    const int* status;
    size_t* indices;

    shmem_team_t team;
    int start, log_stride, size;
    void* work;
    long* sync;
} Call;

typedef struct {
    const char* name;
    size_t size;
    bool is_signed, is_floating;
    size_t (*invoke)(const Call* call);  // gives what the routine returns, unless that is a fetched value
} Type;

typedef enum { TRANSFERS, ATOMICS, WAITS, COLLECTIVES, ACTIVE_SETS } Chapter;

typedef struct {
    const char* name;
    Chapter chapter;
    Operation first, last;
    bool has_generic, has_context;
    const Type* types;  // ends with a null name
} Family;

// The same table twice: with generic names as C11 macros, and as C++ overloads. Each ends with a null name.
#ifdef __cplusplus
extern "C" {
#endif
extern const Family c_families[], cxx_families[];
#ifdef __cplusplus
}
#endif

// One type of one family, in one of the forms that it has.
typedef struct {
    const Family* family;
    const Type* type;
    const char* form;
    bool generic, with_context;
    unsigned number;  // counts the variants of a chapter, for varying other things with it
} Variant;

// With --quick, each type gets one of its forms.
void for_each_variant(Chapter chapter, void (*check)(const Variant* variant));
Variant plain_variant(const char* family_name, const char* type_name);
size_t invoke(const Variant* variant, const Call* call);

// Integers of any width. Loading extends the sign.
void store_integer(const Type* type, void* where, uint64_t value);
uint64_t load_integer(const Type* type, const void* where);
uint64_t narrowed(const Type* type, uint64_t value);
bool is_less(const Type* type, uint64_t left, uint64_t right);
