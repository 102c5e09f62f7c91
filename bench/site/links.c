/* `oshbench links`: the first PE of each host measures each rail toward each other host, and PE 0 says what is slow. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "site.h"

enum { PIECE = 1 << 20, PIECES = 8, LARGEST_MATRIX = 12, PASSES = 6 };
enum metric { RATE, LATENCY, METRICS };

static float* figures;       /* on PE 0: MB/s and microseconds, or 0 where nothing was measured */
static float* own_figures;   /* the same, of the links from this PE */
static float usual[METRICS]; /* 0 in the first pass */
static int findings;

static float* figure(enum metric metric, int rail, int from, int to) {
    return &figures[((size_t)(rail * site.host_count + from) * METRICS + metric) * (size_t)site.host_count +
                    (size_t)to];
}

static bool is_slow(enum metric metric, float found) {
    return metric == RATE ? found <= usual[RATE] / 2 : found >= 4 * usual[LATENCY] + 50;
}

/* The best of all samples counts, since what disturbs one is no fault of the link. For the same reason, later passes
 * come back to a link that looks slow. */
static void measure(char* buffer, int pe, float* rate, float* latency) {
    if (usual[RATE] > 0 && !is_slow(RATE, *rate) && !is_slow(LATENCY, *latency)) return;
    for (int sample = 0; sample < 100; sample++) {
        const double start = now();
        shmem_long_g((long*)buffer, pe);
        const float microseconds = (float)(1e6 * (now() - start));
        if (*latency == 0 || microseconds < *latency) *latency = microseconds;
    }
    for (int sample = 0, pieces = 1; sample < 3; sample++) {
        const double start = now();
        double bytes = 0;
        do {
            shmem_putmem_nbi(buffer + (size_t)PIECES * PIECE, buffer, (size_t)pieces * PIECE, pe);
            shmem_quiet();
            bytes += (double)pieces * PIECE;
            if (pieces < PIECES && now() - start < 0.01) pieces *= 2;
        } while (now() - start < 0.03);
        const float found = (float)(1e-6 * bytes / (now() - start));
        if (sample > 0 && found > *rate) *rate = found;
    }
}

/* In each round the hosts form pairs, and each of a pair sends in turn. All pairs meet in as many rounds as there are
 * hosts. */
static void measure_rail(int rail) {
    const int hosts = site.host_count, mine = site.host_of[me];
    char* buffer = symmetric(2 * (size_t)PIECES, PIECE);
    const size_t count = METRICS * (size_t)hosts;
    float *own = own_figures + (size_t)rail * count, *shown = symmetric(count, sizeof *shown);
    for (int step = 0; step < 2 * hosts; step++) {
        show_progress("%s: round %d of %d", nic_of(site.hosts, rail), step / 2 + 1, hosts);
        const int other = (step / 2 + hosts - mine) % hosts;
        if (me == site.hosts[mine].first_pe && other != mine && (mine < other) == step % 2)
            measure(buffer, site.hosts[other].first_pe, &own[other], &own[hosts + other]);
        shmem_barrier_all();
    }
    memcpy(shown, own, count * sizeof *own);
    shmem_barrier_all();
    for (int host = 0; host < hosts && me == 0; host++)
        shmem_float_get(figure(RATE, rail, host, 0), shown, count, site.hosts[host].first_pe);
    shmem_free(shown), shmem_free(buffer);
}

__attribute__((format(printf, 1, 2))) static void report(const char* format, ...) {
    va_list values;
    va_start(values, format);
    fputs(!site.wants_json ? "" : findings ? ",\n\"" : "\n\"", stdout);
    vprintf(format, values);
    fputs(site.wants_json ? "\"" : ".\n", stdout);
    va_end(values);
    findings++;
}

static int ascending(const void* a, const void* b) {
    return (*(const float*)a > *(const float*)b) - (*(const float*)a < *(const float*)b);
}

/* What the better quarter of all links reach. One slow NIC among three hosts already slows most links of its rail. */
static float usual_of(enum metric metric) {
    float* all = private_memory((size_t)site.rails * (size_t)site.host_count * (size_t)site.host_count, sizeof *all);
    size_t count = 0;
    for (int rail = 0; rail < site.rails; rail++)
        for (int i = 0; i < site.host_count * site.host_count; i++)
            count += (all[count] = *figure(metric, rail, i / site.host_count, i % site.host_count)) > 0;
    qsort(all, count, sizeof *all, ascending);
    const float found = all[metric == RATE ? count * 3 / 4 : count / 4];
    free(all);
    return found;
}

/* Collective. Sets `usual` on all PEs, and returns whether any link looks slow. */
static bool compare_links(void) {
    static int slow;
    slow = 0;
    for (enum metric metric = RATE; metric < METRICS && me == 0; metric++) {
        usual[metric] = usual_of(metric);
        for (int rail = 0; rail < site.rails; rail++)
            for (int i = 0; i < site.host_count * site.host_count; i++) {
                const float found = *figure(metric, rail, i / site.host_count, i % site.host_count);
                slow |= found > 0 && is_slow(metric, found);
            }
    }
    shmem_barrier_all();
    if (me != 0) shmem_float_get(usual, usual, METRICS, 0), slow = shmem_int_g(&slow, 0);
    shmem_barrier_all();
    return slow;
}

/* Some links, where -1 stands for any. */
struct links {
    int rail, from, to;
};

/* If all of the links are slow, and not all have been explained, this returns their mean and marks them as explained,
 * by a minus sign. Otherwise it returns 0. */
