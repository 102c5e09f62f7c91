// Every PE says who it is.
//
//   oshcc -o hello hello.c && oshrun -n 4 ./hello
#include <shmem.h>
#include <stdio.h>

int main(void) {
    shmem_init();
    const int me = shmem_my_pe(), pes = shmem_n_pes();
    printf("Hello from PE %d of %d\n", me, pes);
    shmem_finalize();
    return me < 0 || me >= pes;
}
