// Runs groups of tests in one job, since starting a job takes longer than most groups do.
#include "suite.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

int me, pes, next_pe, previous_pe;
bool quick, small_heap;
unsigned long seed = 1;

typedef struct {
    const char* name;
    void (*run)(void);
    int thread_level;
    bool chosen;
} Group;

#define SINGLE_THREADED(name) {#name, test_##name, SHMEM_THREAD_SINGLE, false},
#define THREADED(name) {#name, test_##name, SHMEM_THREAD_MULTIPLE, false},
static Group groups[] = {SINGLE_THREADED_GROUPS(SINGLE_THREADED) THREADED_GROUPS(THREADED)};

static const char* current_group = "start-up";
static _Thread_local char current_case[256];
static int current_level = -1;

void describe(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void fail(const char* file, int line, const char* condition) {
    fprintf(stderr, "FAILED %s on PE %d of %d with --seed %lu%s: %s:%d: %s [%s]\n", current_group, me, pes, seed,
            quick ? " --quick" : "", file, line, condition, current_case);
    int initialized = 0;
    shmem_query_initialized(&initialized);
    if (initialized) shmem_global_exit(1);
    exit(1);
}

static void stop_library(void) {
    if (current_level < 0) return;
    close_arena();
    shmem_finalize();
    int initialized = 1;
    shmem_query_initialized(&initialized);
    CHECK(!initialized);
}

void restart_library(int thread_level) {
    stop_library();
    int provided = -1;
    CHECK(shmem_init_thread(thread_level, &provided) == 0 && provided >= thread_level);
    current_level = thread_level;
    me = shmem_my_pe();
    pes = shmem_n_pes();
    next_pe = (me + 1) % pes;
    previous_pe = (me + pes - 1) % pes;
    open_arena();
}

static void* stay(void* unused) {
    pause();
    return unused;
}

// This runs before any library's constructor.
static void start_early_thread(int count, char** arguments) {
    pthread_t thread;
    for (int i = 1; i < count; ++i)
        if (strcmp(arguments[i], "--early-thread") == 0) pthread_create(&thread, NULL, stay, NULL);
}
__attribute__((section(".preinit_array"), used)) static void (*const early)(int, char**) = start_early_thread;

static bool choose(const char* prefix) {
    bool found = false;
    for (Group* group = groups; group < groups + LENGTH(groups); ++group)
        if (strncmp(group->name, prefix, strlen(prefix)) == 0) found = group->chosen = true;
    return found;
}

static int usage(const char* argument) {
    fprintf(stderr,
            "suite: \"%s\" is neither an option nor a group.\n"
            "Usage: suite [--quick] [--seed NUMBER] [--multiple] [--early-thread] [--small-heap] [GROUP]...\n"
            "  --quick     fewer rounds and sizes, and one form of each routine per type\n"
            "  --seed      changes the random tests, and which forms --quick takes\n"
            "  --multiple  runs every group under SHMEM_THREAD_MULTIPLE\n"
            "  --early-thread  starts a thread before the library is loaded, so that static variables stay private\n"
            "  --small-heap    does not expect the default heap to hold a gibibyte\n"
            "The start of a name chooses all groups that have it. The groups are:\n ",
            argument);
    for (size_t i = 0; i < LENGTH(groups); ++i) fprintf(stderr, " %s", groups[i].name);
    fputc('\n', stderr);
    return 2;
}

int main(int count, char** arguments) {
    bool all = true;
    bool multiple = false;
    for (int i = 1; i < count; ++i) {
        if (strcmp(arguments[i], "--quick") == 0)
            quick = true;
        else if (strcmp(arguments[i], "--multiple") == 0)
            multiple = true;
        else if (strcmp(arguments[i], "--small-heap") == 0)
            small_heap = true;
        else if (strcmp(arguments[i], "--early-thread") == 0)
            continue;
        else if (strcmp(arguments[i], "--seed") == 0 && i + 1 < count)
            seed = strtoul(arguments[++i], NULL, 0);
        else if (choose(arguments[i]))
            all = false;
        else
            return usage(arguments[i]);
    }
    for (const Group* group = groups; group < groups + LENGTH(groups); ++group) {
        if (!all && !group->chosen) continue;
        const int level = multiple ? SHMEM_THREAD_MULTIPLE : group->thread_level;
        if (level != current_level) restart_library(level);
        current_group = group->name;
        current_case[0] = '\0';
        restart_random();
        const double start = shmemx_wtime();
        group->run();
        shmem_barrier_all();
        if (me == 0) printf("passed %-18s %6.3f s\n", group->name, shmemx_wtime() - start);
        fflush(stdout);
    }
    stop_library();
    if (me == 0) printf("all passed on %d PEs\n", pes);
    return 0;
}
