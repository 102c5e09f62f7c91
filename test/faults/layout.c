/* Built twice: position-independent, and at a fixed address with one more variable.
 *
 *   layout [heap]     puts to the next PE's heap and, unless told "heap", to its data and bss
 *
 * A thread writes to static variables while the library starts.
 */
#include <shmem.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counting_thread.h"

enum { BSS_WORDS = 1 << 25 };

#ifdef FIXED_ADDRESS
long another_variable[1000] = {1};
#endif
static long in_data = 1, in_bss[BSS_WORDS];

static long was_told;

/* As the caches of registered memory in MPI and libfabric do, this watches for pages that are replaced. */
void* mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) {
    if (flags & MAP_FIXED && (size_t)((char*)&in_data - (char*)address) < size) was_told++;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void*)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

static void exchange(long* word) {
    const int me = shmem_my_pe(), next = (me + 1) % shmem_n_pes();
    shmem_barrier_all();
    shmem_long_p(word, 100 + next, next);
    shmem_barrier_all();
    if (*word != 100 + me || shmem_long_g(word, next) != 100 + next) shmem_global_exit(99);
}

int main(int argc, char** argv) {
    /* Even where addresses are not randomized, each PE then gets its heap at another one. */
    const char* rank = getenv("PMIX_RANK");
    const size_t gap = (size_t)(1 + (rank ? strtol(rank, NULL, 10) : 0)) * ((1 << 30) + (1 << 16));
    if (mmap(NULL, gap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED) return 99;
    in_bss[BSS_WORDS / 2] = 5;

    start_counting();
    shmem_init();
    if (!stop_counting()) return 98;
    exchange(shmem_malloc(sizeof(long)));
    if (argc < 2 || strcmp(argv[1], "heap") != 0) {
        if (in_data != 1 || in_bss[BSS_WORDS / 2] != 5) return 99;
        const int next = (shmem_my_pe() + 1) % shmem_n_pes();
        long* block = shmem_malloc(sizeof *block);
        exchange(&in_data);
        if (shmem_ptr(block, next) && (!shmem_ptr(&in_data, next) || was_told != 1)) return 97;
        exchange(&in_bss[0]);
        exchange(&in_bss[BSS_WORDS - 1]);
    }
    shmem_finalize();
    return 0;
}
