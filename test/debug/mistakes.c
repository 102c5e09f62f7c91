/* Mistakes that the library is to point at. The tests look up lines by the comments at their ends. */
#include <signal.h>

#include "../faults/faults.h"

static int last(void) { return pes - 1; }

/* forever wait|compute */
CASE(forever) {
    static long never;
    printf("process %d\n", getpid());
    fflush(stdout);
    signal(SIGPIPE, SIG_IGN);
    if (argument_is(0, "wait")) shmem_long_wait_until(&never, SHMEM_CMP_NE, 0);
    for (volatile unsigned spins = 0;;) spins++;
}

/* destroyed HOW. Other handles are made first, as many as the second argument says. */
CASE(destroyed) {
    static long word;
    shmem_team_t team, other;
    shmem_ctx_t context = new_context(0), of_team;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &team);
    shmem_team_create_ctx(team, 0, &of_team);
    shmem_ctx_destroy(context);
    shmem_team_destroy(team);
    for (long left = number_argument(1); left > 0; left--) {
        shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &other);
        shmem_ctx_t fresh = new_context(0);
        REQUIRE(other != team && fresh != context, "a handle was used again");
        shmem_ctx_destroy(fresh);
        shmem_team_destroy(other);
    }
    if (me != 0) return;
    if (argument_is(0, "shmem_ctx_long_p")) shmem_ctx_long_p(context, &word, 1, last());
    if (argument_is(0, "shmem_ctx_long_atomic_inc")) shmem_ctx_long_atomic_inc(of_team, &word, last());
    if (argument_is(0, "shmem_ctx_fence")) shmem_ctx_fence(context);
    if (argument_is(0, "shmem_ctx_quiet")) shmem_ctx_quiet(context);
    if (argument_is(0, "shmem_ctx_pe_quiet")) shmem_ctx_pe_quiet(context, NULL, 0);
    if (argument_is(0, "shmem_ctx_session_start")) shmem_ctx_session_start(context, 0, NULL, 0);
    if (argument_is(0, "shmem_ctx_get_team")) shmem_ctx_get_team(context, &other);
    if (argument_is(0, "shmem_ctx_destroy")) shmem_ctx_destroy(context);
    if (argument_is(0, "shmem_team_sync")) shmem_team_sync(team);
    if (argument_is(0, "shmem_team_my_pe")) shmem_team_my_pe(team);
    if (argument_is(0, "shmem_team_create_ctx")) shmem_team_create_ctx(team, 0, &context);
    if (argument_is(0, "shmem_team_destroy")) shmem_team_destroy(team);
}

/* outside HOW. The first block's size is a multiple of the allocator's unit, so the second could follow at once. */
CASE(outside) {
    static void* volatile lost;
    long local[32] = {0};
    long* first = shmem_malloc(128);         /* first */
    long* second = shmem_malloc(100);        /* second */
    long* freed = shmem_malloc(200);         /* freed */
    long* moved = shmem_malloc(300);         /* moved */
    shmem_free(freed);                       /* free */
    long* final = shmem_realloc(moved, 400); /* final */
    shmem_long_put(first, local, 16, last());
    shmem_long_iput(final + 49, local, -7, 1, 8, last());
    if (argument_is(0, "reduce")) shmem_long_sum_reduce(SHMEM_TEAM_WORLD, second, first, 13);
    if (me != 0) return;
    if (argument_is(0, "put")) shmem_long_put(first, local, 17, last()); /* put */
    if (argument_is(0, "p")) shmem_long_p(first + 16, 1, last());
    if (argument_is(0, "g")) shmem_long_g(second + 12, last());
    if (argument_is(0, "source")) shmem_long_put(final, second, 13, last());
    if (argument_is(0, "iget")) shmem_long_iget(local, first, 1, 4, 5, last());
    if (argument_is(0, "signal"))
        shmem_putmem_signal(first, local, 8, (uint64_t*)second + 13, 1, SHMEM_SIGNAL_SET, last());
    if (argument_is(0, "wait")) shmem_long_wait_until(first + 16, SHMEM_CMP_EQ, 0);
    if (argument_is(0, "far")) shmem_long_atomic_add(final + 100000, 1, last());
    if (argument_is(0, "freed")) shmem_long_put_nbi(freed + 1, local, 1, last());
    if (argument_is(0, "moved")) shmem_long_atomic_fetch(moved, last());
    if (argument_is(0, "store")) *(volatile long*)(first + 16) = 1;
    if (argument_is(0, "load")) local[0] = *(volatile long*)freed;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the leak is the point. */
    if (argument_is(0, "leak")) REQUIRE(!lost && (lost = malloc(1234)), "no memory"), lost = NULL;
}

