// Fence, quiet and signals; progress without calls; contexts, sessions and their counters.
#include <sched.h>

#include "suite.h"

typedef enum { FENCE_THEN_PUT, FENCE_THEN_ATOMIC, QUIET, PE_QUIET, SIGNAL, SIGNAL_NBI, WAYS } Way;

// A flag never overtakes its data, and data from before a fence never replaces data from after it.
static void check_order(shmem_ctx_t context, size_t bytes, Way way) {
    static uint64_t flag;
    const uint64_t key = random_bits();
    const int target = number_in(context, next_pe);
    char* dest = arena(random_below(2), bytes);
    char* stale = private_memory(bytes);
    char* fresh = private_memory(bytes);
    fill(fresh, bytes, key + me, 0);
    describe("%zu bytes, way %d", bytes, way);
    flag = 0;
    shmem_sync_all();

    shmem_ctx_putmem_nbi(context, dest, stale, bytes, target);
    shmem_ctx_fence(context);
    if (way == SIGNAL) shmem_ctx_putmem_signal(context, dest, fresh, bytes, &flag, 1, SHMEM_SIGNAL_SET, target);
    if (way == SIGNAL_NBI) shmem_ctx_putmem_signal_nbi(context, dest, fresh, bytes, &flag, 1, SHMEM_SIGNAL_ADD, target);
    if (way < SIGNAL) {  // the end comes in a small put of its own, which may take another form than the rest
        shmem_ctx_char_p(context, dest + bytes - 1, fresh[bytes - 1], target);
        shmem_ctx_putmem_nbi(context, dest, fresh, bytes - 1, target);
    }
    if (way < QUIET) shmem_ctx_fence(context);
    if (way == QUIET) shmem_ctx_quiet(context);
    if (way == PE_QUIET) shmem_ctx_pe_quiet(context, &target, 1);
    if (way == FENCE_THEN_PUT) shmem_ctx_uint64_p(context, &flag, 1, target);
    if (way == FENCE_THEN_ATOMIC) shmem_ctx_uint64_atomic_inc(context, &flag, target);
    if (way == QUIET || way == PE_QUIET) shmem_uint64_atomic_set(&flag, 1, next_pe);

    shmem_uint64_wait_until(&flag, SHMEM_CMP_EQ, 1);
    CHECK(is_filled(dest, bytes, key + previous_pe, 0));
    shmem_ctx_quiet(context);
    free(stale);
    free(fresh);
}

// Signals that are on their way at once each follow their own data, and all come before what follows a fence.
static void check_signal_burst(shmem_ctx_t context, size_t bytes) {
    enum { BURST = 6 };
    static uint64_t signals[BURST], flag;
    const uint64_t key = random_bits();
    const int target = number_in(context, next_pe);
    const bool watches_flag = random_below(2);
    char* dest = arena(false, BURST * bytes);
    char* source = private_memory(bytes);
    fill(source, bytes, key + me, 0);
    describe("a burst of signals with %zu bytes each", bytes);
    memset(signals, 0, sizeof signals);
    flag = 0;
    shmem_sync_all();

    for (size_t i = 0; i < BURST; ++i) {
        if (i == 2) shmem_ctx_fence(context);
        shmem_ctx_putmem_signal_nbi(context, dest + i * bytes, source, bytes, &signals[i], 1, SHMEM_SIGNAL_ADD, target);
    }
    shmem_ctx_fence(context);
    shmem_ctx_signal_set(context, &flag, 1, target);

    if (watches_flag) shmem_signal_wait_until(&flag, SHMEM_CMP_EQ, 1);
    for (size_t i = BURST; i-- > 0;) {
        if (!watches_flag) shmem_signal_wait_until(&signals[i], SHMEM_CMP_EQ, 1);
        CHECK(__atomic_load_n(&signals[i], __ATOMIC_ACQUIRE) == 1);
        CHECK(is_filled(dest + i * bytes, bytes, key + previous_pe, 0));
    }
    shmem_signal_wait_until(&flag, SHMEM_CMP_EQ, 1);
    shmem_ctx_quiet(context);
    free(source);
}

// Pieces that adjoin may be sent as one, but not across a fence. They exceed every window, so that some must queue.
static void check_adjoining_pieces(void) {
    enum { PIECE = 40000, BYTES = 120 * PIECE };
    const uint64_t key = random_bits();
    char* dest = arena(false, BYTES + PIECE);
    char* buffer = private_memory(BYTES + PIECE);
    fill(buffer, BYTES, key + me, 0);
    memset(buffer + BYTES, 1, PIECE);
    describe("adjoining pieces");
    short* flag = (short*)(dest + BYTES + PIECE) - 1;
    *flag = 0;
    shmem_sync_all();
    for (size_t at = 0; at <= BYTES; at += PIECE) {
        if (at == BYTES) shmem_fence();
        shmem_putmem_nbi(dest + at, buffer + at, PIECE, next_pe);
    }
    shmem_short_wait_until(flag, SHMEM_CMP_NE, 0);
    CHECK(is_filled(dest, BYTES, key + previous_pe, 0));
    shmem_barrier_all();
    memset(buffer, 0, BYTES);
    for (size_t at = 0; at < BYTES; at += PIECE) shmem_getmem_nbi(buffer + at, dest + at, PIECE, next_pe);
    shmem_barrier_all();
    CHECK(is_filled(buffer, BYTES, key + me, 0));
    free(buffer);
}

