/* A program for the profiler, with known habits. The tests look up lines by the comments at their ends. */
#include <signal.h>

#include "../faults/faults.h"

static long counter, word;
static char block[4096];

/* planted [exit]. The last PE is late, and PE p puts p + 1 blocks to the next. */
CASE(planted) {
    const int next = (me + 1) % pes;
    for (int i = 0; i <= me; i++) shmem_putmem(block, block, sizeof block, next); /* blocks */
    shmem_pcontrol(0);
    shmem_putmem(block, block, 1, next);
    shmem_barrier_all();
    shmem_pcontrol(1);

    shmem_team_t reversed;
    shmem_ctx_t context;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, NULL, 0, &reversed);
    shmem_team_create_ctx(reversed, 0, &context);
    shmem_ctx_char_iget(context, block, block, 2, 2, 100, 0); /* strided */
    shmemx_req_h request;
    shmemx_char_max_reduce_nb(reversed, block, block, 7, &request); /* later */
    shmemx_req_wait(&request);
    if (me == pes - 1) nap(0.4);
    shmem_barrier_all(); /* barrier */
    if (!argument_is(0, "exit")) return;
    if (me == 1) shmem_global_exit(3);
    for (;;) nap(1);
}

static void add(int thread) {
    for (int i = 0; i < 3000; i++) shmem_long_atomic_fetch_add(&counter, thread, pes - 1); /* atomics */
}

/* habits atomics|quiets|none */
CASE(habits) {
    if (me != 0) return;
    if (argument_is(0, "atomics")) start_threads(2, add);
    join_threads();
    for (int i = 0; i < 300; i++) {
        shmem_long_p(&word, i, pes - 1);
        if (argument_is(0, "quiets")) shmem_quiet(); /* quiets */
    }
    shmem_quiet();
}

static void answer(const void* item, size_t size, int source, void* mailbox) {
    if (size > 1) shmemx_mailbox_send(*(shmemx_mailbox_t*)mailbox, item, 1, source); /* answer */
}

/* mail [mistake]. The last PE sends the first 100 items, and gets a byte back for each. */
CASE(mail) {
    shmem_team_t reversed;
    shmemx_mailbox_t mailbox, none = SHMEMX_MAILBOX_INVALID;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, NULL, 0, &reversed);
    shmemx_mailbox_create(reversed, answer, (void*)(argument_is(0, "mistake") ? &none : &mailbox), &mailbox);
    for (int left = me == pes - 1 ? 100 : 0; left > 0; --left) shmemx_mailbox_send(mailbox, block, 20, pes - 1);
    shmemx_mailbox_destroy(mailbox);
}

/* PE 1 holds a lock for long, and PE 1 is the late one of two that signal PE 0. Each PE then sends the next 24 bytes.
 */
CASE(causes) {
    static long lock;
    static uint64_t arrivals;
    static size_t received[3];
    if (me == 1) shmem_set_lock(&lock); /* holder */
    shmem_barrier_all();
    me == 1 ? nap(0.3) : shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
    shmem_barrier_all();
    if (me == 1) nap(0.4);
    if (me > 0) shmem_putmem_signal(block, block, 0, &arrivals, 1, SHMEM_SIGNAL_ADD, 0);
    if (me == 0) shmem_signal_wait_until(&arrivals, SHMEM_CMP_EQ, 2); /* signal */
    size_t counts[3] = {0};
    const size_t offsets[3] = {0};
    counts[(me + 1) % 3] = 3;
    shmemx_exchange(SHMEM_TEAM_WORLD, block, 3, received, counts, counts, offsets, 8);
}

static void say_goodbye(int number) { _exit(write(STDOUT_FILENO, "goodbye\n", 8) == 8 ? number : 1); }

/* killed [handler]. PE 0 waits for the others, which sleep. */
CASE(killed) {
    if (argument_is(0, "handler")) {
        struct sigaction now;
        REQUIRE(signal(SIGTERM, say_goodbye) == SIG_DFL, "the program sees a handler that it has not set");
        REQUIRE(sigaction(SIGTERM, NULL, &now) == 0 && now.sa_handler == say_goodbye, "its own is gone");
    }
    shmem_barrier_all();
    if (me == pes - 1) nap(0.3), printf("ready as %ld\n", (long)getpid()), fflush(stdout);
    if (me > 0) sleep(1000), fail_check("a sleep was cut short");
    shmem_sync_all(); /* unfinished */
}

/* outage COMMAND. PE 0 streams to the next, for as long as it runs the command. */
CASE(outage) {
    uint64_t* data = symmetric(4 * MIB);
    if (me != 0) return;
    for (start_command(0); !has_ended(); shmem_quiet()) shmem_putmem(data, data, 4 * MIB, 1);
    join_command();
}

/* Names that a page or a JSON text must not take for markup. */
CASE(odd_names) {
#line 7 "<script>alert(\"&\\\377\")</script>.c"
    shmem_barrier_all();
}