/* timing HOW wrong|right. PE 0 sends to the last PE. A wrong program gets some rounds to show it. */
CASE(timing) {
    static long data, flag, echo, counter;
    const bool is_right = argument_is(1, "right");
    for (long round = 1; round <= 40; round++) {
        long value = round, seen = round;
        if (argument_is(0, "fence") || argument_is(0, "polled")) {
            if (me == 0) {
                shmem_long_p(&data, round, last());
                if (is_right) shmem_fence();
                round % 2 ? shmem_long_p(&flag, round, last()) : shmem_long_atomic_set(&flag, round, last());
            }
            long* awaited = me == 0 ? &echo : &flag;
            if (argument_is(0, "fence")) shmem_long_wait_until(awaited, SHMEM_CMP_EQ, round);
            while (__atomic_load_n(awaited, __ATOMIC_ACQUIRE) != round) nap(1e-5);
            if (me != 0) seen = __atomic_load_n(&data, __ATOMIC_RELAXED), shmem_long_p(&echo, round, 0);
            REQUIRE(seen == round, "old data");
            continue;
        }
        if (argument_is(0, "get") || argument_is(0, "fetch")) data = round, seen = 0;
        shmem_barrier_all();
        if (me == 0 && argument_is(0, "get")) shmem_long_get_nbi(&seen, &data, 1, last());
        if (me == 0 && argument_is(0, "fetch")) shmem_long_atomic_fetch_nbi(&seen, &data, last());
        if (me == 0 && argument_is(0, "quiet")) shmem_long_put(&data, &value, 1, last());
        if (me == 0 && argument_is(0, "source")) shmem_long_put_nbi(&data, &value, 1, last());
        if (me == 0 && argument_is(0, "update")) shmem_long_atomic_inc(&counter, last());
        is_right ? shmem_quiet() : shmem_fence();
        *(volatile long*)&value = 0;
        REQUIRE(me != 0 || *(volatile long*)&seen == round, "old data");
        argument_is(0, "source") ? shmem_barrier_all() : shmem_sync_all();
        REQUIRE(me == 0 || (argument_is(0, "update") ? counter : data) == round, "old data");
        shmem_barrier_all();
    }
}

/* two_signals wrong|right. Two puts set one signal, and the second's value is expected to stay. */
CASE(two_signals) {
    static long data[2];
    static uint64_t signal;
    for (long round = 1; round <= 40; round++) {
        if (me == 0) {
            shmem_long_put_signal(&data[0], &round, 1, &signal, 2 * (uint64_t)round - 1, SHMEM_SIGNAL_SET, last());
            if (argument_is(0, "right")) shmem_fence();
            shmem_long_put_signal(&data[1], &round, 1, &signal, 2 * (uint64_t)round, SHMEM_SIGNAL_SET, last());
        }
        shmem_barrier_all();
        REQUIRE(me == 0 || signal == 2 * (uint64_t)round, "the signals have swapped");
        shmem_barrier_all();
    }
}

/* A store through a pointer is ordered behind a put by a fence too. */
CASE(pointer_after_fence) {
    static long data, flag;
    long* there = shmem_ptr(&flag, last());
    if (me == 0) {
        shmem_long_p(&data, 1, last());
        shmem_fence();
        __atomic_store_n(there, 1, __ATOMIC_RELEASE);
    } else {
        while (!__atomic_load_n(&flag, __ATOMIC_ACQUIRE)) continue;
        REQUIRE(data == 1, "old data");
    }
}

/* extension request|stale|root|function|overlap|block|mismatch */
CASE(extension) {
    static size_t received[2], counts[2] = {1, 1}, offsets[2];
    long* block = shmem_calloc(2, sizeof *block); /* pair */
    shmemx_req_h request = SHMEMX_REQ_INVALID;
    if (argument_is(0, "function")) shmemx_user_reduce(SHMEM_TEAM_WORLD, block, block, 1, 8, NULL, NULL);
    if (argument_is(0, "overlap")) shmemx_exchange(SHMEM_TEAM_WORLD, block, 2, received, block, counts, offsets, 8);
    if (argument_is(0, "request")) shmemx_team_sync_nb(SHMEM_TEAM_WORLD, NULL);
    if (argument_is(0, "root")) shmemx_long_broadcast_nb(SHMEM_TEAM_WORLD, block, block, 1, 9, &request); /* root */
    shmemx_req_wait(&request);
    const size_t count = argument_is(0, "block") ? 3 : argument_is(0, "mismatch") ? 1 + (size_t)me : 1;
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, block, block, count, &request); /* later */
    shmemx_req_h copy = request;
    while (shmemx_req_test(&request) > 0) continue;
    REQUIRE(shmemx_req_test(&copy) < 0 && shmemx_req_wait(NULL) < 0, "a request that had ended was accepted");
}

static long arrivals[4];
static const long limits[2] = {1, 2};

__attribute__((noinline)) static void send_limit(void) {
    shmem_long_p((long*)&limits[1], 0, last()); /* constant */
    fail_check("a constant was written");
}

CASE(constant) {
    long* secret = shmem_malloc(64);
    for (volatile long i = 0; i < 8; i++) secret[i] = 0x5ec2e7 + i;
    if (me == 0) send_limit();
}

/* stall wait|test|lock LOG. PE 0 is stalled until the job's log says so. */
CASE(stall) {
    static long lock;
    if (me == 1) shmem_set_lock(&lock);
    shmem_barrier_all();
    if (me == 1) {
        run("until grep -q 'PE 0: blocked' %s; do sleep 0.05; done", argument(1));
        shmem_long_p(&arrivals[2], 1, 0);
        shmem_clear_lock(&lock);
    } else if (argument_is(0, "wait")) {
        shmem_long_wait_until(&arrivals[2], SHMEM_CMP_EQ, 1); /* wait */
    } else if (argument_is(0, "test")) {
        for (int is_met = 0; !is_met; shmem_long_test(&arrivals[0], SHMEM_CMP_EQ, 0))
            is_met = shmem_long_test(&arrivals[2], SHMEM_CMP_EQ, 1); /* test */
    } else {
        while (shmem_test_lock(&lock)) continue; /* lock */
    }
}
