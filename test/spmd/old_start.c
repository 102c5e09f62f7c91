// A program from before shmem_init: it starts twice and never finalizes. The last put of a PE that has returned still
// arrives, and its memory stays in reach until all have returned.
#include <shmem.h>
#include <stdio.h>
#include <unistd.h>

static long returned;
static int number;

int main(void) {
    start_pes(0);
    start_pes(99);
    number = _my_pe();
    shmem_barrier_all();
    if (number > 0) {
        shmem_long_add(&returned, 1, 0);
        return 0;
    }
    shmem_long_wait_until(&returned, SHMEM_CMP_EQ, _num_pes() - 1);
    usleep(100000);
    for (int pe = 0; pe < _num_pes(); ++pe)
        if (shmem_int_g(&number, pe) != pe) return 1;
    puts("the put arrived");
    return 0;
}
