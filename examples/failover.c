// PE 0 streams data to the last PE for some seconds, and shows the rate over time. Pull a cable meanwhile.
//
//   oshrun --host host0,host1 -x SHMEM_OFI_TX_POLICY=adaptive ./failover 30
#include <shmem.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

enum { words = 1 << 20, most_rails = 64 };

static uint64_t message[words], inbox[2][words], sent, checked, total;

static void show(double time, double megabytes_a_second) {
    shmemx_rail_t rails[most_rails];
    const int count = shmemx_query_rails(rails, most_rails, sizeof rails[0]);
    printf("%5.1f s %6.0f MB/s", time, megabytes_a_second);
    for (int i = 0; i < count && i < most_rails; ++i)
        if (rails[i].links_down > 0) printf("  without %s", rails[i].device);
    puts("");
    fflush(stdout);
}

// The program says nothing of failures. The target checks one inbox while the other fills.
static void send(double seconds, int target) {
    const double start = shmemx_wtime();
    double shown = 0;
    for (uint64_t round = 1, since_shown = 1, is_last = 0; !is_last; ++round, ++since_shown) {
        for (int i = 0; i < words; i += 512) message[i] = round;
        if (round > 2) shmem_signal_wait_until(&checked, SHMEM_CMP_GE, round - 2);
        is_last = shmemx_wtime() - start > seconds;
        if (is_last) {
            shmem_signal_set(&total, round, target);
            shmem_fence();
        }
        shmem_put_signal(inbox[round % 2], message, words, &sent, round, SHMEM_SIGNAL_SET, target);
        shmem_fence();
        const double time = shmemx_wtime() - start;
        if (time - shown < 0.5) continue;
        show(time, (double)since_shown * sizeof message / (time - shown) / 1e6);
        shown = time, since_shown = 0;
    }
}

static int receive(void) {
    int wrong = 0;
    for (uint64_t round = 1;; ++round) {
        shmem_signal_wait_until(&sent, SHMEM_CMP_GE, round);
        for (int i = 0; i < words; i += 512) wrong += inbox[round % 2][i] != round;
        shmem_signal_set(&checked, round, 0);
        if (shmem_signal_fetch(&total) == round) break;
    }
    printf("PE %d found that the data arrived %s\n", shmem_my_pe(), wrong ? "damaged" : "intact");
    return wrong;
}

int main(int argc, char** argv) {
    shmem_init();
    const int me = shmem_my_pe(), last = shmem_n_pes() - 1;
    if (last == 0) {
        fputs("This example needs two PEs or more.\n", stderr);
        shmem_global_exit(1);
    }
    if (me == 0) send(argc > 1 ? strtod(argv[1], NULL) : 0.5, last);
    const int wrong = me == last ? receive() : 0;
    shmem_finalize();
    return wrong != 0;
}
