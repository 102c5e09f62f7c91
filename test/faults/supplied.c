/* A heap in ordinary memory that the program supplies. */
#include "faults.h"

struct heap {
    uint64_t counter, signal, flag, total;
    long lock, guarded;
    long sync[SHMEM_BARRIER_SYNC_SIZE];
    uint64_t data[MIB / WORD], sums[MIB / WORD];
};

static void use(struct heap* heap) {
    const int next = (me + 1) % pes, previous = (me + pes - 1) % pes;
    REQUIRE(shmem_ptr(heap, me) == heap && shmem_addr_accessible(heap, next), "the heap is not known");
    uint64_t* own = private_memory(MIB);
    for (uint64_t round = 1; round <= 20; round++) {
        const size_t size = round % 2 ? MIB : 8 * round;
        fill(own, size, round);
        if (round % 4 < 2) {
            shmem_putmem_signal(heap->data, own, size, &heap->signal, round, SHMEM_SIGNAL_SET, next);
            shmem_signal_wait_until(&heap->signal, SHMEM_CMP_EQ, round);
        } else {
            shmem_putmem_nbi(heap->data, own, size, next);
            shmem_fence();
            shmem_uint64_p(&heap->flag, round, next);
            shmem_uint64_wait_until(&heap->flag, SHMEM_CMP_EQ, round);
        }
        verify(heap->data, size, round, "put");
        shmem_quiet();
        memset(own, 0, size);
        shmem_getmem(own, heap->data, size, next);
        verify(own, size, round, "get");
        for (int pe = 0; pe < pes; pe++) shmem_uint64_atomic_add(&heap->counter, 2, pe);
        shmem_uint64_atomic_fetch_inc(&heap->counter, previous);
        shmem_set_lock(&heap->lock);
        shmem_long_p(&heap->guarded, shmem_long_g(&heap->guarded, 0) + 1, 0);
        shmem_clear_lock(&heap->lock);
        shmem_barrier(0, 0, pes, heap->sync);
    }
    REQUIRE(heap->counter == 20 * (2 * (uint64_t)pes + 1), "atomics were lost or repeated");
    REQUIRE(me != 0 || heap->guarded == 20L * pes, "the lock let two in");

    for (size_t i = 0; i < COUNT(heap->data); i++) heap->data[i] = i + (uint64_t)me;
    shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, heap->sums, heap->data, COUNT(heap->data));
    for (size_t i = 0; i < COUNT(heap->data); i++)
        REQUIRE(heap->sums[i] == i * (size_t)pes + (size_t)(pes * (pes - 1) / 2), "sum %zu is wrong", i);
    free(own);
}

/* supplied_heap [static | TYPE INDEX]. Otherwise the heap is from malloc, and of another size on each PE. */
BARE_CASE(supplied_heap) {
    static struct heap variable;
    int provided = -1;
    REQUIRE(shmemx_heap_preinit_thread(SHMEM_THREAD_SINGLE, &provided) == 0 && provided >= SHMEM_THREAD_SINGLE,
            "no start");
    me = shmem_my_pe(), pes = shmem_n_pes();
    const size_t size = sizeof variable + (argument_is(0, "static") ? 0 : (size_t)me * KIB);
    struct heap* heap = argument_is(0, "static") ? &variable : (void*)private_memory(size);
    if (!argument_is(0, "only_first") || me == 0)
        shmemx_heap_create(heap, size, *argument(1) ? (int)number_argument(0) : SHMEMX_EXTERNAL_HEAP_HOST,
                           *argument(1) ? (int)number_argument(1) : -1);
    shmemx_heap_postinit();
    use(heap);
    shmem_finalize();
    if (heap != &variable) free(heap);
}

CASE(heap_too_late) { shmemx_heap_create(&me, sizeof me, SHMEMX_EXTERNAL_HEAP_HOST, -1); }

/* For a host or a build that has no GPU. */
CASE(no_device) {
    long* word = shmem_malloc_with_hints(8, ~SHMEM_MALLOC_ATOMICS_REMOTE);
    REQUIRE(word && shmem_ptr(word, me), "unknown hints were not ignored");
    REQUIRE(!shmem_malloc_with_hints(8, SHMEMX_MALLOC_DEVICE), "there is a device heap");
}
