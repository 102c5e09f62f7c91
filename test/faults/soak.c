/* A long mixed run: random transfers, atomics, locks, teams and collectives, all verified, while rails change speed
 * and fail. */
#include <malloc.h>

#include "faults.h"

#define REGION (2 * MIB)

static uint64_t *inbox, *outbox, *scratch;

/* All PEs draw the same numbers from `plan`, so each knows what the others do. */
static uint64_t plan, round_number;

static size_t draw_words(void) {
    const size_t limit = (REGION / WORD) >> next_random(&plan) % 18;
    return 1 + next_random(&plan) % limit;
}

static void transfer(void) {
    static uint64_t arrived;
    const int distance = 1 + (int)(next_random(&plan) % (uint64_t)(pes - 1));
    const int to = (me + distance) % pes, from = (me + pes - distance) % pes;
    const size_t words = draw_words(), piece = 1 + words / 2000 + next_random(&plan) % 64;
    const uint64_t stamp = round_number * (uint64_t)pes, way = next_random(&plan) % 3;
    shmem_ctx_t context;
    REQUIRE(shmem_ctx_create(next_random(&plan) % 4 == 0 ? SHMEM_CTX_PRIVATE : 0, &context) == 0, "no context");
    fill(outbox, words * WORD, stamp + (uint64_t)me);
    if (way == 0) {
        shmem_ctx_uint64_put_signal_nbi(context, inbox, outbox, words, &arrived, round_number, SHMEM_SIGNAL_SET, to);
    } else {
        for (size_t at = 0; at < words; at += piece)
            shmem_ctx_uint64_put(context, inbox + at, outbox + at, piece < words - at ? piece : words - at, to);
        (way == 1 ? shmem_ctx_fence : shmem_ctx_quiet)(context);
        shmem_ctx_signal_set(context, &arrived, round_number, to);
    }
    shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, round_number);
    verify(inbox, words * WORD, stamp + (uint64_t)from, "put");
    shmem_uint64_get(scratch, outbox, words, from);
    verify(scratch, words * WORD, stamp + (uint64_t)from, "get");
    shmem_ctx_destroy(context);
}

static void count(void) {
    static uint64_t counter, guarded, expected, expected_guarded;
    static long lock;
    const uint64_t additions = next_random(&plan) % 1000;
    for (uint64_t i = 0; i < additions * (uint64_t)pes; i++)
        shmem_uint64_atomic_add(&counter, 3, (int)(i % (uint64_t)pes));
    shmem_set_lock(&lock);
    shmem_uint64_p(&guarded, shmem_uint64_g(&guarded, 0) + 1, 0);
    shmem_clear_lock(&lock);
    shmem_barrier_all();
    REQUIRE(counter == (expected += 3 * additions * (uint64_t)pes), "atomics were lost or repeated");
    REQUIRE(me != 0 || guarded == (expected_guarded += (uint64_t)pes), "the lock let two PEs in");
}

static void reduce(void) {
    const size_t words = draw_words();
    const int size = 1 + (int)(next_random(&plan) % (uint64_t)pes);
    shmem_team_t team;
    REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, size, NULL, 0, &team) == 0, "no team");
    uint64_t* sums = symmetric(words * WORD);
    if (team != SHMEM_TEAM_INVALID) {
        fill(outbox, words * WORD, round_number);
        shmem_uint64_sum_reduce(team, sums, outbox, words);
        for (size_t i = 0; i < words; i++)
            REQUIRE(sums[i] == outbox[i] * (uint64_t)size, "word %zu of a sum is wrong", i);
        shmem_team_destroy(team);
    }
    shmem_free(sums);
}

static void add_words(void* left, const void* right, size_t count, void* unused) {
    (void)unused;
    for (size_t i = 0; i < count; i++) ((uint64_t*)left)[i] += ((const uint64_t*)right)[i];
}

