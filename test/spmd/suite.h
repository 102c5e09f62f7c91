// What the groups of the suite share. Every PE runs every group, and makes the same random choices.
#pragma once

#include <shmemx.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

// A failure ends the job with the check, the case that describe() last named in this thread, and the seed.
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void fail(const char* file, int line, const char* condition);
__attribute__((format(printf, 1, 2))) void describe(const char* format, ...);

extern int me, pes, next_pe, previous_pe;
extern bool quick, small_heap;
extern unsigned long seed;

// Each group starts the sequence anew, so that it fails alone as it failed among the others.
void restart_random(void);
uint64_t random_bits(void);
size_t random_below(size_t limit);
uint64_t mixed(uint64_t value);

// Bytes that any PE can predict: those of the stream `key`, from `offset` on.
void fill(void* buffer, size_t bytes, uint64_t key, size_t offset);
bool is_filled(const void* buffer, size_t bytes, uint64_t key, size_t offset);

// Zeroed memory, or a failure.
void* private_memory(size_t bytes);
void* heap_memory(size_t bytes);

// Symmetric memory of either kind, with any contents. Requests that the static block cannot hold get the heap's.
enum { HEAP_ARENA_BYTES = 48 << 20, STATIC_ARENA_BYTES = 1 << 20 };
char* arena(bool wants_static, size_t bytes);
void open_arena(void);
void close_arena(void);

// Sizes in bytes on both sides of each change of algorithm, ending with 0.
const size_t* boundary_sizes(void);

// All PEs in reverse order, so that a routine that takes a team's PE numbers for the world's goes wrong.
shmem_team_t reversed_team(void);
shmem_ctx_t context_of(shmem_team_t team, long options);
int number_in(shmem_ctx_t context, int world_pe);

// Ends the library's session, if there is one, and starts another.
void restart_library(int thread_level);

// clang-format off
#define SINGLE_THREADED_GROUPS(X) \
    X(queries) X(pointers) X(heap_rules) X(heap_model) X(transfer_types) X(transfer_sizes) X(strides) \
    X(atomic_types) X(contention) X(signals) X(wait_types) X(wake_ups) X(fairness) X(ordering) X(progress) \
    X(contexts) X(sessions) X(counters) X(locks) X(team_rules) X(team_model) X(many_teams) X(barriers) \
    X(collective_types) X(collective_sizes) X(collective_model) X(back_to_back) X(same_bits) X(long_sum) X(requests) \
    X(user_reduce) X(exchange) X(extremes) X(half_sums) X(compound_atomics) X(reduce_scatter) X(mailboxes) X(cxx_layer) X(nested_init)
// clang-format on
#define THREADED_GROUPS(X) X(thread_traffic) X(thread_blocking) X(thread_teams) X(thread_mailboxes)

#define DECLARE_GROUP(name) void test_##name(void);
SINGLE_THREADED_GROUPS(DECLARE_GROUP)
THREADED_GROUPS(DECLARE_GROUP)
