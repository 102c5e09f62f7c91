// PEs share out tasks through a counter on PE 0, so a faster PE takes more of them.
#include <shmem.h>
#include <stdio.h>

static const long tasks = 1000;
static long next_task, sum;

int main(void) {
    shmem_init();

    long task, taken = 0;
    // A fetching atomic waits for its answer, and no two PEs get the same one.
    while ((task = shmem_atomic_fetch_inc(&next_task, 0)) < tasks) {
        shmem_atomic_add(&sum, task * task, 0);  // This one does not wait.
        ++taken;
    }
    shmem_barrier_all();

    const long total = shmem_atomic_fetch(&sum, 0);
    printf("PE %d took %ld tasks; the squares below %ld add up to %ld\n", shmem_my_pe(), taken, tasks, total);
    shmem_finalize();
    return total != (tasks - 1) * tasks * (2 * tasks - 1) / 6;
}
