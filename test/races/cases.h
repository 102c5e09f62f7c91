/* Small programs for three PEs, each in a racy form and a mended one. The two lines of a race end in its name. */
#ifndef RACES_CASES_H
#define RACES_CASES_H

#include <shmemx.h>
#include <stdbool.h>

/* All zeros as a case starts, on the heap or in static data. */
struct shared {
    long x, y, flag, flags[2], array[32], other[32], lock, sync[SHMEM_SYNC_SIZE];
    uint64_t signal;
    volatile long polled;
};
extern struct shared* m;
extern int me;
extern bool mended;

/* Keeps a load from being optimized away. */
void use(long value);

void add_case(void (*run)(void));
#define CASE(name)                                                                \
    static void name(void);                                                       \
    __attribute__((constructor)) static void add_##name(void) { add_case(name); } \
    static void name(void)

#endif
