/* Small operations share messages, by the count of shmemx_query_rails. */
#include <semaphore.h>

#include "faults.h"

enum { ATTEMPTS = 41 };

static long messages_sent(void) {
    shmemx_rail_t rails[8];
    const int count = shmemx_query_rails(rails, COUNT(rails), sizeof *rails);
    REQUIRE(count > 0 && count <= (int)COUNT(rails), "needs from 1 to %zu rails", COUNT(rails));
    long messages = 0;
    for (int i = 0; i < count; i++) messages += (long)rails[i].operations;
    return messages;
}

/* A batch that is not full may leave once in each millisecond of issuing, and those are allowed for. A thread that
 * loses its core also finds its peers idle afterwards, so only most of the attempts must keep to the bound. */
static void require_few_messages(shmem_ctx_t context, void (*issue)(void), long bound) {
    int excessive = 0;
    long example = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        const long before = messages_sent();
        const double started = shmemx_wtime();
        issue();
        const long ticks = 1 + (long)(1e3 * (shmemx_wtime() - started));
        shmem_ctx_quiet(context);
        const long messages = messages_sent() - before - ticks;
        if (messages > bound) excessive++, example = messages;
    }
    REQUIRE(excessive <= ATTEMPTS / 2, "%d of %d attempts took more than %ld messages beyond the timer's; the last %ld",
            excessive, ATTEMPTS, bound, example);
}

enum { UPDATES = 2048, TABLE = 64 };
static uint64_t table[TABLE], finished;

/* A PE that waited in a barrier would send PE 0 messages meanwhile. */
static void finish(void) {
    for (int pe = 0; pe < pes && me == 0; pe++) shmem_signal_set(&finished, 1, pe);
    shmem_signal_wait_until(&finished, SHMEM_CMP_EQ, 1);
    shmem_barrier_all();
}

static void update_at_random(void) {
    static uint64_t random;
    for (int i = 0; i < UPDATES; i++) {
        const uint64_t bits = next_random(&random);
        shmem_uint64_atomic_inc(&table[bits % TABLE], 1 + (int)(bits / TABLE % (uint64_t)(pes - 1)));
    }
}

/* All PEs but PE 0 are on one other host. The first update of each may leave alone, and the rest fill two batches.
 * With a batch for each PE there would be two messages for each. */
CASE(shared_batches) {
    static uint64_t own_sum, sum;
    meet_everyone();
    check_in();
    if (me == 0) require_few_messages(SHMEM_CTX_DEFAULT, update_at_random, pes - 1 + 4);
    finish();
    for (int i = 0; i < TABLE; i++) own_sum += table[i];
    shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, &sum, &own_sum, 1);
    REQUIRE(sum == (uint64_t)ATTEMPTS * UPDATES, "updates were lost or repeated");
}

enum { STEPS = 32 };
static shmem_ctx_t filling;
static sem_t waiters_turn, fillers_turn;
static uint64_t ping, pong;

static void await_turn(sem_t* turn) {
    while (sem_wait(turn) != 0) continue;
}

/* A wait and a quiet each need one message to PE 2, so that they have something to block on. */
static void wait_between_updates(int thread) {
    (void)thread;
    shmem_ctx_t own = new_context(0);
    for (uint64_t step = 1; step <= (uint64_t)ATTEMPTS * STEPS; step++) {
        await_turn(&waiters_turn);
        if (argument_is(0, "test")) {
            REQUIRE(!shmem_uint64_test(&pong, SHMEM_CMP_NE, 0), "a word changed by itself");
        } else if (argument_is(0, "wait")) {
            shmem_signal_set(&ping, step, 2);
            shmem_signal_wait_until(&pong, SHMEM_CMP_EQ, step);
        } else {
            shmem_ctx_uint64_p(own, &ping, step, 2);
            shmem_ctx_quiet(own);
        }
        sem_post(&fillers_turn);
    }
    shmem_ctx_destroy(own);
}

/* The threads take turns, so that a wait falls between any two updates however they are scheduled. The session keeps
 * an update from leaving at once just because its target is idle. */
static void update_between_waits(void) {
    const shmem_ctx_session_config_t configuration = {0};
    shmem_ctx_session_start(filling, SHMEM_CTX_SESSION_BATCH, &configuration, 0);
    for (int step = 0; step < STEPS; step++) {
        shmem_ctx_uint64_atomic_inc(filling, table, 1);
        sem_post(&waiters_turn);
        await_turn(&fillers_turn);
    }
    shmem_ctx_session_stop(filling);
}

/* undisturbed_batches test|wait|quiet. One thread of PE 0 fills a batch for PE 1, while another makes that call. */
CASE(undisturbed_batches) {
    meet_everyone();
    check_in();
    if (me == 0) {
        filling = new_context(0);
        REQUIRE(sem_init(&waiters_turn, 0, 0) == 0 && sem_init(&fillers_turn, 0, 0) == 0, "cannot make semaphores");
        start_threads(1, wait_between_updates);
        require_few_messages(filling, update_between_waits, (argument_is(0, "test") ? 0 : STEPS) + STEPS / 4);
        join_threads();
        shmem_ctx_destroy(filling);
    }
    for (uint64_t step = 1; step <= (uint64_t)ATTEMPTS * STEPS && me == 2 && argument_is(0, "wait"); step++) {
        shmem_signal_wait_until(&ping, SHMEM_CMP_EQ, step);
        shmem_signal_set(&pong, step, 0);
    }
    finish();
    REQUIRE(me != 1 || table[0] == (uint64_t)ATTEMPTS * STEPS, "updates were lost or repeated");
}
