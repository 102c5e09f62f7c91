/* Traffic that takes as many descriptors as a job can need. */
#include "faults.h"

/* Under round-robin the stripes of each put open a connection on every rail. */
CASE(all_to_all) {
    const size_t bytes = 256 * KIB, words = bytes / WORD;
    uint64_t *data = symmetric(bytes * (size_t)pes), *source = private_memory(bytes);
    fill(source, bytes, (uint64_t)me);
    for (int pe = 0; pe < pes; pe++) shmem_putmem_nbi(data + (size_t)me * words, source, bytes, (me + pe) % pes);
    shmem_barrier_all();
    for (int pe = 0; pe < pes; pe++) verify(data + (size_t)pe * words, bytes, (uint64_t)pe, "put");
    if (me == 0) printf("all %d PEs reach each other\n", pes);
    free(source);
}
