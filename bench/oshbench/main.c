/* oshbench: reads the command line, sweeps the sizes, and prints a row for each. */
#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "oshbench.h"

int me, pes, peer;
uint64_t* flags;

static const char usage[] =
    "Usage: oshrun -n PES oshbench [OPTION...] [BENCHMARK...]\n"
#ifdef WITH_SITE_CHECKS
    "       oshrun -n PES oshbench --verify [--json] [--quiet]   checks every rail, form and kind of memory\n"
    "       oshrun -n PES oshbench links [--json] [--quiet]      finds slow NICs, pairs and hosts\n"
#endif
    "Measures an OpenSHMEM library. A BENCHMARK is a name or a shell pattern; the default is all.\n"
    "  --min-size SIZE   smallest size of a sweep (default 4)\n"
    "  --max-size SIZE   largest size of a sweep, such as 64K (default 4M)\n"
    "  --seconds TIME    how long to measure each row (default 0.1)\n"
    "  --device          keep the data in GPU memory; gups and halo are left out\n"
    "  --csv             print comma-separated values\n"
    "  --quiet           show no progress on the terminal\n"
    "  --help            print this text\n"
    "Benchmarks:\n";

static const struct benchmark* const groups[] = {point_to_point, collectives, kernels, NULL};

static size_t min_size = 4, max_size = 4 << 20;
static double seconds_per_row = 0.1;
static bool wants_csv, is_quiet, wants_device;

static struct row {
    const struct benchmark* benchmark;
    size_t bytes;
} rows[1024];
static int row_count, row_index;
static int terminal = -1;

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void require(bool holds, const char* what) {
    if (holds) return;
    const struct row* row = &rows[row_index];
    fprintf(stderr, "oshbench: PE %d: %s of %zu bytes: %s\n", me, row->benchmark->name, row->bytes, what);
    shmem_global_exit(1);
}

void require_pattern(const uint64_t* words, size_t bytes, int pe) {
    words = readable(words, bytes);
    for (size_t i = 0; i < bytes / WORD; i++) require(words[i] == pattern(pe, i), "wrong data arrived");
}

/* All PEs come to the same end, and PE 0 speaks for them. */
static _Noreturn void leave(int status) {
    fflush(stdout);
    shmem_finalize();
    exit(status);
}

static _Noreturn void refuse(const char* text, const char* why) {
    if (me == 0) fprintf(stderr, "oshbench: \"%s\" %s. See oshbench --help.\n", text, why);
    leave(2);
}

static _Noreturn void help(void) {
    if (me == 0) fputs(usage, stdout);
    for (const struct benchmark* const* group = groups; *group && me == 0; group++)
        for (const struct benchmark* benchmark = *group; benchmark->name; benchmark++)
            printf("  %-22s%s\n", benchmark->name, benchmark->summary);
    leave(0);
}

static size_t parse_size(const char* text) {
    static const char* const units[] = {"", "k", "m", "g"};
    char* unit = NULL;
    const double number = strtod(text, &unit);
    while (*unit == ' ') unit++;
    for (int power = 0; power < 4; power++) {
        const size_t length = strlen(units[power]);
        if (strncasecmp(unit, units[power], length) != 0) continue;
        const char* rest = unit + length;
        const double bytes = number * (double)(1 << 10 * power);
        if ((!*rest || !strcasecmp(rest, "b") || !strcasecmp(rest, "ib")) && bytes >= 1 && bytes <= 1 << 30)
            return (size_t)bytes;
    }
    refuse(text, "is not a size from 1 to 1G, such as 512 or 64K");
}

static double parse_seconds(const char* text) {
    char* end = NULL;
    const double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds > 0 && seconds <= 3600)) refuse(text, "is not a time above 0 and up to 3600");
    return seconds;
}

static void parse_options(int argc, char** argv) {
    static const struct option options[] = {{"min-size", required_argument, NULL, 'm'},
                                            {"max-size", required_argument, NULL, 'M'},
                                            {"seconds", required_argument, NULL, 's'},
                                            {"device", no_argument, NULL, 'd'},
                                            {"csv", no_argument, NULL, 'c'},
                                            {"quiet", no_argument, NULL, 'q'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    opterr = me == 0;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
            case 'm': min_size = parse_size(optarg); break;
            case 'M': max_size = parse_size(optarg); break;
            case 's': seconds_per_row = parse_seconds(optarg); break;
            case 'd': wants_device = true; break;
            case 'c': wants_csv = true; break;
            case 'q': is_quiet = true; break;
            case 'h': help();
            default: leave(2);
        }
    }
    capacity = max_size > LEAST_CAPACITY ? max_size : LEAST_CAPACITY;
}

