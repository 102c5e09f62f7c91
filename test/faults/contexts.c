/* Private and serialized contexts, which have endpoints of their own while those last. Two PEs do the same to each
 * other at once, so each must serve the other while it blocks. */
#include "faults.h"

#define SLOT (256 * KIB)
enum { THREADS = 8, EACH = 5, CONTEXTS = THREADS * EACH, SMALL_WORDS = 200 };

static struct mailbox {
    uint64_t large[SLOT / WORD], small[SMALL_WORDS], strided[2 * SMALL_WORDS];
    uint64_t signal, flag, counter;
}* mailboxes;

static long options_of(int index) { return index % 2 ? SHMEM_CTX_PRIVATE : SHMEM_CTX_SERIALIZED; }

/* Rounds of one mailbox need a synchronization between them. */
static void exchange(shmem_ctx_t context, int index, uint64_t round) {
    struct mailbox* box = &mailboxes[index];
    const int other = 1 - me;
    const uint64_t base = 2 * (round * CONTEXTS + (uint64_t)index), sent = base + (uint64_t)me;
    const uint64_t received = base + (uint64_t)other;
    uint64_t *buffer = private_memory(SLOT), old = 0;
    fill(buffer, SLOT, sent);

    shmem_ctx_putmem_signal_nbi(context, box->large, buffer, SLOT, &box->signal, round, SHMEM_SIGNAL_SET, other);
    shmem_signal_wait_until(&box->signal, SHMEM_CMP_EQ, round);
    verify(box->large, SLOT, received, "put with a signal");

    for (size_t i = 0; i < SMALL_WORDS; i++) {
        shmem_ctx_uint64_p(context, &box->small[i], buffer[i], other);
        shmem_ctx_uint64_atomic_inc(context, &box->counter, other);
    }
    shmem_ctx_uint64_iput(context, box->strided, buffer, 2, 1, SMALL_WORDS, other);
    shmem_ctx_fence(context);
    shmem_ctx_uint64_atomic_set(context, &box->flag, round, other);
    shmem_uint64_wait_until(&box->flag, SHMEM_CMP_EQ, round);
    verify(box->small, sizeof box->small, received, "fenced puts");

    shmem_ctx_quiet(context);
    REQUIRE(shmem_ctx_uint64_atomic_swap(context, &box->counter, round, other) == round - 1 + SMALL_WORDS,
            "atomics were lost or repeated");
    memset(buffer, 0, SLOT);
    shmem_ctx_uint64_iget(context, buffer, box->strided, 1, 2, SMALL_WORDS, other);
    verify(buffer, sizeof box->small, sent, "strided put and get");
    memset(buffer, 0, SLOT);
    shmem_ctx_getmem(context, buffer, box->large, SLOT, other);
    verify(buffer, SLOT, sent, "get");
    memset(buffer, 0, SLOT);
    shmem_ctx_getmem_nbi(context, buffer, box->small, sizeof box->small, other);
    shmem_ctx_uint64_atomic_fetch_nbi(context, &old, &box->counter, other);
    shmem_ctx_quiet(context);
    verify(buffer, sizeof box->small, sent, "non-blocking get");
    REQUIRE(old == round, "a non-blocking atomic fetched the wrong value");
    free(buffer);
}

/* All threads of both PEs meet, with no call that involves their contexts. */
static void meet_threads(uint64_t meeting) {
    static uint64_t arrivals;
    for (int pe = 0; pe < pes; pe++) shmem_uint64_atomic_inc(&arrivals, pe);
    shmem_uint64_wait_until(&arrivals, SHMEM_CMP_GE, meeting * 2 * THREADS);
}

static void use_own_contexts(int thread) {
    enum { ROUNDS = 3 };
    shmem_ctx_t contexts[EACH];
    for (int i = 0; i < EACH; i++) contexts[i] = new_context(options_of(thread * EACH + i));
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        meet_threads(round);
        for (int i = 0; i < EACH; i++) exchange(contexts[i], thread * EACH + i, round);
    }
    for (int i = 0; i < EACH; i++) shmem_ctx_destroy(contexts[i]);
}

CASE(many_private_contexts) {
    REQUIRE(pes == 2, "needs two PEs");
    mailboxes = (struct mailbox*)symmetric(CONTEXTS * sizeof *mailboxes);
    start_threads(THREADS, use_own_contexts);
    join_threads();
}

/* The owner issues more than the sockets take at once, and then only waits: in the library, or on plain memory. */
CASE(unattended_context) {
    static uint64_t arrived;
    const size_t bytes = 16 * MIB;
    uint64_t *data = symmetric(bytes), *source = private_memory(bytes);
    for (uint64_t round = 1; round <= 4; round++) {
        shmem_ctx_t context = new_context(options_of((int)round));
        fill(source, bytes, round);
        shmem_ctx_putmem_signal_nbi(context, data, source, bytes, &arrived, round, SHMEM_SIGNAL_SET, 1 - me);
        if (round <= 2) shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, round);
        while (__atomic_load_n(&arrived, __ATOMIC_ACQUIRE) != round) nap(0.001);
        verify(data, bytes, round, "put on an unattended context");
        /* A PE that went on to destroy its context would drive it, and so rescue the other. */
        shmem_sync_all();
        shmem_ctx_destroy(context);
    }
    free(source);
}

static long descriptors_after(int lifetimes) {
    static uint64_t round;
    for (int i = 0; i < lifetimes; i++) {
        shmem_ctx_t context = new_context(options_of(i));
        exchange(context, 0, ++round);
        shmem_ctx_destroy(context);
        shmem_barrier_all();
    }
    return entries_in("/proc/self/fd");
}

/* The first lifetimes may fill a pool of endpoints. The slack is for connections that are still closing, and is far
 * below one descriptor for each context. */
CASE(context_lifetimes) {
    enum { LIFETIMES = 200, SLACK = 20 };
    mailboxes = (struct mailbox*)symmetric(sizeof *mailboxes);
    const long before = descriptors_after(20), after = descriptors_after(LIFETIMES);
    REQUIRE(after <= before + SLACK, "%d contexts took the descriptors from %ld to %ld", LIFETIMES, before, after);
}

/* So many that a search of them for each would outlast the test's limit. */
CASE(many_contexts) {
    enum { count = 400000 };
    shmem_ctx_t* contexts = (shmem_ctx_t*)private_memory(count * sizeof(shmem_ctx_t));
    for (long i = 0; i < count; i++) contexts[i] = new_context(0);
    for (long i = 0; i < count; i++) shmem_ctx_destroy(contexts[i * 7 % count]);
    free((void*)contexts);
}
