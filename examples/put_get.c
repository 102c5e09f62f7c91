// Each PE writes to its neighbour on a ring, and reads from it. The neighbour's code takes no part in either.
#include <shmem.h>
#include <stdio.h>

enum { count = 1000 };

// Static variables are symmetric: each PE has a copy, and its own address names the others' copies too.
static int greeted_by;

int main(void) {
    shmem_init();
    const int me = shmem_my_pe(), pes = shmem_n_pes();
    const int next = (me + 1) % pes, previous = (me + pes - 1) % pes;

    // So are blocks of the symmetric heap, which all PEs allocate together. The local side can be any memory.
    long* inbox = shmem_malloc(count * sizeof(long));
    long sent[count], read_back[count];
    for (long i = 0; i < count; ++i) sent[i] = me + i * pes;

    shmem_put(inbox, sent, count, next);
    shmem_p(&greeted_by, me, next);
    shmem_barrier_all();  // Only now is every PE's put known to have arrived.
    shmem_get(read_back, inbox, count, next);

    int wrong = greeted_by != previous;
    for (long i = 0; i < count; ++i) wrong += inbox[i] != previous + i * pes || read_back[i] != sent[i];
    printf("PE %d got %d numbers from PE %d, %d of them wrong\n", me, count, greeted_by, wrong);

    shmem_free(inbox);
    shmem_finalize();
    return wrong != 0;
}
