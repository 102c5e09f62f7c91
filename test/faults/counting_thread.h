/* A thread that counts in static variables, spread over many pages, as other libraries' threads do while we start. */
#ifndef COUNTING_THREAD_H
#define COUNTING_THREAD_H

#include <pthread.h>
#include <stdbool.h>

enum { counter_count = 512 };
static volatile long counters[counter_count][512];
static long rounds_counted, is_counting_over;
static pthread_t counting_thread;

static void* count_on(void* unused) {
    while (!__atomic_load_n(&is_counting_over, __ATOMIC_ACQUIRE)) {
        for (int i = 0; i < counter_count; i++) counters[i][0]++;
        __atomic_fetch_add(&rounds_counted, 1, __ATOMIC_RELEASE);
    }
    return unused;
}

static void start_counting(void) {
    pthread_create(&counting_thread, NULL, count_on, NULL);
    while (__atomic_load_n(&rounds_counted, __ATOMIC_ACQUIRE) == 0) continue;
}

/* Returns whether no count was lost. */
static bool stop_counting(void) {
    __atomic_store_n(&is_counting_over, 1, __ATOMIC_RELEASE);
    pthread_join(counting_thread, NULL);
    for (int i = 0; i < counter_count; i++)
        if (counters[i][0] != rounds_counted) return false;
    return true;
}

#endif
