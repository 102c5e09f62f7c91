/* What a failure may cost: no more time than it must, no memory or descriptors, and nothing to others. */
#include <arpa/inet.h>
#include <malloc.h>
#include <sys/socket.h>

#include "faults.h"

#define LARGE (4 * MIB)

static uint64_t *readable, *writable, *local;

static void prepare(void) {
    readable = symmetric(LARGE), writable = symmetric(LARGE), local = private_memory(LARGE);
    fill(readable, LARGE, (uint64_t)me);
    meet_everyone();
}

static void get_from(int pe, size_t bytes) {
    memset(local, 0, bytes);
    shmem_getmem(local, readable, bytes, pe);
    verify(local, bytes, (uint64_t)pe, "get");
}

static void large_get(void) { get_from(1, LARGE); }

static void put(void) {
    shmem_putmem(writable, readable, MIB, 1);
    shmem_quiet();
}

static void counted_put(void) {
    static uint64_t counter, count;
    put();
    REQUIRE(shmem_uint64_atomic_fetch_inc(&counter, 1) == count++, "an atomic was lost or repeated");
}

/* Repeats the step until the command has ended, and twice more. Returns the longest time that one took. */
static double repeat_during(int command, void (*step)(void)) {
    double longest = 0;
    start_command(command);
    for (int after_end = 0; after_end < 2; after_end += has_ended()) {
        const double started = shmemx_wtime();
        step();
        if (shmemx_wtime() - started > longest) longest = shmemx_wtime() - started;
    }
    join_command();
    return longest;
}

/* gets_during COMMAND [SECONDS]. No get may take longer. */
CASE(gets_during) {
    prepare();
    if (me != 0) return;
    const double longest = repeat_during(0, large_get);
    printf("the longest get took %.2f s\n", longest);
    REQUIRE(!*argument(1) || longest <= (double)number_argument(1), "the pause was too long");
}

/* visits COMMAND SILENCE. After the command, PE 0 reads from one peer after another. */
CASE(visits) {
    prepare();
    if (me != 0) return;
    const double silence = strtod(argument(1), NULL);
    run("%s", argument(0));
    int delayed = 0;
    for (int pe = 1; pe < pes; pe++) {
        const double started = shmemx_wtime();
        get_from(pe, MIB);
        delayed += shmemx_wtime() - started > 0.75 * silence;
    }
    REQUIRE(delayed <= (pes - 1) / 2, "%d of %d visits waited for the same dead NIC", delayed, pes - 1);
}

/* bystander COMMAND. While PE 0 writes to PE 1 and runs the command, PE 2 counts on PE 1. */
CASE(bystander) {
    static uint64_t counter, is_over;
    prepare();
    if (me == 0) {
        repeat_during(0, put);
        shmem_uint64_p(&is_over, 1, 2);
    }
    for (uint64_t count = 0; me == 2 && !shmem_uint64_test(&is_over, SHMEM_CMP_EQ, 1); count++)
        REQUIRE(shmem_uint64_atomic_fetch_inc(&counter, 1) == count, "an atomic was lost or repeated");
}

static int sockets[200];

/* Each socket takes the descriptor that the one before it has left. */
static void move_sockets(int thread) {
    (void)thread;
    for (size_t i = 0; !has_ended(); i = (i + 1) % COUNT(sockets)) {
        const int moved = dup(sockets[i]);
        REQUIRE(moved >= 0 && close(sockets[i]) == 0, "cannot move a socket");
        sockets[i] = moved;
    }
}

/* own_sockets COMMAND ADDRESS. PE 0 has sockets on the address of a rail, each connected to itself. */
CASE(own_sockets) {
    prepare();
    if (me != 0) return;
    for (size_t i = 0; i < COUNT(sockets); i++) {
        struct sockaddr_in name = {.sin_family = AF_INET, .sin_addr = {inet_addr(argument(1))}};
        struct sockaddr* const general = (struct sockaddr*)&name;
        socklen_t size = sizeof name;
        const int made = sockets[i] = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        REQUIRE(made >= 0 && bind(made, general, size) == 0 && getsockname(made, general, &size) == 0 &&
                    connect(made, general, size) == 0,
                "cannot make a socket");
    }
    start_threads(1, move_sockets);
    repeat_during(0, put);
    join_threads();
    size_t shut = 0;
    for (size_t i = 0; i < COUNT(sockets); i++) shut += send(sockets[i], "", 1, MSG_NOSIGNAL) != 1;
    REQUIRE(shut == 0, "%zu of the program's %zu sockets were shut", shut, COUNT(sockets));
}

/* holdings_during FIRST SECOND. While PE 0 runs the second command, nobody's memory or descriptors may grow. */
CASE(holdings_during) {
    prepare();
    long kib[2], descriptors[2];
    for (int turn = 0; turn < 2; turn++) {
        if (me == 0) repeat_during(turn, counted_put);
        shmem_barrier_all();
        kib[turn] = (long)(mallinfo2().uordblks / KIB);
        descriptors[turn] = entries_in("/proc/self/fd");
        shmem_barrier_all();
    }
    printf("PE %d went from %ld to %ld KiB, and from %ld to %ld descriptors\n", me, kib[0], kib[1], descriptors[0],
           descriptors[1]);
    /* A connection may be in the making at either moment. */
    REQUIRE(kib[1] <= kib[0] + 40 && descriptors[1] <= descriptors[0] + 2, "something leaks");
}

/* private_contexts_during COMMAND. The command runs until both PEs have printed that they are done. */
CASE(private_contexts_during) {
    static uint64_t counter;
    prepare();
    if (me == 0) start_command(0);
    nap(0.1); /* The command is under way before the context connects. */
    shmem_ctx_t context = new_context(SHMEM_CTX_PRIVATE);
    for (uint64_t count = 0; count < 2000; count++) {
        shmem_ctx_putmem(context, writable, readable, count % 100 == 0 ? MIB : WORD, 1 - me);
        REQUIRE(shmem_ctx_uint64_atomic_fetch_inc(context, &counter, 1 - me) == count,
                "an atomic was lost or repeated");
        shmem_ctx_quiet(context);
    }
    shmem_ctx_destroy(context);
    puts("done"), fflush(stdout);
    if (me == 0) join_command();
}
