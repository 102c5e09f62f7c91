/* Usage: limits forget|exit|contexts. Each ends with a race on `word`. */
#include <shmem.h>
#include <string.h>

static long word, flag;

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    shmem_init();
    const int me = shmem_my_pe();
    if (strcmp(argv[1], "forget") == 0) {
        /* A flag is forgotten before it is seen, and must still order what came before it. */
        const size_t size = 160 << 20;
        char* block = shmem_malloc(size);
        if (me == 0) {
            shmem_long_p(&flag, 1, 1);
            for (int n = 0; n < 2; ++n) shmem_fence(), shmem_char_iput(block, block, 64, 0, size / 64, 1);
            shmem_fence();
            shmem_long_p(&flag, 2, 1);
            shmem_char_iput(block + 1, block, 64, 0, size / 64, 1);
        }
        shmem_sync_all();
        if (me == 1) shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 2), shmem_char_g(block + size - 64, 1);
        shmem_barrier_all();
    } else if (strcmp(argv[1], "contexts") == 0) {
        static shmem_ctx_t contexts[1000];
        for (int n = 0; n < 1000; ++n)
            shmem_ctx_create(0, &contexts[n]), shmem_ctx_long_atomic_inc(contexts[n], &flag, 0);
        for (int n = 0; n < 1000; ++n) shmem_ctx_destroy(contexts[n]);
    }
    for (int n = 0; n < 10; ++n) shmem_long_p(&word, me, 0), shmem_fence();
    shmem_barrier_all();
    if (strcmp(argv[1], "exit") == 0) shmem_global_exit(0);
    shmem_finalize();
    return 0;
}