/* Two reductions are outstanding during an exchange and some atomics. */
static void use_extensions(void) {
    static double total, expected;
    const size_t words = draw_words(), block = words / (size_t)pes;
    uint64_t* sums = symmetric(words * WORD);
    shmemx_bfloat16_t* halves = (void*)symmetric(words * sizeof *halves);
    size_t* received = symmetric((size_t)pes * sizeof *received);
    size_t *counts = (size_t*)scratch, *offsets = counts + pes;
    fill(outbox, words * WORD, round_number);
    for (size_t i = 0; i < words; i++) halves[i] = shmemx_bfloat16_from_float((float)(i % 3));
    for (int pe = 0; pe < pes; pe++) counts[pe] = block / (size_t)(pe + 1), offsets[pe] = 0;

    shmemx_req_h requests[2];
    shmemx_user_reduce_nb(SHMEM_TEAM_WORLD, sums, outbox, words, WORD, add_words, NULL, &requests[0]);
    shmemx_sum_reduce_nb(SHMEM_TEAM_WORLD, halves, halves, words, &requests[1]);
    for (int pe = 0; pe < 20 * pes; pe++) shmemx_double_atomic_add(&total, 0.5, pe % pes);
    REQUIRE(shmemx_exchange(SHMEM_TEAM_WORLD, inbox, words, received, outbox, counts, offsets, WORD) == 0, "no room");
    REQUIRE(shmemx_req_wait(&requests[1]) == 0 && shmemx_req_wait(&requests[0]) == 0, "a request failed");
    for (size_t pe = 0; pe < (size_t)pes; pe++)
        verify(inbox + pe * counts[me], received[pe] * WORD, round_number, "exchange");
    for (size_t i = 0; i < words; i++)
        REQUIRE(
            sums[i] == outbox[i] * (uint64_t)pes && shmemx_bfloat16_to_float(halves[i]) == (float)(i % 3 * (size_t)pes),
            "element %zu of a non-blocking sum is wrong", i);
    shmem_free(sums), shmem_free(halves), shmem_free(received);
    REQUIRE(total == (expected += 10.0 * pes), "atomics on a double were lost or repeated");
}

/* Returns PE 0's value. */
static long take_step(long value) {
    static long mine, of_0;
    void (*const steps[])(void) = {transfer, transfer, transfer, count, reduce, use_extensions};
    round_number++;
    steps[next_random(&plan) % COUNT(steps)]();
    mine = value;
    shmem_barrier_all();
    shmem_long_broadcast(SHMEM_TEAM_WORLD, &of_0, &mine, 1, 0);
    return of_0;
}

static void prepare(void) {
    inbox = symmetric(REGION), outbox = symmetric(REGION), scratch = private_memory(REGION);
    fill(scratch, REGION, 0);
    meet_everyone();
}

/* outlast COMMAND. The same mix, for as long as PE 0 runs the command. */
CASE(outlast) {
    prepare();
    if (me == 0) start_command(0);
    double longest = 0;
    for (long ended = 0, more = 20; more > 0; more -= ended) {
        const double started = shmemx_wtime();
        ended = take_step(has_ended());
        if (shmemx_wtime() - started > longest) longest = shmemx_wtime() - started;
    }
    if (me == 0) join_command();
    if (me == 0) printf("%lu rounds were right; the longest took %.2f s\n", (unsigned long)round_number, longest);
    shmemx_rail_t rails[8];
    for (int rail = 0, rail_count = shmemx_query_rails(rails, COUNT(rails), sizeof *rails); rail < rail_count; rail++)
        printf("PE %d on %s: %lu down, %lu failures, %lu returns\n", me, rails[rail].device,
               (unsigned long)rails[rail].links_down, (unsigned long)rails[rail].failures,
               (unsigned long)rails[rail].returns);
    free(scratch);
}

