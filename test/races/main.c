/* Usage: cases racy|mended heap|static. Runs all cases that are linked in. */
#include <string.h>

#include "cases.h"

struct shared* m;
int me;
bool mended;

static void (*cases[100])(void);
static int count;

void add_case(void (*run)(void)) { cases[count++] = run; }
void use(long value) { __asm__ volatile("" : : "r"(value)); }

int main(int argc, char** argv) {
    static struct shared variables;
    int provided = 0;
    if (argc != 3 || shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) != 0 || shmem_n_pes() != 3) return 2;
    me = shmem_my_pe();
    mended = strcmp(argv[1], "mended") == 0;
    m = strcmp(argv[2], "heap") == 0 ? shmem_malloc(sizeof *m) : &variables; /* allocation */
    for (int n = 0; n < count; ++n) {
        memset(m, 0, sizeof *m);
        shmem_barrier_all();
        cases[n]();
        shmem_barrier_all();
    }
    shmem_finalize();
    return 0;
}
