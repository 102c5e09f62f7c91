/* A histogram and an index-gather on mailboxes. Each checks its result, and PE 0 prints its time.
 *
 *   irregular REQUESTS [TABLE]     so many of each PE, at random places of a table with TABLE entries on each, or
 * 10,000
 */
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int64_t request, value;
} Pair;

static int me, pes;
static size_t requests, entries;
static int64_t *places, *table, *results; /* A place has the index on its PE above the PE, in 16 bits. */
static shmemx_mailbox_t answers;

static void count(const void* item, size_t size, int source, void* unused) {
    (void)size, (void)source, (void)unused;
    table[*(const int64_t*)item]++;
}

static void look_up(const void* item, size_t size, int source, void* unused) {
    (void)unused;
    const Pair* question = item;
    const Pair answer = {question->request, table[question->value]};
    shmemx_mailbox_send(answers, &answer, size, source);
}

static void store(const void* item, size_t size, int source, void* unused) {
    (void)size, (void)source, (void)unused;
    results[((const Pair*)item)->request] = ((const Pair*)item)->value;
}

static shmemx_mailbox_t create(shmemx_mailbox_handler_t handler) {
    shmemx_mailbox_t mailbox;
    if (shmemx_mailbox_create(SHMEM_TEAM_WORLD, handler, NULL, &mailbox) != 0) shmem_global_exit(1);
    return mailbox;
}

static void report(const char* name, double seconds, int64_t error) {
    static int64_t mine, all;
    mine = error;
    shmem_int64_sum_reduce(SHMEM_TEAM_WORLD, &all, &mine, 1);
    if (all != 0) fprintf(stderr, "%s: wrong result\n", name), shmem_global_exit(1);
    if (me == 0) printf("%-12s %.4f s\n", name, seconds);
}

/* The sum of all places must be the same from both sides. */
static void histogram(void) {
    shmemx_mailbox_t counts = create(count);
    const double start = shmemx_wtime();
    for (size_t i = 0; i < requests; i++) {
        const int64_t index = places[i] >> 16;
        shmemx_mailbox_send(counts, &index, sizeof index, (int)(places[i] & 0xffff));
    }
    shmemx_mailbox_drain(counts);
    const double seconds = shmemx_wtime() - start;
    shmemx_mailbox_destroy(counts);
    int64_t error = 0;
    for (size_t i = 0; i < requests; i++) error += places[i] + 1;
    for (size_t i = 0; i < entries; i++) error -= table[i] * (((int64_t)i << 16 | me) + 1);
    report("histogram", seconds, error);
}

static void index_gather(void) {
    for (size_t i = 0; i < entries; i++) table[i] = ~((int64_t)i << 16 | me);
    shmemx_mailbox_t questions = create(look_up);
    answers = create(store);
    const double start = shmemx_wtime();
    for (size_t i = 0; i < requests; i++) {
        const Pair question = {(int64_t)i, places[i] >> 16};
        shmemx_mailbox_send(questions, &question, sizeof question, (int)(places[i] & 0xffff));
    }
    shmemx_mailbox_drain(questions);
    const double seconds = shmemx_wtime() - start;
    shmemx_mailbox_destroy(questions);
    shmemx_mailbox_destroy(answers);
    int64_t wrong = 0;
    for (size_t i = 0; i < requests; i++) wrong += results[i] != ~places[i];
    report("index_gather", seconds, wrong);
}

int main(int words, char** word) {
    requests = words > 1 ? strtoul(word[1], NULL, 10) : 0;
    entries = words > 2 ? strtoul(word[2], NULL, 10) : 10000;
    if (requests == 0 || entries == 0) return fputs("Usage: irregular REQUESTS [TABLE]\n", stderr), 2;
    shmem_init();
    me = shmem_my_pe(), pes = shmem_n_pes();
    places = malloc(requests * sizeof *places), results = malloc(requests * sizeof *results);
    table = calloc(entries, sizeof *table);
    if (!places || !results || !table || pes > 0x10000)
        fputs("out of memory, or over 65,536 PEs\n", stderr), shmem_global_exit(1);
    srandom((unsigned)me + 1);
    for (size_t i = 0; i < requests; i++)
        places[i] = random() % (int64_t)entries << 16 | random() % pes, results[i] = 1;
    histogram();
    index_gather();
    shmem_finalize();
}