/* One link at a time is out of order. A reset comes twenty times in a row. */
static void change_rails(int thread) {
    static const char* const rates[] = {"20mbit", "200mbit", "1gbit", "10gbit"};
    static const char* const faults[] = {"cut", "deafen", "narrow", "part", "down", "reset", "reset"};
    for (uint64_t random = (uint64_t)thread; !has_ended();) {
        const uint64_t bits = next_random(&random);
        const unsigned host = (unsigned)(bits / 64 % 3), other = (host + 1) % 3, rail = (unsigned)(bits / 192 % 4);
        const char* const fault = faults[bits / 768 % COUNT(faults)];
        const int times = strcmp(fault, "reset") == 0 ? 20 : 1;
        run("%s rates %s %s %s 1gbit", argument(0), rates[bits % 4], rates[bits / 4 % 4], rates[bits / 16 % 4]);
        for (int time = 0; time < times; time++) {
            run("%s %s %u %u %u", argument(0), fault, host, rail, other);
            nap((double)(next_random(&random) % 4000) / 1000 / times);
        }
        run("%s mend %u %u && %s mend %u %u", argument(0), host, rail, argument(0), other, rail);
        nap(1);
    }
}

/* What is resident cannot pass what is mapped. It is only printed, since a pool of fixed size touches further pages
 * whenever a backlog is the deepest so far. */
struct holdings {
    long mapped_kib, descriptors, allocated_kib, resident_kib;
};

/* soak RAILS_SCRIPT SECONDS. In the second half, private memory and descriptors may not pass their peaks of the first,
 * beyond a queue that fills late and links that are being tried. */
CASE(soak) {
    const long seconds = number_argument(1);
    const struct holdings slack = {1024, 8, 512, 0};
    const double started = shmemx_wtime();
    prepare();
    if (me == 0) start_threads(1, change_rails);
    struct holdings peaks[2] = {{0}, {0}};
    double longest = 0;
    for (long elapsed = 0, next_look = 0, next_report = 60; elapsed < seconds;) {
        const double before = shmemx_wtime();
        elapsed = take_step((long)(before - started));
        if (shmemx_wtime() - before > longest) longest = shmemx_wtime() - before;
        if (elapsed < next_look) continue;
        next_look = elapsed + 1;
        const struct holdings held = {proc_number("/proc/self/status", "VmData:"), entries_in("/proc/self/fd"),
                                      (long)(mallinfo2().uordblks / KIB), proc_number("/proc/self/status", "RssAnon:")};
        struct holdings* const peak = &peaks[elapsed > seconds / 2];
        if (held.mapped_kib > peak->mapped_kib) peak->mapped_kib = held.mapped_kib;
        if (held.resident_kib > peak->resident_kib) peak->resident_kib = held.resident_kib;
        if (held.descriptors > peak->descriptors) peak->descriptors = held.descriptors;
        if (held.allocated_kib > peak->allocated_kib) peak->allocated_kib = held.allocated_kib;
        if (me != 0 || elapsed < next_report) continue;
        next_report += 60;
        printf("%ld s: %lu rounds, the longest %.2f s, %ld KiB mapped, %ld allocated, %ld descriptors\n", elapsed,
               (unsigned long)round_number, longest, held.mapped_kib, held.allocated_kib, held.descriptors);
        fflush(stdout);
    }
    announce_end();
    join_threads();
    const bool is_flat = peaks[1].mapped_kib <= peaks[0].mapped_kib + slack.mapped_kib &&
                         peaks[1].descriptors <= peaks[0].descriptors + slack.descriptors &&
                         peaks[1].allocated_kib <= peaks[0].allocated_kib + slack.allocated_kib;
    printf(
        "PE %d verified %lu rounds; the halves peaked at %ld and %ld KiB mapped, at %ld and %ld resident, at %ld and "
        "%ld allocated, and at "
        "%ld and %ld descriptors: %s\n",
        me, (unsigned long)round_number, peaks[0].mapped_kib, peaks[1].mapped_kib, peaks[0].resident_kib,
        peaks[1].resident_kib, peaks[0].allocated_kib, peaks[1].allocated_kib, peaks[0].descriptors,
        peaks[1].descriptors, is_flat ? "flat" : "growing");
    fflush(stdout);
    shmem_barrier_all();
    REQUIRE(is_flat, "memory or descriptors grew in the second half");
    free(scratch);
}
