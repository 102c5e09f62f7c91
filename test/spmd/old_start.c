// A program from before shmem_init: it starts twice and never finalizes, and yet its last put has to arrive.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

static int received = -1;
static int expected;

// Registered before start_pes, so it runs after whatever the library does at exit.
static void report(void) {
    if (received != expected) _Exit(1);
    puts("the put arrived");
}

int main(void) {
    if (atexit(report) != 0) return 1;
    start_pes(0);
    start_pes(99);
    expected = _my_pe();
    const int next = (_my_pe() + 1) % _num_pes();
    shmem_int_p(&received, next, next);
    return 0;
}
