/* The ways in which a job starts and ends. */
#include <malloc.h>
#include <signal.h>
#include <sys/wait.h>

#include "faults.h"

static uint64_t never;

static void wait_for_ever(void) { shmem_uint64_wait_until(&never, SHMEM_CMP_NE, 0); }

/* PE 0 waits on a variable, PE 1 in a barrier, and any others compute. None of them would ever end. */
static void keep_busy(void) {
    if (me == 0) wait_for_ever();
    if (me == 1) shmem_barrier_all();
    if (me == 1) wait_for_ever();
    while (!__atomic_load_n(&never, __ATOMIC_RELAXED)) continue;
}

/* last_pe global_exit|exit|_exit|error|stay|signal NUMBER. Each PE first prints its process number. */
BARE_CASE(last_pe) {
    start();
    static long first_process;
    if (me == 0) shmem_long_p(&first_process, getpid(), pes - 1);
    printf("process %d\n", getpid());
    fflush(stdout);
    shmem_barrier_all();
    if (me != pes - 1) keep_busy();
    const int number = (int)number_argument(1);
    printf("last words, with no newline. ");
    if (argument_is(0, "global_exit")) shmem_global_exit(number);
    if (argument_is(0, "exit")) exit(number);
    if (argument_is(0, "_exit")) _exit(number);
    if (argument_is(0, "error")) shmem_long_p((long*)&never, 0, -1);
    if (argument_is(0, "stay")) wait_for_ever();
    /* A child holds copies of our descriptors, as a data loader's workers do. It lives as long as PE 0. */
    if (fork() == 0) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%ld/fd/2", first_process);
        while (access(path, F_OK) == 0) nap(0.05);
        _exit(0);
    }
    raise(number);
    fail_check("still alive");
}

static int failing_gather(const void* mine, void* all, size_t bytes, void* result) {
    memcpy(all, mine, bytes);
    return *(int*)result;
}

BARE_CASE(bad_gathers) {
    int three = 3, zero = 0, is_initialized;
    REQUIRE(shmemx_init_with(2, 2, failing_gather, &zero) != 0, "a number beyond the count was accepted");
    REQUIRE(shmemx_init_with(0, 2, NULL, NULL) != 0, "no gather was accepted");
    REQUIRE(shmemx_init_with(0, 2, failing_gather, &three) != 0, "a failed gather was accepted");
    REQUIRE(shmemx_init_with(1, 2, failing_gather, &zero) != 0, "a wrong rank was accepted");
    shmem_query_initialized(&is_initialized);
    REQUIRE(!is_initialized, "the library is initialized");
    REQUIRE(shmemx_init_with(0, 1, failing_gather, &zero) == 0 && shmem_n_pes() == 1, "a lone PE was refused");
    REQUIRE(shmemx_init_with(0, 1, failing_gather, &zero) != 0, "a second start was accepted");
    shmem_finalize();
}

struct holdings {
    long descriptors, threads, allocated_kib, mapped_kib;
};

static struct holdings holdings(void) {
    nap(0.05); /* A thread that has been joined stays in /proc a moment longer. */
    return (struct holdings){entries_in("/proc/self/fd"), entries_in("/proc/self/task"),
                             (long)(mallinfo2().uordblks / KIB), proc_number("/proc/self/status", "VmSize:")};
}

/* Finalize follows non-blocking puts and atomics between all PEs, with no quiet and at a different moment on each. */
static void cycle(uint64_t* random) {
    static uint64_t arrivals;
    const size_t bytes = KIB * WORD;
    arrivals = 0;
    start();
    uint64_t *data = symmetric(bytes * (size_t)pes), *source = symmetric(bytes);
    *random += (uint64_t)me;
    const uint64_t stamp = next_random(random);
    fill(source, bytes, stamp);
    for (int pe = 0; pe < pes; pe++) {
        shmem_putmem_nbi(data + (size_t)me * KIB, source, bytes, pe);
        shmem_uint64_atomic_inc(&arrivals, pe);
        if (next_random(random) % 4 == 0) nap(1e-6 * (double)(next_random(random) % 1000));
    }
    shmem_finalize();
    REQUIRE(arrivals == (uint64_t)pes, "finalize did not complete all atomics");
}

/* cycles COUNT */
BARE_CASE(cycles) {
    enum { WARM_UP = 10 };
    uint64_t random = (uint64_t)getpid();
    for (int i = 0; i < WARM_UP; i++) cycle(&random);
    const struct holdings before = holdings();
    const long count = number_argument(0) - WARM_UP;
    for (long i = 0; i < count; i++) cycle(&random);
    const struct holdings after = holdings();
    REQUIRE(after.descriptors <= before.descriptors, "descriptors: %ld, then %ld", before.descriptors,
            after.descriptors);
    REQUIRE(after.threads <= before.threads, "threads: %ld, then %ld", before.threads, after.threads);
    /* PMIx keeps what each start-up published, and malloc may add an arena of 64 MiB for a thread. */
    REQUIRE(after.allocated_kib <= before.allocated_kib + 4 * count * pes, "allocated KiB: %ld, then %ld",
            before.allocated_kib, after.allocated_kib);
    REQUIRE(after.mapped_kib <= before.mapped_kib + (160 << 10), "mapped KiB: %ld, then %ld", before.mapped_kib,
            after.mapped_kib);
}

CASE(fork_and_system) {
    static uint64_t in_data[KIB] = {1}, in_bss[MIB / WORD];
    uint64_t* const variables[] = {in_data, in_bss + MIB / WORD - KIB, symmetric(sizeof in_data)};
    for (size_t i = 0; i < COUNT(variables); i++) fill(variables[i], sizeof in_data, i);

    const pid_t child = fork();
    if (child == 0) {
        for (size_t i = 0; i < COUNT(variables); i++) {
            verify(variables[i], sizeof in_data, i, "the child's copy");
            memset(variables[i], 0xff, sizeof in_data);
        }
        exit(0); /* This runs the exit handlers, and the runtime's must know that it is not in a PE. */
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0, "the child ended with wait status %d", status);
    run("true");
    shmem_barrier_all();

    for (size_t i = 0; i < COUNT(variables); i++) {
        uint64_t copy[KIB];
        shmem_getmem(copy, variables[i], sizeof copy, (me + 1) % pes);
        verify(copy, sizeof copy, i, "a variable after fork");
        shmem_barrier_all();
        fill(copy, sizeof copy, 10 + i);
        shmem_putmem(variables[i], copy, sizeof copy, (me + 1) % pes);
        shmem_barrier_all();
        verify(variables[i], sizeof copy, 10 + i, "a put after fork");
    }
}
