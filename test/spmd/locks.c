// Locks: exclusion, test_lock, and the order of arrival.
#include <unistd.h>

#include "suite.h"

static void check_exclusion(long* lock) {
    static long counter;
    const int rounds = quick ? 10 : 60;
    counter = 0;
    shmem_sync_all();
    for (int round = 0; round < rounds; ++round) {
        if (round % 2 || shmem_test_lock(lock) != 0) shmem_set_lock(lock);
        // No quiet: clearing the lock has to complete the put.
        shmem_long_p(&counter, shmem_long_g(&counter, pes - 1) + 1, pes - 1);
        shmem_clear_lock(lock);
    }
    shmem_sync_all();
    CHECK(me != pes - 1 || counter == (long)rounds * pes);
}

static void check_testing(long* lock) {
    for (int holder = 0; holder < pes; ++holder) {
        if (me == holder) CHECK(shmem_test_lock(lock) == 0);
        shmem_sync_all();
        if (me != holder) CHECK(shmem_test_lock(lock) == 1);
        shmem_sync_all();
        if (me == holder) shmem_clear_lock(lock);
        shmem_barrier_all();
    }
}

// The holder invites the others one by one, releases, and asks again at once. Each notes when it got the lock.
static bool serves_in_order(long* lock, unsigned pause) {
    static int invited, coming, served, in_order;
    const int holder = (int)random_below(pes);
    const int direction = random_below(2) ? 1 : pes - 1;
    int place = 1;
    while ((holder + place * direction) % pes != me) ++place;
    invited = coming = served = 0;
    if (me == holder) shmem_set_lock(lock);
    shmem_sync_all();
    if (me == holder) {
        for (int next = 1; next < pes; ++next) {
            shmem_int_atomic_set(&invited, 1, (holder + next * direction) % pes);
            shmem_int_wait_until(&coming, SHMEM_CMP_EQ, next);
            usleep(pause);
        }
        shmem_clear_lock(lock);
    } else {
        shmem_int_wait_until(&invited, SHMEM_CMP_EQ, 1);
        shmem_int_atomic_inc(&coming, holder);
    }
    shmem_set_lock(lock);
    in_order = shmem_int_atomic_fetch_inc(&served, holder) + 1 == place;
    shmem_clear_lock(lock);
    shmem_barrier_all();
    CHECK(shmem_int_min_reduce(SHMEM_TEAM_WORLD, &in_order, &in_order, 1) == 0);
    return in_order;
}

// No routine tells when a PE has joined the queue, so the pause for it grows until a slow machine has kept up.
// An unfair lock fails at any length, unless it is lucky several times in a row.
static void check_order_of_arrival(long* lock) {
    unsigned pause = 1000;
    for (int successes = 0; successes < (quick ? 2 : 5);) {
        const bool in_order = serves_in_order(lock, pause);
        successes = in_order ? successes + 1 : 0;
        if (!in_order) pause *= 3;
        CHECK(pause < 3000000);
    }
}

void test_locks(void) {
    static long static_lock;
    long* heap_lock = heap_memory(sizeof(long));
    check_exclusion(&static_lock);
    check_exclusion(heap_lock);
    check_testing(heap_lock);
    check_order_of_arrival(&static_lock);

    describe("two locks are independent");
    if (me == 0) shmem_set_lock(&static_lock);
    check_exclusion(heap_lock);
    if (me == 0) shmem_clear_lock(&static_lock);
    shmem_free(heap_lock);
}
