// SHMEM_THREAD_MULTIPLE. Threads share nothing except through the library, so any race is the library's.
#include <pthread.h>

#include "suite.h"

enum { THREADS = 4 };

typedef struct {
    void (*work)(int thread);
    int thread;
} Task;

static void* run_task(void* argument) {
    const Task* task = argument;
    describe("thread %d", task->thread);
    task->work(task->thread);
    return NULL;
}

static void in_threads(void (*work)(int thread)) {
    pthread_t threads[THREADS];
    Task tasks[THREADS];
    for (int i = 0; i < THREADS; ++i) {
        tasks[i] = (Task){work, i};
        CHECK(pthread_create(&threads[i], NULL, run_task, &tasks[i]) == 0);
    }
    for (int i = 0; i < THREADS; ++i) CHECK(pthread_join(threads[i], NULL) == 0);
}

enum { SLOT_BYTES = 300000 };
static long total, leftovers[THREADS];
static shmem_ctx_t shared_context;

static int rounds(void) { return quick ? 12 : 80; }

// What one round of one thread on every PE adds to each PE's total.
static long per_round(void) { return 2 * pes + 1; }

// Each thread moves between the default context, one that all share, and a private one that it makes meanwhile.
static void send_traffic(int thread) {
    static const size_t sizes[] = {8, 3000, 40, SLOT_BYTES};
    char* slot = arena(false, (size_t)THREADS * SLOT_BYTES) + (size_t)thread * SLOT_BYTES;
    char* buffer = private_memory(SLOT_BYTES);
    long least = 0;
    for (int round = 0; round < rounds(); ++round) {
        shmem_ctx_t own = context_of(SHMEM_TEAM_WORLD, SHMEM_CTX_PRIVATE);
        shmem_ctx_t context = round % 3 == 0 ? SHMEM_CTX_DEFAULT : round % 3 == 1 ? shared_context : own;
        const size_t bytes = sizes[(round + thread) % LENGTH(sizes)];
        const uint64_t key = (uint64_t)round * THREADS + thread;
        fill(buffer, bytes, key, 0);
        shmem_ctx_putmem_nbi(context, slot, buffer, bytes, next_pe);
        for (int pe = 0; pe < pes; ++pe) shmem_ctx_long_atomic_add(context, &total, 2, pe);
        // The total only grows: it holds this thread's earlier rounds, and lacks at least this increment.
        const long fetched = shmem_ctx_long_atomic_fetch_inc(context, &total, next_pe);
        CHECK(fetched >= least && fetched >= 3L * round && fetched < (long)THREADS * rounds() * per_round());
        least = fetched + 1;
        shmem_ctx_quiet(context);
        memset(buffer, 0, bytes);
        shmem_ctx_getmem(context, buffer, slot, bytes, next_pe);
        CHECK(is_filled(buffer, bytes, key, 0));
        shmem_ctx_destroy(own);
    }
    // The main thread's barrier has to complete this, after this thread is gone.
    shmem_long_p(&leftovers[thread], thread + 1, next_pe);
    free(buffer);
}

void test_thread_traffic(void) {
    int level = -1;
    shmem_query_thread(&level);
    CHECK(level == SHMEM_THREAD_MULTIPLE);
    shared_context = context_of(SHMEM_TEAM_WORLD, 0);
    in_threads(send_traffic);
    shmem_barrier_all();
    CHECK(total == (long)THREADS * rounds() * per_round());
    for (int thread = 0; thread < THREADS; ++thread) CHECK(leftovers[thread] == thread + 1);
    shmem_ctx_destroy(shared_context);
}

static long lock;
static int blocking, released;
static uint64_t signal_word;

// PE 0 holds the lock and stays away from the barrier. Three threads of each PE block until the fourth has done its
// work, which it starts when they are about to.
static void block_or_work(int thread) {
    if (thread != 0) shmem_int_atomic_inc(&blocking, me);
    if (thread == 1) CHECK(shmem_signal_wait_until(&signal_word, SHMEM_CMP_NE, 0) == 1);
    if (thread == 2) {
        if (me == 0) shmem_int_wait_until(&released, SHMEM_CMP_EQ, pes);
        shmem_barrier_all();
    }
    if (thread == 3) {
        me == 0 ? shmem_int_wait_until(&released, SHMEM_CMP_EQ, pes) : shmem_set_lock(&lock);
        shmem_clear_lock(&lock);
    }
    if (thread != 0) return;
    static long steps;
    shmem_int_wait_until(&blocking, SHMEM_CMP_EQ, THREADS - 1);
    for (long step = 0; step < rounds(); ++step) {
        shmem_ctx_t context = context_of(SHMEM_TEAM_WORLD, 0);
        shmem_long_atomic_inc(&steps, next_pe);
        shmem_quiet();
        CHECK(shmem_ctx_long_atomic_fetch(context, &steps, next_pe) == step + 1);
        shmem_ctx_destroy(context);
    }
    shmem_signal_set(&signal_word, 1, next_pe);
    shmem_int_atomic_inc(&released, 0);
}

void test_thread_blocking(void) {
    if (me == 0) shmem_set_lock(&lock);
    shmem_barrier_all();
    in_threads(block_or_work);
}

static shmem_team_t teams[THREADS];

// Each thread reduces on a team of its own, and on children that it makes while the others make theirs.
static void reduce_on_own_team(int thread) {
    enum { MOST = 20000 };
    long* values = (long*)arena(false, sizeof(long) * THREADS * MOST) + (size_t)thread * MOST;
    for (int round = 0; round < rounds() / 3; ++round) {
        const size_t count = (round + thread) % 4 ? 3 : MOST;
        shmem_team_t child = SHMEM_TEAM_INVALID;
        CHECK(shmem_team_split_strided(teams[thread], pes - 1, -1, pes, NULL, 0, &child) == 0);
        for (size_t i = 0; i < count; ++i) values[i] = (long)i * (thread + 1) + round + me;
        CHECK(shmem_team_sync(child) == 0);
        CHECK(shmem_long_sum_reduce(round % 2 ? child : teams[thread], values, values, count) == 0);
        for (size_t i = 0; i < count; ++i)
            CHECK(values[i] == ((long)i * (thread + 1) + round) * pes + (long)pes * (pes - 1) / 2);
        shmem_team_destroy(child);
    }
}

void test_thread_teams(void) {
    teams[0] = SHMEM_TEAM_WORLD;
    for (int thread = 1; thread < THREADS; ++thread) teams[thread] = reversed_team();
    in_threads(reduce_on_own_team);
    for (int thread = 1; thread < THREADS; ++thread) shmem_team_destroy(teams[thread]);
}