static float take_if_slow(enum metric metric, struct links links) {
    float sum = 0;
    int count = 0;
    for (int takes = 0; takes < 2; takes++)
        for (int rail = links.rail < 0 ? 0 : links.rail; rail < (links.rail < 0 ? site.rails : links.rail + 1); rail++)
            for (int from = links.from < 0 ? 0 : links.from; from < (links.from < 0 ? site.host_count : links.from + 1);
                 from++)
                for (int to = links.to < 0 ? 0 : links.to; to < (links.to < 0 ? site.host_count : links.to + 1); to++) {
                    float* found = figure(metric, rail, from, to);
                    if (*found <= 0) continue;
                    if (!is_slow(metric, *found)) return 0;
                    takes ? (void)(*found = -*found) : (void)(sum += *found, count++);
                }
    return count > (links.rail < 0 || links.from < 0 || links.to < 0) ? sum / (float)count : 0;
}

static void explain_links(enum metric metric, struct links links) {
    const float found = take_if_slow(metric, links);
    if (found == 0) return;
    const struct host* host = &site.hosts[links.from >= 0 ? links.from : links.to >= 0 ? links.to : 0];
    const bool is_rail = links.from < 0 && links.to < 0, is_pair = links.from >= 0 && links.to >= 0;
    char who[200];
    snprintf(who, sizeof who, "%s %s %s%s%s", is_rail ? "all of" : host->name.text,
             links.rail < 0 ? "on all rails" : nic_of(host, links.rail),
             links.from < 0 && !is_rail ? "receives" : "sends", is_pair ? " to " : "",
             is_pair ? site.hosts[links.to].name.text : "");
    if (metric == RATE)
        report("%s at %.0f MB/s; the others at %.0f", who, found, usual[metric]);
    else
        report("%s with a round trip of %.0f us; the others with %.0f", who, found, usual[metric]);
}

/* The widest cause comes first. With two hosts, nothing tells which end of a link is at fault. */
static void explain(enum metric metric) {
    const int hosts = site.host_count;
    for (int rail = 0; rail < site.rails && site.rails > 1; rail++) explain_links(metric, (struct links){rail, -1, -1});
    for (int rail = site.rails > 1 ? -1 : 0; rail < site.rails && hosts > 2; rail++)
        for (int host = 0; host < hosts; host++) {
            explain_links(metric, (struct links){rail, host, -1});
            explain_links(metric, (struct links){rail, -1, host});
        }
    for (int rail = 0; rail < site.rails; rail++)
        for (int i = 0; i < hosts * hosts; i++) explain_links(metric, (struct links){rail, i / hosts, i % hosts});
}

static void print_matrix(int rail) {
    printf("%-20s", nic_of(site.hosts, rail));
    for (int to = 0; to < site.host_count; to++) printf("%15.14s", site.hosts[to].name.text);
    for (int from = 0; from < site.host_count; from++) {
        printf("\n  %-18.17s", site.hosts[from].name.text);
        for (int to = 0; to < site.host_count; to++)
            from == to ? printf("%15s", "-")
                       : printf("%8.0f %6.1f", *figure(RATE, rail, from, to), *figure(LATENCY, rail, from, to));
    }
    puts("\n");
}

static void print_json(void) {
    const char* comma = "";
    fputs("\"links\": [", stdout);
    for (int rail = 0; rail < site.rails; rail++)
        for (int i = 0; i < site.host_count * site.host_count; i++) {
            const int from = i / site.host_count, to = i % site.host_count;
            if (*figure(RATE, rail, from, to) == 0) continue;
            printf(
                "%s\n{\"from\": \"%s\", \"nic\": \"%s\", \"to\": \"%s\", \"megabytes_per_second\": %.1f, "
                "\"microseconds\": %.2f}",
                comma, site.hosts[from].name.text, nic_of(&site.hosts[from], rail), site.hosts[to].name.text,
                *figure(RATE, rail, from, to), *figure(LATENCY, rail, from, to));
            comma = ",";
        }
    fputs("\n],\n\"findings\": [", stdout);
}

int measure_links(void) {
    if (site.host_count < 2) {
        if (me == 0) fputs("oshbench: links needs PEs on two hosts or more. Name them with oshrun --host.\n", stderr);
        return 2;
    }
    if (me == 0)
        figures = private_memory((size_t)site.rails * METRICS * (size_t)site.host_count * (size_t)site.host_count,
                                 sizeof *figures);
    own_figures = private_memory((size_t)site.rails * METRICS * (size_t)site.host_count, sizeof *own_figures);
    for (int pass = 0; pass < PASSES; pass++) {
        for (int rail = 0; rail < site.rails; rail++) {
            if (dead_end_of(rail)) continue;
            restart_on(rail, false);
            measure_rail(rail);
        }
        if (!compare_links()) break;
    }
    if (me != 0) return 0;
    show_progress("%s", "");
    print_job();
    if (site.wants_json) print_json();
    if (!site.wants_json && site.host_count <= LARGEST_MATRIX) {
        puts("From each row's host to each column's: MB/s, and a round trip in microseconds.\n");
        for (int rail = 0; rail < site.rails; rail++)
            if (!dead_end_of(rail)) print_matrix(rail);
    }
    for (int rail = 0; rail < site.rails; rail++) {
        const struct host* host = dead_end_of(rail);
        if (host) report("%s %s does not answer, so that rail was not measured", host->name.text, nic_of(host, rail));
    }
    explain(RATE);
    explain(LATENCY);
    if (site.wants_json)
        puts("]\n}");
    else if (findings == 0)
        printf("No link stands out. They carry about %.0f MB/s, with a round trip of %.1f us.\n", usual[RATE],
               usual[LATENCY]);
    return 0;
}
