/* Mistakes that users make. The runtime must end the job, so a case that returns has failed. */
#include "faults.h"

static long word;

static void access_word(const char* how, long* address, int pe) {
    static uint64_t signal;
    long local = 0;
    if (!strcmp(how, "p")) shmem_long_p(address, 1, pe);
    if (!strcmp(how, "get")) shmem_long_get(&local, address, 1, pe);
    if (!strcmp(how, "iput")) shmem_long_iput(address, &local, 1, 1, 1, pe);
    if (!strcmp(how, "atomic_add")) shmem_long_atomic_add(address, 1, pe);
    if (!strcmp(how, "put_signal")) shmem_long_put_signal(address, &local, 1, &signal, 1, SHMEM_SIGNAL_SET, pe);
    if (!strcmp(how, "barrier_all")) shmem_barrier_all();
    if (!strcmp(how, "malloc")) shmem_malloc(8);
    fail_check("%s was not refused", how);
}

BARE_CASE(before_init) { access_word(argument(0), &word, 0); }

BARE_CASE(after_finalize) {
    start();
    shmem_finalize();
    access_word(argument(0), &word, 0);
}

/* bad_pe ROUTINE PE. As in the cases below, only PE 0 is at fault, and the others wait in finalize. */
CASE(bad_pe) {
    if (me == 0) access_word(argument(0), &word, (int)number_argument(1));
}

/* not_symmetric ROUTINE stack|malloc|null */
CASE(not_symmetric) {
    long on_stack = 0;
    long* address = argument_is(1, "stack") ? &on_stack : argument_is(1, "malloc") ? (long*)private_memory(8) : NULL;
    if (me == 0) access_word(argument(0), address, pes - 1);
}

/* too_long ELEMENTS. The transfer starts in the heap, and ends far outside it. */
CASE(too_long) {
    long* data = (long*)symmetric(8);
    if (me != 0) return;
    shmem_long_put(data, data, strtoull(argument(0), NULL, 10), pes - 1);
    fail_check("the put was not refused");
}

/* mismatch routine|count|root|size|none. The last PE departs from the others. */
CASE(mismatch) {
    static long from[8], to[8];
    const bool departs = me == pes - 1;
    shmem_free(shmem_malloc(departs && argument_is(0, "size") ? 2000 : 1000));
    shmem_long_broadcast(SHMEM_TEAM_WORLD, to, from, 8, departs && argument_is(0, "root"));
    if (departs && argument_is(0, "routine"))
        shmem_long_max_reduce(SHMEM_TEAM_WORLD, to, from, 8);
    else
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, to, from, departs && argument_is(0, "count") ? 7 : 8);
}

/* stall wait|barrier|lock|get LOG TEXT. PE 0 is blocked until the job's log shows the text. */
CASE(stall) {
    static long lock;
    meet_everyone();
    if (me == 1) shmem_set_lock(&lock);
    shmem_barrier_all();
    if (me == 0 && argument_is(0, "wait")) shmem_long_wait_until(&word, SHMEM_CMP_GE, 42);
    if (me == 0 && argument_is(0, "lock")) {
        shmem_set_lock(&lock);
        shmem_clear_lock(&lock);
    }
    if (me == 0 && argument_is(0, "get")) {
        stop(1);
        run("{ until grep -q '%s' %s; do sleep 0.05; done; kill -CONT %d; } &", argument(2), argument(1),
            process_of(1));
        shmem_long_g(&word, 1);
    }
    if (me == 1) {
        run("until grep -q '%s' %s; do sleep 0.05; done", argument(2), argument(1));
        shmem_long_p(&word, 42, 0);
        shmem_clear_lock(&lock);
    }
    shmem_barrier_all();
}

/* For a heap of 64 MiB. Requests that fail must leave the heap usable. */
CASE(heap_limit) {
    uint64_t* all = symmetric(64 * MIB);
    shmem_uint64_p(&all[64 * MIB / WORD - 1], 7, (me + 1) % pes);
    shmem_barrier_all();
    REQUIRE(all[64 * MIB / WORD - 1] == 7, "the heap's last word was not written");
    shmem_free(all);
    REQUIRE(!shmem_malloc(1024 * MIB), "got 1 GiB from a heap of 64 MiB");
    shmem_free(symmetric(KIB));
}

CASE(absurd_sizes) {
    uint64_t* small = symmetric(KIB);
    fill(small, KIB, 0);
    REQUIRE(!shmem_malloc(SIZE_MAX) && !shmem_malloc(SIZE_MAX / 2) && !shmem_malloc(MIB << 30), "malloc");
    REQUIRE(!shmem_calloc(SIZE_MAX / 2 + 2, 2), "calloc overflowed");
    REQUIRE(!shmem_align(SIZE_MAX / 2 + 1, 8) && !shmem_align(4096, SIZE_MAX - 8), "align");
    REQUIRE(!shmem_realloc(small, SIZE_MAX), "realloc");
    verify(small, KIB, 0, "a block that could not grow");
    shmem_free(symmetric(MIB));
}
