/* shmemx_pcntr_* count the program's operations, and not the batches or stripes that carry them. */
#include "faults.h"

#define LARGE MIB
enum { BLOCKS = 5, MANY = 3000, FEW = 6 };

static shmem_ctx_t context;
static uint64_t *remote, *local, variable;

static void put_word(int pe, size_t i) { shmem_ctx_uint64_p(context, remote + i, i, pe); }
static void put_variable(int pe, size_t i) { shmem_ctx_uint64_p(context, &variable, i, pe); }
static void put_adjoining(int pe, size_t i) { shmem_ctx_uint64_put_nbi(context, remote + 8 * i, local + 8 * i, 8, pe); }
static void put_strided(int pe, size_t i) { shmem_ctx_uint64_iput(context, remote + i, local, 2, 3, BLOCKS, pe); }
static void put_blocks(int pe, size_t i) { shmem_ctx_uint64_ibput(context, remote + i, local, 8, 9, 4, BLOCKS, pe); }
static void add(int pe, size_t i) { shmem_ctx_uint64_atomic_add(context, remote, i, pe); }
static void set_signal(int pe, size_t i) { shmem_ctx_signal_set(context, &variable, i, pe); }
static void get_word(int pe, size_t i) { shmem_ctx_uint64_g(context, remote + i, pe); }
static void get_adjoining(int pe, size_t i) { shmem_ctx_uint64_get_nbi(context, local + 8 * i, remote + 8 * i, 8, pe); }
static void get_strided(int pe, size_t i) { shmem_ctx_uint64_iget(context, local, remote + i, 2, 3, BLOCKS, pe); }
static void fetch_add(int pe, size_t i) { shmem_ctx_uint64_atomic_fetch_add(context, remote, i, pe); }
static void swap_nbi(int pe, size_t i) { shmem_ctx_uint64_atomic_swap_nbi(context, local + i, remote, i, pe); }

static void put_with_signal(int pe, size_t i) {
    shmem_ctx_uint64_put_signal(context, remote + i, local, 2, &variable, 1, SHMEM_SIGNAL_ADD, pe);
}

static size_t large_at(size_t i) { return i * (LARGE / WORD); }

static void put_large(int pe, size_t i) {
    shmem_ctx_putmem_nbi(context, remote + large_at(i), local + large_at(i), LARGE, pe);
}

static void put_large_with_signal(int pe, size_t i) {
    shmem_ctx_putmem_signal_nbi(context, remote + large_at(i), local, LARGE, &variable, 1, SHMEM_SIGNAL_ADD, pe);
}

static void get_large(int pe, size_t i) {
    shmem_ctx_getmem_nbi(context, local + large_at(i), remote + large_at(i), LARGE, pe);
}

static const struct form {
    const char* name;
    void (*issue)(int pe, size_t i);
    uint64_t calls, writes, reads; /* The last two are for each call. */
    bool is_small;
} forms[] = {
    {"puts of a word", put_word, MANY, 1, 0, true},
    {"puts to a variable", put_variable, MANY, 1, 0, true},
    {"adjoining puts", put_adjoining, MANY, 1, 0, true},
    {"strided puts", put_strided, FEW, BLOCKS, 0, true},
    {"puts of blocks", put_blocks, FEW, BLOCKS, 0, true},
    {"atomic additions", add, MANY, 1, 0, true},
    {"signals", set_signal, FEW, 1, 0, true},
    {"puts with a signal", put_with_signal, FEW, 2, 0, true},
    {"gets of a word", get_word, FEW, 0, 1, true},
    {"adjoining gets", get_adjoining, MANY, 0, 1, true},
    {"strided gets", get_strided, FEW, 0, BLOCKS, true},
    {"fetching additions", fetch_add, FEW, 0, 1, true},
    {"non-blocking swaps", swap_nbi, MANY, 0, 1, true},
    {"large puts", put_large, FEW, 1, 0, false},
    {"large puts with a signal", put_large_with_signal, FEW, 2, 0, false},
    {"large gets", get_large, FEW, 0, 1, false},
};

static shmemx_pcntr_t counts_of(shmem_ctx_t counted) {
    shmemx_pcntr_t counts;
    shmemx_pcntr_get_all(counted, &counts);
    return counts;
}

static void require_count(const struct form* form, const char* what, uint64_t count, uint64_t expected) {
    REQUIRE(count == expected, "%s: %lu %s were counted, instead of %lu", form->name, (unsigned long)count, what,
            (unsigned long)expected);
}

static void count_form(const struct form* form, shmem_ctx_t idle) {
    const uint64_t calls = me == 0 ? form->calls * (uint64_t)(pes - 1) : 0;
    const shmemx_pcntr_t before = counts_of(context);
    shmem_barrier_all();
    for (size_t i = 0; i < form->calls && me == 0; i++)
        for (int pe = 1; pe < pes; pe++) form->issue(pe, i);
    const shmemx_pcntr_t issued = counts_of(context);
    shmem_ctx_quiet(context);
    const shmemx_pcntr_t after = counts_of(context);
    require_count(form, "issued writes", issued.pending_put - before.pending_put, calls * form->writes);
    require_count(form, "issued reads", issued.pending_get - before.pending_get, calls * form->reads);
    require_count(form, "completed writes", after.completed_put - before.completed_put, calls * form->writes);
    require_count(form, "completed reads", after.completed_get - before.completed_get, calls * form->reads);
    shmem_barrier_all();
    const shmemx_pcntr_t other = counts_of(idle);
    require_count(form, "operations of another context", other.pending_put + other.pending_get, 0);
    if (form->is_small && argument_is(0, "batched"))
        require_count(form, "operations on this PE", other.target - before.target,
                      me == 0 ? 0 : form->calls * (form->writes + form->reads));
}

/* counters [batched]. PE 0 needs a host of its own. A target sees only batched operations, so only those are judged. */
CASE(counters) {
    const long options[] = {0, SHMEM_CTX_PRIVATE};
    remote = symmetric(FEW * LARGE), local = private_memory(FEW * LARGE);
    shmem_ctx_t idle = new_context(0);
    for (size_t i = 0; i < COUNT(options); i++) {
        context = new_context(options[i]);
        for (const struct form* form = forms; form < forms + COUNT(forms); form++) count_form(form, idle);
        shmem_ctx_destroy(context);
    }
    shmem_ctx_destroy(idle);
    free(local);
}
