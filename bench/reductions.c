/* Large reductions, and their extensions. Every case checks its result, and PE 0 prints the median of its times.
 *
 *   reductions MIB CASE...
 *
 *   float, uint16, bfloat16, half   a blocking sum
 *   overlap                         a non-blocking sum of floats, a sleep as long as the blocking sum, and the wait
 */
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t bytes;
static void *source, *dest;
static double pause_length;

static void sum_float(void) { shmem_float_sum_reduce(SHMEM_TEAM_WORLD, dest, source, bytes / 4); }
static void sum_uint16(void) { shmem_uint16_sum_reduce(SHMEM_TEAM_WORLD, dest, source, bytes / 2); }
static void sum_bfloat16(void) { shmemx_bfloat16_sum_reduce(SHMEM_TEAM_WORLD, dest, source, bytes / 2); }
static void sum_half(void) { shmemx_half_sum_reduce(SHMEM_TEAM_WORLD, dest, source, bytes / 2); }

static void overlap(void) {
    shmemx_req_h request;
    shmemx_float_sum_reduce_nb(SHMEM_TEAM_WORLD, dest, source, bytes / 4, &request);
    usleep((useconds_t)(1e6 * pause_length));
    shmemx_req_wait(&request);
}

static int compare(const void* a, const void* b) { return (*(double*)a > *(double*)b) - (*(double*)a < *(double*)b); }

/* Each word of the result is `one` on one PE and 0 on the others, so that it is the same in every format. */
static double median_time(void (*sum)(void)) {
    enum { TRIALS = 9 };
    const uint32_t one = 0x3c003c00;
    const size_t rounds = 1 + (4 << 20) / bytes;
    double times[TRIALS];
    for (size_t i = 0; i < bytes / 4; i++)
        ((uint32_t*)source)[i] = i % (size_t)shmem_n_pes() == (size_t)shmem_my_pe() ? one : 0;
    memset(dest, 0, bytes);
    for (int trial = 0; trial < TRIALS; trial++) {
        shmem_barrier_all();
        const double start = shmemx_wtime();
        for (size_t round = 0; round < rounds; round++) sum();
        times[trial] = (shmemx_wtime() - start) / (double)rounds;
    }
    for (size_t i = 0; i < bytes / 4; i++)
        if (((uint32_t*)dest)[i] != one) fputs("wrong result\n", stderr), shmem_global_exit(1);
    qsort(times, TRIALS, sizeof *times, compare);
    return times[TRIALS / 2];
}

int main(int count, char** arguments) {
    static const struct {
        const char* name;
        void (*sum)(void);
    } cases[] = {{"float", sum_float},
                 {"uint16", sum_uint16},
                 {"bfloat16", sum_bfloat16},
                 {"half", sum_half},
                 {"overlap", overlap}};
    bytes = count > 2 ? (size_t)(strtod(arguments[1], NULL) * (1 << 18)) * 4 : 0;
    if (bytes == 0) return fputs("Usage: reductions MIB float|uint16|bfloat16|half|overlap...\n", stderr), 2;
    shmem_init();
    source = shmem_malloc(bytes), dest = shmem_malloc(bytes);
    if (!dest) return 1;
    for (int i = 2; i < count; i++) {
        size_t n = 0;
        while (n < sizeof cases / sizeof *cases && strcmp(arguments[i], cases[n].name) != 0) n++;
        if (n == sizeof cases / sizeof *cases) fprintf(stderr, "%s is no case\n", arguments[i]), shmem_global_exit(2);
        if (cases[n].sum == overlap) pause_length = median_time(sum_float);
        const double time = median_time(cases[n].sum);
        if (shmem_my_pe() == 0) printf("%-10s %10.1f us\n", cases[n].name, 1e6 * time);
    }
    shmem_finalize();
}
