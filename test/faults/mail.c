/* Mailboxes that are flooded or misused, and many teams' collectives at once. */
#include "faults.h"

static shmemx_mailbox_t mailbox;
static uint64_t handled;

static void create(shmemx_mailbox_handler_t handler) {
    REQUIRE(shmemx_mailbox_create(SHMEM_TEAM_WORLD, handler, NULL, &mailbox) == 0, "no mailbox");
}

/* PE 0 is slow, and all others pass their items on to it. */
static void take_slowly(const void* item, size_t size, int source, void* unused) {
    (void)source, (void)unused;
    if (me > 0) shmemx_mailbox_send(mailbox, item, size, 0);
    if (me == 0 && ++handled % 64 == 0) nap(1e-4);
}

/* mail_flood direct|forwarded ITEMS. Each PE sends so many of 1 KiB, and then ten times as many. With `forwarded` they
 * go by PE 1, which sends none of its own, so only a pause can hold the others back. */
CASE(mail_flood) {
    static char item[KIB];
    const bool is_forwarded = argument_is(0, "forwarded");
    const long items = number_argument(1);
    long peaks[2];
    create(take_slowly);
    for (int round = 0; round < 2; round++) {
        for (long left = me > is_forwarded ? items * (round ? 10 : 1) : 0; left > 0; left--)
            shmemx_mailbox_send(mailbox, item, sizeof item, is_forwarded);
        shmemx_mailbox_drain(mailbox);
        peaks[round] = proc_number("/proc/self/status", "VmHWM:");
    }
    if (me < 3) printf("PE %d peaked at %ld KiB, and at %ld with ten times the items\n", me, peaks[0], peaks[1]);
    REQUIRE(me > 0 || handled == (uint64_t)(11 * items * (pes - 1 - is_forwarded)), "items were lost or repeated");
    /* How much is under way when a pause starts differs from one to the next. */
    REQUIRE(peaks[1] < peaks[0] + 2048 + (is_forwarded ? 512 * pes : 0), "memory grew from %ld to %ld KiB", peaks[0],
            peaks[1]);
    shmemx_mailbox_destroy(mailbox);
}

static void misbehave(const void* item, size_t size, int source, void* unused) {
    (void)item, (void)size, (void)source, (void)unused;
    static long word;
    if (argument_is(0, "barrier")) shmem_barrier_all();
    if (argument_is(0, "malloc")) shmem_malloc(1);
    if (argument_is(0, "wait")) shmem_long_wait_until(&word, SHMEM_CMP_NE, 0);
    if (argument_is(0, "poll")) shmemx_mailbox_poll(mailbox);
}

static void poll_elsewhere(int thread) { (void)thread, shmemx_mailbox_poll(mailbox); }

CASE(mail_misuse) {
    create(misbehave);
    if (argument_is(0, "thread")) start_threads(1, poll_elsewhere), join_threads();
    if (argument_is(0, "destroyed")) shmemx_mailbox_destroy(mailbox);
    shmemx_mailbox_send(mailbox, &handled, argument_is(0, "size") ? SHMEMX_MAILBOX_MAX_SIZE + 1 : WORD,
                        argument_is(0, "pe") ? pes : 0);
    if (argument_is(0, "mismatch") && me == 1) shmemx_mailbox_destroy(mailbox);
    shmemx_mailbox_drain(mailbox);
}

/* All PEs but the first start a sum on each of 1,000 teams, each in an order of its own, and count their threads. */
CASE(many_requests) {
    enum { TEAMS = 1000 };
    static shmem_team_t teams[TEAMS];
    static shmemx_req_h requests[TEAMS];
    static long sums[TEAMS], started;
    for (int n = 0; n < TEAMS; n++)
        REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &teams[n]) == 0, "no team");
    const long threads = entries_in("/proc/self/task");
    if (me == 0) shmem_long_wait_until(&started, SHMEM_CMP_EQ, pes - 1);
    for (int turn = 0; turn < TEAMS; turn++) {
        const int n = (turn * 7 + me * 333) % TEAMS;
        sums[n] = n;
        shmemx_long_sum_reduce_nb(teams[n], &sums[n], &sums[n], 1, &requests[n]);
    }
    REQUIRE(entries_in("/proc/self/task") <= threads, "there are more threads");
    if (me > 0) shmem_long_atomic_inc(&started, 0);
    for (int n = 0; n < TEAMS; n++)
        REQUIRE(shmemx_req_wait(&requests[n]) == 0 && sums[n] == (long)n * pes, "a sum is wrong");
}
