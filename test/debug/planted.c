/* A program for the profiler, with known habits. The tests look up lines by the comments at their ends. */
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

/* Names that a page or a JSON text must not take for markup. */
CASE(odd_names) {
#line 7 "<script>alert(\"&\\\377\")</script>.c"
    shmem_barrier_all();
}
