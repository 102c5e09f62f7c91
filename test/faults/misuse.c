/* Mistakes that users make. The runtime must end the job, so a case that returns has failed. */
#include <sys/mman.h>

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

/* overlap iput|iget|ibput|ibget STRIDE. A block has two elements. */
CASE(overlap) {
    static long to[16], from[16];
    const ptrdiff_t stride = number_argument(1);
    if (me != 0) return;
    if (argument_is(0, "iput")) shmem_long_iput(to + 8, from, stride, 1, 2, pes - 1);
    if (argument_is(0, "iget")) shmem_long_iget(to + 8, from, stride, 1, 2, pes - 1);
    if (argument_is(0, "ibput")) shmem_long_ibput(to + 8, from, stride, 2, 2, 2, pes - 1);
    if (argument_is(0, "ibget")) shmem_long_ibget(to + 8, from, stride, 2, 2, 2, pes - 1);
}

/* null ROUTINE, with a null pointer that is not a remote address. */
CASE(null) {
    static long other;
    static uint64_t signal;
    static size_t received;
    const size_t one = 1, zero = 0;
    shmem_team_t world = SHMEM_TEAM_WORLD;
    if (argument_is(0, "long_put")) shmem_long_put(&word, NULL, 1, 0);
    if (argument_is(0, "long_get_nbi")) shmem_long_get_nbi(NULL, &word, 1, 0);
    if (argument_is(0, "long_iput")) shmem_long_iput(&word, NULL, 1, 1, 1, 0);
    if (argument_is(0, "long_iget")) shmem_long_iget(NULL, &word, 1, 1, 1, 0);
    if (argument_is(0, "long_put_signal")) shmem_long_put_signal(&word, NULL, 1, &signal, 1, SHMEM_SIGNAL_SET, 0);
    if (argument_is(0, "long_atomic_fetch_nbi")) shmem_long_atomic_fetch_nbi(NULL, &word, 0);
    if (argument_is(0, "long_atomic_fetch_min_nbi")) shmemx_long_atomic_fetch_min_nbi(NULL, &word, 1, 0);
    if (argument_is(0, "long_test_some")) shmem_long_test_some(&word, 1, NULL, NULL, SHMEM_CMP_EQ, 0);
    if (argument_is(0, "long_test_all_vector")) shmem_long_test_all_vector(&word, 1, NULL, SHMEM_CMP_EQ, NULL);
    if (argument_is(0, "long_broadcast")) shmem_long_broadcast(world, &word, NULL, 1, 0);
    if (argument_is(0, "long_fcollect")) shmem_long_fcollect(world, NULL, &word, 1);
    if (argument_is(0, "long_alltoall")) shmem_long_alltoall(world, &word, NULL, 1);
    if (argument_is(0, "long_sum_reduce")) shmem_long_sum_reduce(world, NULL, &word, 1);
    if (argument_is(0, "long_sum_inscan")) shmem_long_sum_inscan(world, &word, NULL, 1);
    if (argument_is(0, "exchange")) shmemx_exchange(world, &other, 1, &received, NULL, &one, &zero, sizeof other);
    if (argument_is(0, "pe_quiet")) shmem_pe_quiet(NULL, 1);
    if (argument_is(0, "ctx_create")) shmem_ctx_create(0, NULL);
    if (argument_is(0, "ctx_get_team")) shmem_ctx_get_team(SHMEM_CTX_DEFAULT, NULL);
    if (argument_is(0, "team_split_strided")) shmem_team_split_strided(world, 0, 1, 1, NULL, 0, NULL);
    if (argument_is(0, "team_split_2d")) shmem_team_split_2d(world, 1, NULL, 0, &world, NULL, 0, NULL);
    if (argument_is(0, "query_thread")) shmem_query_thread(NULL);
    if (argument_is(0, "info_get_name")) shmem_info_get_name(NULL);
    if (argument_is(0, "pcntr_get_all")) shmemx_pcntr_get_all(SHMEM_CTX_DEFAULT, NULL);
    fail_check("it was not refused");
}

/* no_team number|zeros|context */
CASE(no_team) {
    void* handle = argument_is(0, "number")  ? (void*)0x1000
                   : argument_is(0, "zeros") ? (void*)private_memory(4 * KIB)
                                             : (void*)new_context(0);
    shmem_team_sync((shmem_team_t)handle);
    fail_check("it was not refused");
}

/* freed_buffer put|get. The transfer is too large to be copied, so only the provider touches the buffer. */
CASE(freed_buffer) {
    uint64_t* remote = symmetric(4 * MIB);
    meet_everyone();
    if (me != 0) return;
    /* The kernel fills holes from the top down, so one that lies far below the others stays. */
    char* local = mmap((void*)0x200000000000, 4 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* At the ends of a stripe that it receives, the provider copies by itself, and would crash. */
    argument_is(0, "put") ? munmap(local, 4 * MIB) : munmap(local + 2 * MIB + 48 * KIB, 16 * KIB);
    argument_is(0, "put") ? shmem_putmem(remote, local, 4 * MIB, 1) : shmem_getmem(local, remote, 4 * MIB, 1);
    shmem_quiet();
    fail_check("it was not refused");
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
