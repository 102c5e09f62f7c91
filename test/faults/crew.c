/* Threads for the cases that need several. */
#include <pthread.h>

#include "faults.h"

static pthread_t threads[16];
static int numbers[COUNT(threads)], crew_size;
static void (*crew_work)(int thread);
static uint64_t steps;
static bool is_over;

static void* run_member(void* number) {
    crew_work(*(int*)number);
    return NULL;
}

void start_crew(int size, void (*work)(int thread)) {
    REQUIRE(crew_size == 0 && size <= (int)COUNT(threads), "too many threads");
    crew_size = size;
    crew_work = work;
    for (int i = 0; i < size; i++) {
        numbers[i] = i;
        REQUIRE(pthread_create(&threads[i], NULL, run_member, &numbers[i]) == 0, "cannot start a thread");
    }
}

void join_crew(void) {
    while (crew_size > 0) pthread_join(threads[--crew_size], NULL);
}

void announce_end(void) { __atomic_store_n(&is_over, true, __ATOMIC_RELEASE); }
bool has_ended(void) { return __atomic_load_n(&is_over, __ATOMIC_ACQUIRE); }

void run_command(int thread) {
    run("%s", argument(thread));
    announce_end();
}

void report_step(void) { __atomic_fetch_add(&steps, 1, __ATOMIC_RELAXED); }

void await_standstill(void) {
    uint64_t before;
    do {
        before = __atomic_load_n(&steps, __ATOMIC_RELAXED);
        nap(0.1);
    } while (__atomic_load_n(&steps, __ATOMIC_RELAXED) != before);
}
