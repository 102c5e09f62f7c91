// Makes 2 barriers, 3 quiets and 4 puts, among routines that imply more of each.
#include <shmem.h>

int main(void) {
    static long lock, sum, sync[SHMEM_BARRIER_SYNC_SIZE];
    const long values[] = {1, 2, 3, 4};
    shmem_init();
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    long* words = shmem_calloc(4, sizeof(long));
    for (int i = 0; i < 3; ++i) {
        shmem_long_put(&words[i], &values[i], 1, next);
        shmem_quiet();
    }
    shmem_put(&words[3], &values[3], 1, next);
    shmem_barrier_all();
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
    shmem_barrier(0, 0, shmem_n_pes(), sync);
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &words[3], 1);
    shmem_barrier_all();
    const int is_wrong = words[0] != 1 || words[1] != 2 || words[2] != 3 || sum != 4L * shmem_n_pes();
    shmem_free(words);
    shmem_finalize();
    return is_wrong;
}
