/* One program holds all the cases, which keeps the build short:  faults CASE [ARGUMENT...]  */
#ifndef FAULTS_H
#define FAULTS_H

#include <shmemx.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define WORD sizeof(uint64_t)
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A CASE runs between init and finalize. A BARE_CASE makes those calls itself, or leaves them out. */
#define CASE(name) REGISTERED(name, false)
#define BARE_CASE(name) REGISTERED(name, true)
#define REGISTERED(name, is_bare)                                                                               \
    static void case_##name(void);                                                                              \
    __attribute__((constructor)) static void register_##name(void) { offer_case(#name, case_##name, is_bare); } \
    static void case_##name(void)
void offer_case(const char* name, void (*run)(void), bool is_bare);

extern int me, pes;

/* shmem_init, which also sets `me` and `pes`. */
void start(void);

/* The arguments after the case's name count from 0. A missing one is empty. */
const char* argument(int index);
long number_argument(int index);
bool argument_is(int index, const char* text);

/* A failed check ends the job with a status that the runtime's own errors do not have. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail_check(__VA_ARGS__))
_Noreturn __attribute__((format(printf, 1, 2))) void fail_check(const char* format, ...);

/* Zeroed memory from the symmetric heap, and from malloc. */
uint64_t* symmetric(size_t bytes);
uint64_t* private_memory(size_t bytes);

/* Each stamp gives other words, so that old and misplaced data both show. */
static inline uint64_t stamped(uint64_t stamp, size_t index) { return (stamp + 1) * 0x9e3779b97f4a7c15U + index; }
void fill(uint64_t* words, size_t bytes, uint64_t stamp);
void verify(const uint64_t* words, size_t bytes, uint64_t stamp, const char* what);

uint64_t next_random(uint64_t* state);
void nap(double seconds);

/* Runs a shell command, which must succeed. */
__attribute__((format(printf, 1, 2))) void run(const char* format, ...);

/* A number from a file such as /proc/self/status, by the start of its line. */
long proc_number(const char* path, const char* key);
long entries_in(const char* path);

shmem_ctx_t new_context(long options);

/* Collective. Connects every pair of PEs on all rails, and lets them find each other's processes. */
void meet_everyone(void);
pid_t process_of(int pe);

/* Collective. PE 0 returns once all PEs have left the last barrier, so that stopping one of them holds up no other. */
void check_in(void);

/* `stop` sends SIGSTOP, and returns once the PE has stopped. The virtual hosts share their process numbers. */
void stop(int pe);
void await_stop(int pe);
void resume(int pe);

/* Starts threads, numbered from 0, and waits for their end. One set of them runs at a time. */
void start_threads(int size, void (*work)(int thread));
void join_threads(void);

/* One thread tells the others that it is time to stop. */
void announce_end(void);
bool has_ended(void);
/* Runs one of the case's arguments in a thread apart from those, which then announces the end. */
void start_command(int index);
void join_command(void);

/* The threads report their steps, so that `await_standstill` can return once all have blocked or ended. On a busy
 * machine that may return early, which must only make a test milder. */
void report_step(void);
void await_standstill(void);

#endif
