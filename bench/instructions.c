/* The program of bench/instructions: PE 0 issues bursts of one kind of operation, and sleeps before each quiet so that
 * hardly any idle polling is counted. */
#include <shmem.h>
#include <string.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

enum { burst = 32, bursts = 100, warm_up = 20, apart = 64 };

int main(int count, char** arguments) {
    shmem_init();
    const char* kind = count > 1 ? arguments[1] : "put";
    const int is_put = strcmp(kind, "put") == 0, is_get = strcmp(kind, "get") == 0;
    long* words = shmem_calloc((size_t)burst * apart, sizeof *words);
    long fetched[burst] = {0};
    for (long i = 0; i < burst && is_get; i++) words[i * apart] = i;
    shmem_barrier_all();
    for (int round = -warm_up; round < bursts && shmem_my_pe() == 0; round++) {
        if (round == 0) CALLGRIND_ZERO_STATS;
        for (long i = 0; i < burst; i++) {
            if (is_put)
                shmem_long_p(words + i * apart, i, 1);
            else if (is_get)
                shmem_long_get_nbi(fetched + i, words + i * apart, 1, 1);
            else
                shmem_long_atomic_fetch_add_nbi(fetched + i, words + i * apart, 1, 1);
        }
        usleep(20000);
        shmem_quiet();
    }
    CALLGRIND_DUMP_STATS;
    shmem_barrier_all();
    const long last = burst - 1, seen = is_put ? shmem_long_g(words + last * apart, 1) : fetched[last];
    if (shmem_my_pe() == 0 && seen != (is_put || is_get ? last : warm_up + bursts - 1)) shmem_global_exit(1);
    shmem_finalize();
}
