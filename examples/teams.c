// The PEs form a grid that is two wide, and each column adds up the numbers of its PEs.
#include <shmem.h>
#include <stdio.h>

enum { width = 2 };

static int mine, sum;  // A collective's arguments are symmetric.

int main(void) {
    shmem_init();
    mine = shmem_my_pe();

    shmem_team_t row, column;
    if (shmem_team_split_2d(SHMEM_TEAM_WORLD, width, NULL, 0, &row, NULL, 0, &column) != 0) shmem_global_exit(1);
    shmem_sum_reduce(column, &sum, &mine, 1);

    // Each team numbers its members from 0, so these are the PE's coordinates.
    const int x = shmem_team_my_pe(row), y = shmem_team_my_pe(column);
    printf("PE %d is at (%d, %d), and its column adds up to %d\n", mine, x, y, sum);

    int expected = 0;
    for (int pe = x; pe < shmem_n_pes(); pe += width) expected += pe;

    shmem_team_destroy(column);
    shmem_team_destroy(row);
    shmem_finalize();
    return sum != expected || y * width + x != mine;
}
