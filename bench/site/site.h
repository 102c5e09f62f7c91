/* What `oshbench --verify` and `oshbench links` share. Both start the library anew for each rail, with only that NIC.
 */
#ifndef SITE_H
#define SITE_H

#include <shmemx.h>

#include "../oshbench/oshbench.h"

enum { MOST_RAILS = 64 };

/* Text from other hosts. It holds only printable ASCII without quotes or backslashes, so it is safe in any output. */
typedef struct {
    char text[SHMEMX_NAME_SIZE];
} name_t;

struct host {
    name_t name;
    int first_pe;
    int rails;               /* a host with fewer than another uses them again */
    name_t nics[MOST_RAILS]; /* by subnet, and then by name */
    bool is_dead[MOST_RAILS];
};

extern struct site {
    struct host* hosts;
    int host_count;
    int* host_of; /* by PE */
    int rails;    /* 0 if the job needs no network */
    name_t provider;
    bool wants_json;
} site;

static inline const char* nic_of(const struct host* host, int rail) { return host->nics[rail % host->rails].text; }

/* A host on which start-up found the rail dead, or null. */
const struct host* dead_end_of(int rail);

/* Collective. Finalizes, and starts again with only that rail. */
void restart_on(int rail, bool for_gpu);

/* Collective. Zeroed symmetric memory, or the job ends. */
void* symmetric(size_t count, size_t size);
void* private_memory(size_t count, size_t size);

__attribute__((format(printf, 1, 2))) void show_progress(const char* format, ...);

/* The first lines of a report, or the first members of its object. */
void print_job(void);

/* These return the status. */
int verify(bool on_gpu);
int measure_links(void);

enum check { PUTS, GETS, ATOMICS, FENCE, SIGNAL, QUIET, COLLECTIVES, CHECKS };

/* The first that a PE has seen in a check. The origin of a collective's is -1. */
struct failure {
    long count;
    int origin, target;
    size_t bytes;
};

/* Collective. Fills in one for each check, as this PE saw it. Returns false if there is no such memory. */
bool run_checks(bool on_gpu, bool among_all, struct failure* failures);

#endif
