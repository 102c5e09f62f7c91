/* Threads for the cases that need several. */
#include <pthread.h>

#include "faults.h"

static pthread_t threads[16], command_thread;
static int numbers[COUNT(threads)], thread_count;
static void (*thread_work)(int thread);
static uint64_t steps;
static bool is_over;

static void* run_thread(void* number) {
    thread_work(*(int*)number);
    return NULL;
}

void start_threads(int size, void (*work)(int thread)) {
    REQUIRE(thread_count == 0 && size <= (int)COUNT(threads), "too many threads");
    thread_count = size;
    thread_work = work;
    for (int i = 0; i < size; i++) {
        numbers[i] = i;
        REQUIRE(pthread_create(&threads[i], NULL, run_thread, &numbers[i]) == 0, "cannot start a thread");
    }
}

void join_threads(void) {
    while (thread_count > 0) pthread_join(threads[--thread_count], NULL);
}

void announce_end(void) { __atomic_store_n(&is_over, true, __ATOMIC_RELEASE); }
bool has_ended(void) { return __atomic_load_n(&is_over, __ATOMIC_ACQUIRE); }

static void* run_command(void* command) {
    run("%s", (const char*)command);
    announce_end();
    return NULL;
}

void start_command(int index) {
    __atomic_store_n(&is_over, false, __ATOMIC_RELEASE);
    REQUIRE(pthread_create(&command_thread, NULL, run_command, (void*)argument(index)) == 0, "cannot start a thread");
}

void join_command(void) { pthread_join(command_thread, NULL); }

void report_step(void) { __atomic_fetch_add(&steps, 1, __ATOMIC_RELAXED); }

void await_standstill(void) {
    uint64_t before;
    do {
        before = __atomic_load_n(&steps, __ATOMIC_RELAXED);
        nap(0.1);
    } while (__atomic_load_n(&steps, __ATOMIC_RELAXED) != before);
}