static void add_sweep(const struct benchmark* benchmark) {
    for (int i = 0; i < row_count; i++)
        if (rows[i].benchmark == benchmark) return;
    if (benchmark->least_bytes == benchmark->most_bytes) {
        rows[row_count++] = (struct row){benchmark, benchmark->least_bytes};
        return;
    }
    const size_t room = benchmark->kind == BLOCK_PER_PE ? capacity / (size_t)pes : capacity;
    for (size_t bytes = benchmark->least_bytes; bytes <= benchmark->most_bytes && bytes <= room; bytes *= 2)
        if (bytes >= min_size && bytes <= max_size) rows[row_count++] = (struct row){benchmark, bytes};
}

static void add_rows(char* wanted) {
    for (char* c = wanted; *c; c++) *c = (char)tolower((unsigned char)*c);
    bool is_known = false;
    for (const struct benchmark* const* group = groups; *group && !(wants_device && *group == kernels); group++) {
        for (const struct benchmark* benchmark = *group; benchmark->name; benchmark++) {
            if (fnmatch(wanted, benchmark->name, 0) != 0) continue;
            is_known = true;
            add_sweep(benchmark);
        }
    }
    if (!is_known) refuse(wanted, wants_device ? "names no benchmark for --device" : "names no benchmark");
    if (row_count == 0) refuse(wanted, "has no size between --min-size and --max-size; sizes are powers of two");
}

/* Runs from clean memory. Every PE gets PE 0's time, so that all agree on the next count. */
static double trial(const struct row* row, long count) {
    static double seconds;
    /* The cursor returns to the margin, so that the next row of the table covers this line. */
    if (terminal >= 0)
        dprintf(terminal, "[%d/%d] %s %zu\033[K\r", row_index + 1, row_count, row->benchmark->name, row->bytes);
    shmem_barrier_all();
    clear_target();
    memset(flags, 0, FLAGS * sizeof *flags);
    shmem_barrier_all();
    seconds = row->benchmark->run(row->bytes, count);
    shmem_barrier_all();
    return shmem_double_g(&seconds, 0);
}

static void measure(const struct row* row) {
    long count = 1;
    trial(row, count); /* opens connections */
    double seconds = trial(row, count);
    while (seconds < seconds_per_row / 2) {
        const double growth = seconds_per_row / (seconds + 1e-9);
        count = (long)((double)count * (growth < 32 ? growth : 32));
        seconds = trial(row, count);
    }
    if (me != 0) return;
    const double microseconds = 1e6 * seconds / (double)count;
    const double rate = (row->benchmark->kind == RATES_ADD_UP ? pes : 1) / microseconds;
    printf(wants_csv ? "%s,%zu,%.6g,%.6g,%.6g\n" : "%-22s%11zu%14.3f%12.1f%12.4f\n", row->benchmark->name, row->bytes,
           microseconds, rate * (double)row->bytes, rate);
    if (!wants_csv) fflush(stdout);
}

static void print_heading(void) {
    if (wants_csv) {
        /* These rows are too short to cover the progress line, so they all wait until it is gone. */
        static char buffer[1 << 16];
        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
        puts("benchmark,bytes,microseconds,megabytes_per_second,million_operations_per_second");
        return;
    }
    char name[SHMEM_MAX_NAME_LEN];
    shmem_info_get_name(name);
    printf("%-40s%27d PEs\n%-22s%11s%14s%12s%12s\n", name, pes, "benchmark", "bytes", "us", "MB/s", "Mop/s");
}

int main(int argc, char** argv) {
#ifdef WITH_SITE_CHECKS
    for (int i = 1; i < argc; i++)
        if (!strcasecmp(argv[i], "--verify") || !strcasecmp(argv[i], "links")) return check_site(argc, argv);
#endif
    bool may_want_device = false;
    for (int i = 1; i < argc; i++) may_want_device |= strncmp(argv[i], "--d", 3) == 0;
    start_library(may_want_device);
    me = shmem_my_pe(), pes = shmem_n_pes(), peer = pes - 1;
    parse_options(argc, argv);
    if (optind == argc) add_rows((char[]){"*"});
    for (int i = optind; i < argc; i++) add_rows(argv[i]);

    const bool has_buffers = make_buffers(wants_device);
    flags = shmem_align(128, FLAGS * sizeof *flags);
    if (!has_buffers && wants_device)
        refuse("--device", "needs a GPU with twice --max-size free, and RailSHMEM with CUDA");
    if (!has_buffers || !flags) refuse("SHMEM_SYMMETRIC_SIZE", "must exceed 32M, and twice --max-size");

    if (me == 0) print_heading();
    /* A launcher stands between a PE and the user's standard streams, so they cannot tell whether a user watches. */
    if (me == 0 && !is_quiet) terminal = open("/dev/tty", O_WRONLY | O_CLOEXEC);
    for (row_index = 0; row_index < row_count; row_index++) measure(&rows[row_index]);
    if (terminal >= 0) dprintf(terminal, "\033[K");
    leave(0);
}