// After its quiet, each PE tells a third one, which fetches the data from the target.
static void check_third_party(size_t bytes, bool only_one_pe) {
    static int flag;
    const uint64_t key = random_bits();
    char* dest = arena(random_below(2), bytes);
    char* buffer = private_memory(bytes);
    fill(buffer, bytes, key + me, 0);
    describe("%zu bytes seen by a third PE", bytes);
    flag = 0;
    shmem_sync_all();
    shmem_putmem(dest, buffer, bytes, next_pe);
    only_one_pe ? shmem_pe_quiet(&next_pe, 1) : shmem_quiet();
    shmem_int_atomic_set(&flag, 1, (me + 2) % pes);
    shmem_int_wait_until(&flag, SHMEM_CMP_EQ, 1);
    shmem_getmem(buffer, dest, bytes, previous_pe);
    CHECK(is_filled(buffer, bytes, key + (me + 2 * pes - 2) % pes, 0));
    shmem_sync_all();
    free(buffer);
}

static void check_one_word(shmem_ctx_t context) {
    static long word;
    const int target = number_in(context, next_pe);
    describe("puts, atomics and gets of one word, with fences between");
    shmem_sync_all();
    for (long round = 0; round < 10; ++round) {
        shmem_ctx_long_p(context, &word, 10 * round, target);
        shmem_ctx_fence(context);
        shmem_ctx_long_atomic_add(context, &word, 3, target);
        shmem_ctx_fence(context);
        CHECK((round % 2 ? shmem_ctx_long_g : shmem_ctx_long_atomic_fetch)(context, &word, target) == 10 * round + 3);
    }
}

static void check_orders(shmem_ctx_t context, size_t one_in) {
    for (const size_t* size = boundary_sizes(); *size; ++size)
        for (Way way = 0; way < WAYS; ++way)
            if (random_below(one_in) == 0) check_order(context, *size, way);
    for (size_t bytes = 8; bytes < 1000000; bytes *= 3) check_signal_burst(context, bytes);
    check_one_word(context);
}

void test_ordering(void) {
    check_orders(SHMEM_CTX_DEFAULT, quick ? 2 : 1);
    for (const size_t* size = boundary_sizes(); *size; ++size) check_third_party(*size, random_below(2));
    check_adjoining_pieces();

    describe("the fence of the default context");
    static int last;
    for (int value = 1; value <= 200; ++value) {
        value % 2 ? shmem_int_p(&last, value, next_pe) : shmem_int_atomic_set(&last, value, next_pe);
        shmem_fence();
    }
    shmem_barrier_all();
    CHECK(last == 200);
}

// A token goes round while no PE calls the library except to pass it on: not the target, and not the sender.
void test_progress(void) {
    int* token = heap_memory(sizeof(int));
    for (int lap = 1; lap <= 4; ++lap) {
        if (me != 0)
            while (__atomic_load_n(token, __ATOMIC_ACQUIRE) < lap) sched_yield();
        CHECK(shmem_int_atomic_fetch(token, next_pe) == lap - 1);
        for (int i = 0; i < 3; ++i)
            shmem_char_p(arena(false, 3) + i, 1, next_pe);  // so that the token may have to queue
        lap % 2 ? shmem_int_p(token, lap, next_pe) : shmem_int_atomic_inc(token, next_pe);
        while (__atomic_load_n(token, __ATOMIC_ACQUIRE) < lap) sched_yield();
    }
    shmem_free(token);
}

