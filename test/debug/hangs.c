/* Jobs that hang until they are ended. The tests look up lines by the comments at their ends. */
#include <signal.h>

#include "../faults/faults.h"

static long flag, locks[2], total;

static void stay_outside(void) {
    for (;;) nap(1);
}

static void say_ready(void) {
    shmem_barrier_all();
    if (me == 0) printf("ready as %ld\n", (long)getpid());
    fflush(stdout);
}

/* The last PE holds a lock and computes. PEs 1 and 2 want the lock, and PE 3 a flag. */
CASE(straggler) {
    symmetric(3 * MIB);
    if (me == pes - 1) shmem_set_lock(&locks[1]);
    say_ready();
    if (me == pes - 1) stay_outside();
    if (me == 1 || me == 2) shmem_set_lock(&locks[1]);           /* behind */
    if (me == 3) shmem_long_wait_until(&flag, SHMEM_CMP_GE, 42); /* flag */
    shmem_barrier_all();                                         /* all */
}

/* The first and the last PE each want the lock that the other holds. */
CASE(lock_cycle) {
    const bool takes_part = me == 0 || me == pes - 1;
    if (takes_part) shmem_set_lock(&locks[me != 0]);
    say_ready();
    if (takes_part) shmem_set_lock(&locks[me == 0]);
    shmem_barrier_all();
}

/* PE 2 should meet the other even PEs, and meets all instead. */
CASE(wrong_team) {
    shmem_team_t even;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, (pes + 1) / 2, NULL, 0, &even); /* split */
    say_ready();
    shmem_team_sync(me % 2 == 0 && me != 2 ? even : SHMEM_TEAM_WORLD);
}

CASE(other_collective) {
    say_ready();
    if (me == pes - 1) stay_outside();
    me == 1 ? (void)shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &total, &total, 1) : shmem_barrier_all();
}

static void ignore(const void* item, size_t size, int source, void* unused) {
    (void)item, (void)size, (void)source, (void)unused;
}

/* The last PE never looks into its mailbox. */
CASE(full_mailbox) {
    shmemx_mailbox_t mailbox;
    shmemx_mailbox_create(SHMEM_TEAM_WORLD, ignore, NULL, &mailbox);
    say_ready();
    if (me == pes - 1) stay_outside();
    while (me == 0) shmemx_mailbox_send(mailbox, &flag, sizeof flag, pes - 1);
    shmemx_mailbox_drain(mailbox);
}

CASE(streaming) {
    uint64_t* block = symmetric(MIB);
    for (say_ready();; nap(0.02)) shmem_putmem(block, block, MIB, (me + 1) % pes), shmem_quiet();
}

static void stop_soon(int thread) { nap(0.3 + thread), kill(getpid(), SIGSTOP); }

/* lost barrier|flag|lock|test|finalize|left [stop]. The first four PEs wait for the last two, which have nothing on its
 * way to them. With `left` those are in shmem_finalize when they stop, and the others come later. */
CASE(lost) {
    if (me == pes - 1) shmem_set_lock(&locks[0]);
    say_ready();
    if (me >= 4 && argument_is(1, "stop")) start_threads(1, stop_soon);
    if (argument_is(0, "left") && me < 4) nap(1);
    if (argument_is(0, "left")) return;
    if (me >= 4 && argument_is(0, "flag")) shmem_long_wait_until(&flag, SHMEM_CMP_NE, 0);
    if (me >= 4 || (me > 0 && !argument_is(0, "barrier") && !argument_is(0, "finalize"))) stay_outside();
    if (argument_is(0, "barrier")) shmem_barrier_all();
    if (argument_is(0, "lock")) shmem_set_lock(&locks[0]);
    if (argument_is(0, "flag")) shmem_long_wait_until(&flag, SHMEM_CMP_NE, 0);
    while (argument_is(0, "test") && !shmem_long_test(&flag, SHMEM_CMP_NE, 0)) nap(0.01);
}

/* late SECONDS. The last host computes for so long. */
CASE(late) {
    say_ready();
    for (const double end = shmemx_wtime() + (double)number_argument(0); me >= 4 && shmemx_wtime() < end;) nap(0.1);
    shmem_barrier_all();
}

static long polled[100];
static bool polls_in_vain(long turn) {
    if (argument_is(0, "compare_swap")) return shmem_long_atomic_compare_swap(&flag, 1, 2, pes - 1) != 1; /* swap */
    if (argument_is(0, "swap")) return shmem_long_atomic_swap(&flag, 0, pes - 1) == 0;
    if (argument_is(0, "fetch")) return shmem_quiet(), shmem_long_atomic_fetch(&flag, pes - 1) == 0;
    /* Most of the words have come, and are tested again and again. */
    return shmem_long_test(&polled[turn % 100], SHMEM_CMP_EQ, turn % 10 == 3) ||
           !shmem_long_test(&flag, SHMEM_CMP_NE, 0);
}

/* spin compare_swap|swap|fetch|test COMMAND. PE 0 polls until the last PE has run the command. */
CASE(spin) {
    if (me == pes - 1) run("%s", argument(1)), shmem_long_atomic_set(&flag, 1, argument_is(0, "test") ? 0 : me);
    for (long turn = 0; me == 0 && polls_in_vain(turn);) ++turn;
}

/* Loops that poll and get somewhere: PE 0 takes a flag again and again, and PE 1 reads a constant between its puts. */
CASE(busy) {
    for (const double end = shmemx_wtime() + 1.5; shmemx_wtime() < end;) {
        for (int left = 1000; me == 0 && left > 0; --left)
            if (!shmem_long_test(&flag, SHMEM_CMP_NE, 0)) shmem_long_atomic_compare_swap(&total, 1, 1, 0);
        if (me == 0)
            flag = total = 1, shmem_long_test(&flag, SHMEM_CMP_NE, 0), shmem_long_atomic_compare_swap(&total, 1, 0, 0),
            flag = 0;
        if (me == 1) shmem_long_p(&total, shmem_long_atomic_fetch(&flag, 1), 1);
    }
}

/* The file's name must not reach a terminal as it is. */
CASE(forgotten_flag) {
    say_ready();
#line 1000 "\033[2J\302\233\"\377.c"
    if (me == 0) shmem_long_wait_until(&flag, SHMEM_CMP_NE, 0);
}
