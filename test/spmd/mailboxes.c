// Mailboxes.
#include <pthread.h>

#include "suite.h"

static shmemx_mailbox_t open_mailbox(shmem_team_t team, shmemx_mailbox_handler_t handler, void* argument) {
    shmemx_mailbox_t mailbox;
    CHECK(shmemx_mailbox_create(team, handler, argument, &mailbox) == 0);
    return mailbox;
}

// Item n from one member to another has a size and bytes that both can tell.
typedef struct {
    int rank, round;
    size_t* next;  // by sender
    pthread_t thread;
} Series;

static size_t size_of_item(size_t n, int round) {
    static const size_t sizes[] = {0, 1, 7, 8, 16, 24, 100, 4097, 31736, 31737, 40000, SHMEMX_MAILBOX_MAX_SIZE};
    return round == 0 ? 12 : round == 1 ? sizes[mixed(n / 50) % 7] : sizes[mixed(n) % LENGTH(sizes)];
}

static void check_item(const void* item, size_t size, int source, void* argument) {
    Series* series = argument;
    const size_t n = series->next[source]++;
    CHECK(pthread_equal(series->thread, pthread_self()));
    CHECK(size == size_of_item(n, series->round) && (size % 8 != 0 || (uintptr_t)item % 8 == 0));
    CHECK(is_filled(item, size, (uint64_t)series->rank << 20 | (uint64_t)source << 2 | (uint64_t)series->round, n));
}

static void check_series(shmem_team_t team) {
    const int size = shmem_team_n_pes(team);
    Series series = {shmem_team_my_pe(team), 0, private_memory((size_t)size * sizeof(size_t)), pthread_self()};
    shmemx_mailbox_t mailbox = open_mailbox(team, check_item, &series);
    char* item = private_memory(SHMEMX_MAILBOX_MAX_SIZE);
    for (; series.round < 3; ++series.round) {
        const size_t count = (series.round == 2 ? 120 : 60000) / (size_t)size / (quick ? 3 : 1) + 1;
        describe("round %d on %d PEs", series.round, size);
        for (size_t n = 0; n < count; ++n)
            for (int pe = 0; pe < size; ++pe) {
                const size_t bytes = size_of_item(n, series.round);
                fill(item, bytes, (uint64_t)pe << 20 | (uint64_t)series.rank << 2 | (uint64_t)series.round, n);
                shmemx_mailbox_send(mailbox, item, bytes, pe);
                if (n % 1000 == 999) shmemx_mailbox_poll(mailbox);
            }
        shmemx_mailbox_drain(mailbox);
        for (int pe = 0; pe < size; ++pe) CHECK(series.next[pe] == count), series.next[pe] = 0;
    }
    shmemx_mailbox_destroy(mailbox);
    free(item), free(series.next);
}

// An item makes two more in the other mailbox, until its depth is used up. The last ones are counted on PE 0.
static shmemx_mailbox_t pair[2];
static long leaves, nesting;

static void branch(const void* item, size_t size, int source, void* argument) {
    const int depth = *(const int*)item - 1;
    CHECK(++nesting == 1);
    for (int n = 0; n < 2 && depth >= 0; ++n)
        shmemx_mailbox_send(pair[argument == (void*)pair], &depth, size, depth == 0 ? 0 : (source + me + n + 1) % pes);
    leaves += depth < 0;
    if (depth == 9) shmem_long_atomic_inc((long*)arena(false, 8), 0);
    --nesting;
}

static void check_forwarding(void) {
    const int depth = quick ? 14 : 18;
    long* at_ten = (long*)arena(false, 8);
    *at_ten = leaves = 0;
    pair[0] = open_mailbox(SHMEM_TEAM_WORLD, branch, (void*)pair);
    pair[1] = open_mailbox(SHMEM_TEAM_WORLD, branch, NULL);
    shmemx_mailbox_send(pair[me % 2], &depth, sizeof depth, next_pe);
    shmemx_mailbox_drain(pair[0]);
    CHECK(leaves == (me == 0 ? (long)pes << depth : 0));
    shmem_barrier_all();
    CHECK(me != 0 || *at_ten == (long)pes << (depth - 10));
    shmemx_mailbox_destroy(pair[1]);
    shmemx_mailbox_destroy(pair[0]);
}

static void add_up(const void* item, size_t size, int source, void* total) {
    (void)size, (void)source;
    *(long*)total += *(const long*)item;
}

// Polls alone carry a lone item. Members that get none need not call at all. A destroy loses nothing.
static void check_polls(void) {
    long total = 0;
    const long one = 1, many = 100000;
    shmemx_mailbox_t mailbox = open_mailbox(SHMEM_TEAM_WORLD, add_up, &total);
    if (me == pes - 1) {
        for (long n = 0; n < many; ++n) shmemx_mailbox_send(mailbox, &one, sizeof one, 0);
        while (pes > 1 && total == 0) CHECK(shmemx_mailbox_poll(mailbox) == (size_t)total);
    }
    while (me == 0 && total < many) shmemx_mailbox_poll(mailbox);
    if (me == 0) shmemx_mailbox_send(mailbox, &one, sizeof one, pes - 1), shmemx_mailbox_poll(mailbox);
    shmem_barrier_all();
    shmemx_mailbox_send(mailbox, &many, sizeof many, next_pe);
    shmemx_mailbox_destroy(mailbox);
    CHECK(total == many + (me == 0 ? many : 0) + (me == pes - 1));
}

static void check_limit(void) {
    shmemx_mailbox_t all[200];
    size_t count = 0;
    while (count < LENGTH(all) && shmemx_mailbox_create(SHMEM_TEAM_WORLD, add_up, NULL, &all[count]) == 0) ++count;
    CHECK(count >= 14 && count < LENGTH(all) && all[count] == SHMEMX_MAILBOX_INVALID);
    while (count > 0) shmemx_mailbox_destroy(all[--count]);
    CHECK(shmemx_mailbox_create(SHMEM_TEAM_INVALID, add_up, NULL, all) != 0);
    shmemx_mailbox_destroy(all[0]);
}

void test_mailboxes(void) {
    if (!quick) check_limit();
    shmem_team_t teams[] = {reversed_team(), SHMEM_TEAM_INVALID};
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, (pes + 1) / 2, NULL, 0, &teams[1]) == 0);
    for (size_t n = 0; n < LENGTH(teams); ++n)
        if (teams[n] != SHMEM_TEAM_INVALID) check_series(teams[n]), shmem_team_destroy(teams[n]);
    check_forwarding();
    check_polls();
}

static void* run_series(void* team) { return check_series(team), NULL; }

void test_thread_mailboxes(void) {
    shmem_team_t teams[] = {reversed_team(), reversed_team()};
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run_series, teams[0]) == 0);
    check_series(teams[1]);
    CHECK(pthread_join(thread, NULL) == 0);
    for (size_t n = 0; n < LENGTH(teams); ++n) shmem_team_destroy(teams[n]);
}
