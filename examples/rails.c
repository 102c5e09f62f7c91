// PE 0 sends data to the last PE, and shows how its rails shared the work. Try it with each SHMEM_OFI_TX_POLICY.
//
//   oshrun --host host0,host1 -x SHMEM_OFI_TX_POLICY=adaptive ./rails
#include <shmem.h>
#include <shmemx.h>
#include <stdio.h>

enum { words = 4 << 20, rounds = 8, most_rails = 64 };

static uint64_t message[words];

static void show_rails(void) {
    shmemx_rail_t rails[most_rails];
    const int count = shmemx_query_rails(rails, most_rails, sizeof rails[0]);
    if (count == 0) puts("  No rail was opened: PEs of one host use shared memory.");
    for (int i = 0; i < count && i < most_rails; ++i)
        printf("  %-10s %-18s carried %10llu bytes\n", rails[i].device, rails[i].address,
               (unsigned long long)rails[i].bytes_sent);
}

int main(void) {
    shmem_init();
    const int me = shmem_my_pe(), last = shmem_n_pes() - 1;
    uint64_t* inbox = shmem_calloc(words, sizeof(uint64_t));
    if (!inbox) shmem_global_exit(1);

    if (me == 0) {
        for (int i = 0; i < words; ++i) message[i] = i;
        const double start = shmemx_wtime();
        // The program says nothing of NICs. Each put is cut into stripes, and the policy finds each a rail.
        for (int round = 0; round < rounds; ++round) {
            shmem_put_nbi(inbox, message, words, last);
            shmem_quiet();
        }
        const double seconds = shmemx_wtime() - start, bytes = (double)rounds * sizeof message;
        printf("PE 0 put %.0f bytes to PE %d at %.0f MB/s\n", bytes, last, bytes / seconds / 1e6);
        show_rails();
        fflush(stdout);
    }
    shmem_barrier_all();

    int wrong = 0;
    if (me == last) {
        for (int i = 0; i < words; ++i) wrong += inbox[i] != (uint64_t)i;
        printf("PE %d found that the data arrived %s\n", me, wrong ? "damaged" : "intact");
    }
    shmem_free(inbox);
    shmem_finalize();
    return wrong != 0;
}
