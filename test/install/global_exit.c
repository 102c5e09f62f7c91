// global_exit STATUS: the last PE ends the job while PE 0 computes and the rest wait. All have output in their buffers.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
    static char buffer[BUFSIZ];
    if (argc != 2 || setvbuf(stdout, buffer, _IOFBF, sizeof buffer) != 0) return 2;
    shmem_init();
    printf("buffered by PE %d\n", shmem_my_pe());
    shmem_barrier_all();

    if (shmem_my_pe() == shmem_n_pes() - 1) shmem_global_exit((int)strtol(argv[1], NULL, 10));
    for (volatile int computing = shmem_my_pe() == 0; computing;) continue;
    shmem_barrier_all();
    return 1;
}
