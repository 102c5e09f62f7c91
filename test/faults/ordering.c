/* Each way to order two operations, tried where one rail is far slower than the rest.
 * The writer is PE 0, the target PE 1, and the witness PE 2, each on a host of its own. */
#include "faults.h"

enum { WRITER, TARGET, WITNESS };
#define MOST_BYTES MIB

static uint64_t *data, *source;
static uint64_t flag, round_number;
static long lock;
static shmem_ctx_t context;
static char label[128];

/* The forms in which data can travel: stripes, one operation on one rail, and records in batches. */

static void put_whole(shmem_ctx_t ctx, size_t bytes) { shmem_ctx_putmem(ctx, data, source, bytes, TARGET); }
static void put_nbi(shmem_ctx_t ctx, size_t bytes) { shmem_ctx_putmem_nbi(ctx, data, source, bytes, TARGET); }

static void put_words(shmem_ctx_t ctx, size_t bytes) {
    for (size_t i = 0; i < bytes / WORD; i++) shmem_ctx_uint64_p(ctx, &data[i], source[i], TARGET);
}

static void set_words(shmem_ctx_t ctx, size_t bytes) {
    for (size_t i = 0; i < bytes / WORD; i++) shmem_ctx_uint64_atomic_set(ctx, &data[i], source[i], TARGET);
}

static void put_pieces(shmem_ctx_t ctx, size_t bytes) {
    for (size_t i = 0; i < bytes / WORD; i += 32) shmem_ctx_uint64_put(ctx, &data[i], &source[i], 32, TARGET);
}

static const struct form {
    const char* name;
    void (*put)(shmem_ctx_t ctx, size_t bytes);
    size_t bytes;
    int rounds; /* a form that takes one rail at a time needs more rounds to meet the slow one */
} forms[] = {{"a large put", put_whole, MOST_BYTES, 1}, {"a large non-blocking put", put_nbi, MOST_BYTES, 1},
             {"one medium put", put_nbi, 48 * KIB, 7},  {"many small puts", put_pieces, 192 * KIB, 2},
             {"single words", put_words, 2 * KIB, 3},   {"atomics", set_words, 2 * KIB, 3}};

/* The ways to make a flag follow the data. */

static void fence_then_put(const struct form* form) {
    form->put(SHMEM_CTX_DEFAULT, form->bytes);
    shmem_fence();
    shmem_uint64_p(&flag, round_number, TARGET);
}

static void fence_then_atomic(const struct form* form) {
    form->put(SHMEM_CTX_DEFAULT, form->bytes);
    shmem_fence();
    shmem_uint64_atomic_set(&flag, round_number, TARGET);
}

static void fence_in_session(const struct form* form) {
    const shmem_ctx_session_config_t configuration = {0};
    shmem_ctx_session_start(context, SHMEM_CTX_SESSION_BATCH, &configuration, 0);
    form->put(context, form->bytes);
    shmem_ctx_fence(context);
    shmem_ctx_signal_set(context, &flag, round_number, TARGET);
    shmem_ctx_session_stop(context);
    shmem_ctx_quiet(context);
}

/* The flag takes another context, so that only completion can keep it behind. */
static void quiet_then_put(const struct form* form) {
    form->put(context, form->bytes);
    shmem_ctx_quiet(context);
    shmem_uint64_p(&flag, round_number, TARGET);
}

static void pe_quiet_then_put(const struct form* form) {
    form->put(context, form->bytes);
    shmem_ctx_pe_quiet(context, (const int[]){TARGET}, 1);
    shmem_uint64_p(&flag, round_number, TARGET);
}

static void with_signal(const struct form* form) {
    shmem_putmem_signal(data, source, form->bytes, &flag, round_number, SHMEM_SIGNAL_SET, TARGET);
}

static void with_signal_nbi(const struct form* form) {
    shmem_putmem_signal_nbi(data, source, form->bytes, &flag, round_number, SHMEM_SIGNAL_ADD, TARGET);
}

static void begin_round(const char* way, const struct form* form) {
    snprintf(label, sizeof label, "%s, after %s", way, form->name);
    flag = 0;
    shmem_barrier_all();
    fill(source, form->bytes, ++round_number);
}

static void try_flag(const char* name, void (*way)(const struct form*), const struct form* form) {
    begin_round(name, form);
    if (me == WRITER) way(form);
    if (me != TARGET) return;
    shmem_uint64_wait_until(&flag, SHMEM_CMP_EQ, round_number);
    verify(data, form->bytes, round_number, label);
}

