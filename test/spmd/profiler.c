// A profiling library that counts calls of three routines, each of which the runtime also has a use for.
#include <pshmem.h>
#include <stdio.h>

static int barriers, quiets, puts_made;

void shmem_barrier_all(void) {
    ++barriers;
    pshmem_barrier_all();
}

void shmem_quiet(void) {
    ++quiets;
    pshmem_quiet();
}

void shmem_long_put(long* dest, const long* source, size_t count, int pe) {
    ++puts_made;
    pshmem_long_put(dest, source, count, pe);
}

__attribute__((destructor)) static void report(void) {
    printf("counted %d barriers, %d quiets, %d puts\n", barriers, quiets, puts_made);
}