void test_contexts(void) {
    static const long options[] = {0, SHMEM_CTX_SERIALIZED, SHMEM_CTX_PRIVATE, SHMEM_CTX_NOSTORE,
                                   SHMEM_CTX_PRIVATE | SHMEM_CTX_SERIALIZED | SHMEM_CTX_NOSTORE};
    static shmem_ctx_t contexts[300] = {SHMEM_CTX_DEFAULT};
    const size_t count = quick ? 40 : LENGTH(contexts);
    shmem_team_t team = SHMEM_TEAM_INVALID;
    CHECK(shmem_ctx_get_team(contexts[0], &team) == 0 && team == SHMEM_TEAM_WORLD);
    CHECK(shmem_ctx_get_team(SHMEM_CTX_INVALID, &team) != 0 && team == SHMEM_TEAM_INVALID);
    CHECK(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &contexts[0]) != 0 && contexts[0] == SHMEM_CTX_INVALID);
    shmem_ctx_fence(SHMEM_CTX_INVALID);
    shmem_ctx_quiet(SHMEM_CTX_INVALID);
    shmem_ctx_pe_quiet(SHMEM_CTX_INVALID, &me, 1);
    shmem_ctx_destroy(SHMEM_CTX_INVALID);
    shmem_pe_quiet(NULL, 0);

    describe("many contexts, each completed by its destruction");
    size_t* slots = heap_memory(count * sizeof(size_t));
    for (size_t i = 0; i < count; ++i) {
        CHECK(shmem_ctx_create(options[i % LENGTH(options)], &contexts[i]) == 0);
        CHECK(shmem_ctx_get_team(contexts[i], &team) == 0 && team == SHMEM_TEAM_WORLD);
        CHECK(contexts[i] != SHMEM_CTX_DEFAULT && (i == 0 || contexts[i] != contexts[i - 1]));
        shmem_ctx_size_p(contexts[i], &slots[i], i + me, next_pe);
    }
    for (size_t i = 0; i < count; ++i) shmem_ctx_destroy(contexts[i]);
    shmem_sync_all();
    for (size_t i = 0; i < count; ++i) CHECK(slots[i] == i + previous_pe);
    shmem_free(slots);

    shmem_team_t reversed = reversed_team();
    shmem_ctx_t context = context_of(reversed, SHMEM_CTX_PRIVATE);
    CHECK(shmem_ctx_get_team(context, &team) == 0 && team == reversed);
    check_orders(context, 6);
    shmem_ctx_destroy(context);
    shmem_team_destroy(reversed);
}

// A session changes no result, whatever its estimate says.
static void check_session(shmem_ctx_t context, size_t estimate) {
    enum { BINS = 64 };
    const long updates = quick ? BINS * 8 : BINS * 80;
    long* bins = heap_memory(BINS * sizeof(long));
    long* tickets = private_memory(BINS * sizeof(long));
    shmem_ctx_session_start(context, SHMEM_CTX_SESSION_BATCH, NULL, 0);
    shmem_ctx_session_start(context, 0, &(shmem_ctx_session_config_t){estimate}, SHMEM_CTX_SESSION_TOTAL_OPS);
    for (long i = 0; i < updates * pes; ++i)
        shmem_ctx_long_atomic_add(context, &bins[i / pes % BINS], 2, (int)(i % pes));
    shmem_ctx_quiet(context);
    shmem_sync_all();
    for (int i = 0; i < BINS; ++i)
        shmem_ctx_long_atomic_fetch_inc_nbi(context, &tickets[i], &bins[i], number_in(context, next_pe));
    check_orders(context, 12);
    shmem_ctx_session_stop(context);
    shmem_ctx_session_stop(context);
    shmem_ctx_quiet(context);
    shmem_sync_all();
    describe("a session with an estimate of %zu", estimate);
    for (int i = 0; i < BINS; ++i) CHECK(tickets[i] == 2 * updates * pes / BINS && bins[i] == tickets[i] + 1);
    free(tickets);
    shmem_free(bins);
}

void test_sessions(void) {
    shmem_ctx_session_start(SHMEM_CTX_INVALID, SHMEM_CTX_SESSION_BATCH, NULL, 0);
    shmem_ctx_session_stop(SHMEM_CTX_INVALID);
    check_session(SHMEM_CTX_DEFAULT, 1);
    shmem_team_t reversed = reversed_team();
    check_session(context_of(reversed, 0), SIZE_MAX);
    shmem_team_destroy(reversed);
}

void test_counters(void) {
    enum { BYTES = 100000 };
    char* remote = arena(false, BYTES);
    char* local = private_memory(BYTES);
    shmem_ctx_t context = context_of(SHMEM_TEAM_WORLD, 0);
    shmemx_pcntr_t before;
    shmemx_pcntr_t after;
    shmemx_pcntr_t singly;
    shmemx_pcntr_get_all(context, &before);
    shmem_sync_all();
    shmem_ctx_putmem_nbi(context, remote, local, BYTES, next_pe);
    shmem_ctx_quiet(context);
    shmem_ctx_getmem(context, local, remote, BYTES, next_pe);
    shmemx_pcntr_get_all(context, &after);
    shmemx_pcntr_get_issued_write(context, &singly.pending_put);
    shmemx_pcntr_get_issued_read(context, &singly.pending_get);
    shmemx_pcntr_get_completed_write(context, &singly.completed_put);
    shmemx_pcntr_get_completed_read(context, &singly.completed_get);
    shmemx_pcntr_get_completed_target(&singly.target);
    const uint64_t each = shmem_ptr(remote, next_pe) ? 0 : 1;
    CHECK(before.pending_put == 0 && before.completed_put == 0 && before.pending_get == 0 && before.completed_get == 0);
    CHECK(after.pending_put == each && after.completed_put == each);
    CHECK(after.pending_get == each && after.completed_get == each);
    CHECK(singly.pending_put == each && singly.completed_put == each);
    CHECK(singly.pending_get == each && singly.completed_get == each);
    CHECK(singly.target >= after.target && after.target >= before.target);
    shmem_ctx_destroy(context);
    free(local);
}