static void try_barrier(const struct form* form) {
    begin_round("barrier", form);
    if (me == WRITER) form->put(SHMEM_CTX_DEFAULT, form->bytes);
    shmem_barrier_all();
    if (me == TARGET) verify(data, form->bytes, round_number, label);
}

static void try_lock(const struct form* form) {
    if (me == WRITER) shmem_set_lock(&lock);
    begin_round("release of a lock", form);
    if (me == WRITER) form->put(SHMEM_CTX_DEFAULT, form->bytes);
    if (me == TARGET) {
        shmem_set_lock(&lock);
        verify(data, form->bytes, round_number, label);
    }
    if (me != WITNESS) shmem_clear_lock(&lock);
    shmem_barrier_all();
}

/* The witness only passes the word on, in half of the rounds: its own get could be held up by the slow rail too. */
static void try_witness(const struct form* form, bool reads_itself) {
    begin_round("quiet, seen from a third PE", form);
    if (me == WRITER) {
        form->put(SHMEM_CTX_DEFAULT, form->bytes);
        shmem_quiet();
        shmem_uint64_p(&flag, round_number, WITNESS);
    } else if (me == WITNESS) {
        shmem_uint64_wait_until(&flag, SHMEM_CMP_EQ, round_number);
        if (reads_itself) {
            memset(source, 0, form->bytes);
            shmem_getmem(source, data, form->bytes, TARGET);
            verify(source, form->bytes, round_number, label);
        }
        shmem_uint64_p(&flag, round_number, TARGET);
    } else {
        shmem_uint64_wait_until(&flag, SHMEM_CMP_EQ, round_number);
        verify(data, form->bytes, round_number, label);
    }
}

/* After the fence, words spread over the data get new values, by put or by atomic. */
static void try_overwrite(const struct form* form, bool by_atomic) {
    const size_t words = form->bytes / WORD, step = words / 16;
    begin_round("a later write to the same words", form);
    if (me == WRITER) {
        form->put(SHMEM_CTX_DEFAULT, form->bytes);
        shmem_fence();
        for (size_t i = step - 1; i < words; i += step)
            (by_atomic ? shmem_uint64_atomic_set : shmem_uint64_p)(&data[i], round_number, TARGET);
    }
    shmem_barrier_all();
    for (size_t i = 0; i < words && me == TARGET; i++)
        REQUIRE(data[i] == (i % step == step - 1 ? round_number : source[i]), "%s: word %zu is old or wrong", label, i);
}

/* The reverse: a large put after the fence must win over whatever form came before. */
static void try_large_overwrite(const struct form* form) {
    begin_round("a later large put to the same words", form);
    uint64_t* newer = private_memory(MOST_BYTES / 4);
    fill(newer, MOST_BYTES / 4, ++round_number);
    if (me == WRITER) {
        form->put(SHMEM_CTX_DEFAULT, form->bytes);
        shmem_fence();
        shmem_putmem(data, newer, MOST_BYTES / 4, TARGET);
    }
    shmem_barrier_all();
    if (me == TARGET) verify(data, MOST_BYTES / 4, round_number, label);
    free(newer);
}

CASE(ordering) {
    REQUIRE(pes == 3 && shmem_ctx_create(0, &context) == 0, "needs three PEs and a context");
    data = symmetric(MOST_BYTES);
    source = private_memory(MOST_BYTES);
    for (const struct form* form = forms; form < forms + COUNT(forms); form++) {
        for (int round = 0; round < form->rounds; round++) {
            try_flag("fence and put", fence_then_put, form);
            try_flag("fence and atomic", fence_then_atomic, form);
            try_flag("fence and signal in a session", fence_in_session, form);
            try_flag("quiet", quiet_then_put, form);
            try_flag("quiet toward one PE", pe_quiet_then_put, form);
            try_flag("put-with-signal", with_signal, form);
            try_flag("non-blocking put-with-signal", with_signal_nbi, form);
            try_barrier(form);
            try_lock(form);
            for (int variant = 0; variant < 2; variant++) {
                try_witness(form, variant);
                try_overwrite(form, variant);
            }
            try_large_overwrite(form);
        }
    }
    shmem_ctx_destroy(context);
    free(source);
}
