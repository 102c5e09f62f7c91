/* As a language binding does, this module starts the library when it is loaded and leaves finalize to atexit. */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

static void finish(void) {
    const int me = shmem_my_pe();
    shmem_finalize();
    printf("PE %d finalized at exit\n", me);
}

int run_module(void) {
    shmem_init();
    long* word = shmem_calloc(1, sizeof *word);
    shmem_long_atomic_inc(word, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
    return atexit(finish) != 0 || *word != 1;
}
