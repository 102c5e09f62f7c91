/* As a language binding does, this module starts the library when it is loaded and leaves finalize to atexit. */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

static void finish(void) {
    const int me = shmem_my_pe();
    shmem_finalize();
    printf("PE %d finalized at exit\n", me);
}

/* `variable` is a static one of the executable. */
int run_module(long* variable) {
    shmem_init();
    long* word = shmem_calloc(1, sizeof *word);
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    shmem_long_p(variable, 7, next);
    shmem_fence();
    shmem_long_atomic_inc(word, next);
    shmem_long_wait_until(word, SHMEM_CMP_NE, 0);
    const long seen = *variable;
    printf("heap %s, variables %s\n", shmem_ptr(word, next) ? "near" : "far",
           shmem_ptr(variable, next) ? "near" : "far");
    shmem_barrier_all();
    return atexit(finish) != 0 || *word != 1 || seen != 7;
}
