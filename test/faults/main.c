#include <dirent.h>
#include <signal.h>
#include <stdarg.h>
#include <time.h>

#include "faults.h"

int me = -1, pes;

static struct {
    const char* name;
    void (*run)(void);
    bool is_bare;
} cases[128];
static size_t case_count;

static char** arguments;
static int argument_count;
static long processes[64];

/* AddressSanitizer holds on to freed memory, by default so much that it would look like a leak. */
const char* __asan_default_options(void);
const char* __asan_default_options(void) { return "quarantine_size_mb=1:malloc_context_size=8"; }

void offer_case(const char* name, void (*run_case)(void), bool is_bare) {
    REQUIRE(case_count < COUNT(cases), "too many cases");
    cases[case_count].name = name;
    cases[case_count].run = run_case;
    cases[case_count++].is_bare = is_bare;
}

void start(void) {
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();
}

const char* argument(int index) { return index < argument_count ? arguments[index] : ""; }
long number_argument(int index) { return strtol(argument(index), NULL, 10); }
bool argument_is(int index, const char* text) { return strcmp(argument(index), text) == 0; }

void fail_check(const char* format, ...) {
    char text[512];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    fflush(stdout);
    fprintf(stderr, "check failed on PE %d: %s\n", me, text);
    _exit(99);
}

uint64_t* symmetric(size_t bytes) {
    uint64_t* words = shmem_calloc(bytes, 1);
    REQUIRE(words, "the heap has no room for %zu bytes", bytes);
    return words;
}

uint64_t* private_memory(size_t bytes) {
    uint64_t* words = calloc(bytes, 1);
    REQUIRE(words, "no memory for %zu bytes", bytes);
    return words;
}

void fill(uint64_t* words, size_t bytes, uint64_t stamp) {
    for (size_t i = 0; i < bytes / WORD; i++) words[i] = stamped(stamp, i);
}

/* Backwards, because the end of a transfer is the likeliest part to be late. */
void verify(const uint64_t* words, size_t bytes, uint64_t stamp, const char* what) {
    for (size_t i = bytes / WORD; i-- > 0;)
        REQUIRE(words[i] == stamped(stamp, i), "%s: word %zu of %zu is old or wrong", what, i, bytes / WORD);
}

uint64_t next_random(uint64_t* state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

void nap(double seconds) {
    struct timespec rest = {(time_t)seconds, (long)(1e9 * (seconds - (double)(time_t)seconds))};
    while (nanosleep(&rest, &rest) != 0) continue;
}

void run(const char* format, ...) {
    char command[4096];
    va_list values;
    va_start(values, format);
    vsnprintf(command, sizeof command, format, values);
    va_end(values);
    REQUIRE(system(command) == 0, "%s failed", command);
}

static const char* proc_text(const char* path, const char* key) {
    static char line[256];
    FILE* file = fopen(path, "r");
    REQUIRE(file, "cannot read %s", path);
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    REQUIRE(found, "%s has no %s", path, key);
    return line + strlen(key);
}

long proc_number(const char* path, const char* key) { return strtol(proc_text(path, key), NULL, 10); }

long entries_in(const char* path) {
    DIR* directory = opendir(path);
    REQUIRE(directory, "cannot list %s", path);
    long count = 0;
    while (readdir(directory)) count++;
    closedir(directory);
    return count;
}

shmem_ctx_t new_context(long options) {
    shmem_ctx_t context;
    REQUIRE(shmem_ctx_create(options, &context) == 0, "cannot create a context");
    return context;
}

void meet_everyone(void) {
    REQUIRE(pes <= (int)COUNT(processes), "too many PEs");
    uint64_t *greeting = private_memory(2 * MIB), *bin = symmetric(2 * MIB * (size_t)pes);
    for (int pe = 0; pe < pes; pe++) {
        shmem_long_p(&processes[me], getpid(), pe);
        shmem_putmem(bin + (size_t)me * (2 * MIB / WORD), greeting, 2 * MIB, pe);
    }
    shmem_barrier_all();
    shmem_free(bin);
    free(greeting);
}

pid_t process_of(int pe) { return (pid_t)processes[pe]; }

void check_in(void) {
    static uint64_t arrivals, expected;
    shmem_quiet();
    shmem_uint64_atomic_inc(&arrivals, 0);
    shmem_quiet();
    if (me == 0) shmem_uint64_wait_until(&arrivals, SHMEM_CMP_GE, expected += (uint64_t)pes);
}

void await_stop(int pe) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", process_of(pe));
    while (*proc_text(path, "State:\t") != 'T') nap(0.001);
}

void stop(int pe) {
    REQUIRE(process_of(pe) > 0 && kill(process_of(pe), SIGSTOP) == 0, "cannot stop PE %d", pe);
    await_stop(pe);
}

void resume(int pe) { REQUIRE(process_of(pe) > 0 && kill(process_of(pe), SIGCONT) == 0, "cannot continue PE %d", pe); }

int main(int argc, char** argv) {
    for (size_t i = 0; i < case_count && argc > 1; i++) {
        if (strcmp(argv[1], cases[i].name) != 0) continue;
        arguments = argv + 2;
        argument_count = argc - 2;
        if (!cases[i].is_bare) start();
        cases[i].run();
        if (!cases[i].is_bare) shmem_finalize();
        return 0;
    }
    fputs("Usage: faults CASE [ARGUMENT...]\nCases:", stderr);
    for (size_t i = 0; i < case_count; i++) fprintf(stderr, " %s", cases[i].name);
    fputs("\n", stderr);
    return 2;
}
