/* The program that `scaling` runs, for any OpenSHMEM 1.4 or later library. PE 0 prints lines of "case value unit".
 *
 *   scaling [growth | progress]      with neither, it only starts and ends
 */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double now(void) { return read_clock(CLOCK_MONOTONIC); }

static void report(const char* name, double value, const char* unit) {
    if (shmem_my_pe() == 0) printf("%s %g %s\n", name, value, unit);
}

static double mean_over_pes(double value) {
    static double shared;
    shared = value;
    shmem_barrier_all();
    double sum = 0;
    for (int pe = 0; pe < shmem_n_pes() && shmem_my_pe() == 0; pe++) sum += shmem_double_g(&shared, pe);
    shmem_barrier_all();
    return sum / shmem_n_pes();
}

/* The proportional set size splits each shared page among the processes that map it. */
static double pss_mebibytes(void) {
    FILE* file = fopen("/proc/self/smaps_rollup", "r");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        if (strncmp(line, "Pss:", 4) != 0) continue;
        fclose(file);
        return strtod(line + 4, NULL) / 1024;
    }
    fputs("scaling: /proc/self/smaps_rollup has no PSS\n", stderr);
    exit(1);
}

static void growth(double init_seconds) {
    enum { BARRIERS = 200 };
    static long counter;
    shmem_barrier_all();
    const double memory = pss_mebibytes();
    for (int i = 0; i < BARRIERS; i++) shmem_barrier_all(); /* These open the connections on all rails. */
    const double start = now();
    for (int i = 0; i < BARRIERS; i++) shmem_barrier_all();
    report("barrier", 1e6 * (now() - start) / BARRIERS, "us");
    report("shmem_init", 1e3 * mean_over_pes(init_seconds), "ms");
    report("memory_after_init", mean_over_pes(memory), "MiB");

    for (int pe = 0; pe < shmem_n_pes(); pe++) shmem_long_atomic_inc(&counter, pe);
    shmem_barrier_all();
    if (counter != shmem_n_pes()) shmem_global_exit(1);
    report("memory_all_to_all", mean_over_pes(pss_mebibytes()), "MiB");
}

static void compute(double seconds) {
    for (const double end = now() + seconds; now() < end;) continue;
}

static double cpu_of_other_threads(void) {
    return read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static int ascending(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static void progress(void) {
    enum { IDLE_SECONDS = 2, ATOMICS = 101 };
    static long counter, done;
    shmem_barrier_all();
    const double cpu = cpu_of_other_threads();
    compute(IDLE_SECONDS);
    report("runtime_threads_cpu", mean_over_pes(100 * (cpu_of_other_threads() - cpu) / IDLE_SECONDS), "%");

    if (shmem_my_pe() != 0) {
        while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE)) continue;
        return;
    }
    double seconds[ATOMICS];
    for (int i = 0; i < ATOMICS; i++) {
        const double start = now();
        if (shmem_long_atomic_fetch_inc(&counter, 1) != i) shmem_global_exit(1);
        seconds[i] = now() - start;
        compute(0.005); /* long enough for the target's progress thread to fall asleep again */
    }
    shmem_long_atomic_set(&done, 1, 1);
    report("busy_atomic_first", 1e6 * seconds[0], "us");
    qsort(seconds, ATOMICS, sizeof *seconds, ascending);
    report("busy_atomic_median", 1e6 * seconds[ATOMICS / 2], "us");
    report("busy_atomic_worst", 1e6 * seconds[ATOMICS - 1], "us");
}

int main(int argc, char** argv) {
    const double start = now();
    shmem_init();
    if (argc > 1 && strcmp(argv[1], "growth") == 0) growth(now() - start);
    if (argc > 1 && strcmp(argv[1], "progress") == 0) progress();
    shmem_finalize();
    return 0;
}
