// Atomics and signals: what each does alone, and that they exclude each other.
#include "calls.h"
#include "suite.h"

static shmem_ctx_t reversed_context;

// Each operation runs twice, so that compare_swap both matches and misses.
enum { SLOTS = 2 * (FETCH_XOR_NBI - FETCH_AND + 1), SLOT_BYTES = 24, WORD_OFFSET = 8 };

static uint64_t effect(Operation operation, uint64_t old, uint64_t operand, bool matches) {
    // clang-format off
    switch (operation) {
        case SET: case SWAP: case SWAP_NBI: return operand;
        case COMPARE_SWAP: case COMPARE_SWAP_NBI: return matches ? operand : old;
        case INC: case FETCH_INC: case FETCH_INC_NBI: return old + 1;
        case ADD: case FETCH_ADD: case FETCH_ADD_NBI: return old + operand;
        case AND: case FETCH_AND: case FETCH_AND_NBI: return old & operand;
        case OR: case FETCH_OR: case FETCH_OR_NBI: return old | operand;
        case XOR: case FETCH_XOR: case FETCH_XOR_NBI: return old ^ operand;
        default: return old;
    }
    // clang-format on
}

static bool fetches(Operation operation) {
    return operation != SET && operation != INC && operation != ADD && (operation < AND || operation > XOR);
}

// Bits for a word, such that signed sums stay in range and floats are numbers.
static uint64_t word_for(const Type* type, uint64_t key) {
    const uint64_t bits = mixed(key);
    if (type->is_floating) return narrowed(type, bits & ~(UINT64_C(1) << (8 * type->size - 2)));
    return type->is_signed ? (uint64_t)((int64_t)narrowed(type, bits) / 2) : narrowed(type, bits);
}

static void check_type(const Variant* variant) {
    const Type* type = variant->type;
    const Family* family = variant->family;
    const size_t slots = 2 * (size_t)(family->last - family->first + 1);
    const uint64_t key = random_bits();
    char* words = arena(random_below(2), (size_t)SLOTS * SLOT_BYTES);
    char expected[SLOTS * SLOT_BYTES];
    uint64_t fetched[SLOTS] = {0};
    shmem_ctx_t context = variant->with_context ? reversed_context : SHMEM_CTX_INVALID;
    fill(words, sizeof expected, key, 0);
    for (size_t slot = 0; slot < slots; ++slot)
        store_integer(type, words + slot * SLOT_BYTES + WORD_OFFSET, word_for(type, key + slot * pes + me));
    memcpy(expected, words, sizeof expected);
    shmem_sync_all();

    for (size_t slot = 0; slot < slots; ++slot) {
        uint64_t operand = 0;
        uint64_t condition = 0;
        // A miss differs in one high bit only.
        const uint64_t miss = slot % 2 << (8 * type->size - 3);
        store_integer(type, &operand, word_for(type, ~key + slot * pes + me));
        store_integer(type, &condition, word_for(type, key + slot * pes + next_pe) ^ miss);
        invoke(variant, &(Call){.operation = family->first + slot / 2,
                                .context = context,
                                .dest = words + slot * SLOT_BYTES + WORD_OFFSET,
                                .source = &operand,
                                .condition = &condition,
                                .fetched = &fetched[slot],
                                .pe = number_in(context, next_pe)});
    }
    shmem_ctx_quiet(context);
    shmem_barrier_all();

    for (size_t slot = 0; slot < slots; ++slot) {
        const Operation operation = family->first + slot / 2;
        char* word = expected + slot * SLOT_BYTES + WORD_OFFSET;
        uint64_t old = 0;
        describe("%s %s, %s%s, operation %d", family->name, type->name, variant->form, context ? " on a context" : "",
                 operation);
        if (fetches(operation)) store_integer(type, &old, word_for(type, key + slot * pes + next_pe));
        CHECK(fetched[slot] == old);
        const uint64_t operand = word_for(type, ~key + slot * pes + previous_pe);
        store_integer(type, word, effect(operation, load_integer(type, word), operand, slot % 2 == 0));
        CHECK(memcmp(words + slot * SLOT_BYTES, expected + slot * SLOT_BYTES, SLOT_BYTES) == 0);
    }
}

void test_atomic_types(void) {
    shmem_team_t team = reversed_team();
    reversed_context = context_of(team, 0);
    for_each_variant(ATOMICS, check_type);
    shmem_team_destroy(team);
}

typedef struct {
    long tickets, swapped, compared;
    int neighbors[2];  // two words of one machine word
    uint64_t bits;
} Contested;

static long sum_over_pes(long value) {
    static long sum;
    sum = value;
    shmem_sync_all();
    CHECK(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &sum, 1) == 0);
    return sum;
}

// The owner, its host's other PEs and remote PEs all work on the same words at once.
static void contend(Contested* words, int owner) {
    const long rounds = quick ? 20 : 200;
    const long total = rounds * pes;
    long ticket_squares = 0;
    long swapped_out = 0;
    *words = (Contested){0};
    shmem_sync_all();
    for (long round = 0; round < rounds; ++round) {
        const long ticket = shmem_long_atomic_fetch_inc(&words->tickets, owner);
        ticket_squares += ticket * ticket;
        swapped_out += shmem_long_atomic_swap(&words->swapped, ticket + 1, owner);
        for (int i = 0; i < 10; ++i) shmem_int_atomic_add(&words->neighbors[i % 2], i, owner);
        shmem_uint64_atomic_xor(&words->bits, mixed(ticket), owner);
        if (round % 10) continue;
        long guess = 0;
        for (long seen; (seen = shmem_long_atomic_compare_swap(&words->compared, guess, guess + 1, owner)) != guess;)
            guess = seen;
    }
    shmem_barrier_all();
    CHECK(sum_over_pes(ticket_squares) == (total - 1) * total * (2 * total - 1) / 6);
    CHECK(sum_over_pes(swapped_out + words->swapped) == total * (total + 1) / 2);
    if (me != owner) return;
    uint64_t bits = 0;
    for (long ticket = 0; ticket < total; ++ticket) bits ^= mixed(ticket);
    CHECK(words->tickets == total && words->compared == total / 10 && words->bits == bits);
    CHECK(words->neighbors[0] == 20 * total && words->neighbors[1] == 25 * total);
}

void test_contention(void) {
    describe("on the heap");
    contend((Contested*)arena(false, sizeof(Contested)), 0);
    describe("on a static variable");
    contend((Contested*)arena(true, sizeof(Contested)), pes - 1);
}

void test_signals(void) {
    static uint64_t total, words[4];
    shmem_team_t team = reversed_team();
    shmem_ctx_t context = context_of(team, 0);
    const uint64_t high = UINT64_C(1) << 63;
    for (size_t i = 0; i < LENGTH(words); ++i) words[i] = 5;
    shmem_sync_all();

    shmem_signal_set(&words[0], high + me, next_pe);
    shmem_signal_add(&words[1], high + me, next_pe);
    shmem_signal_set(context, &words[2], high + me, number_in(context, next_pe));
    shmem_signal_add(context, &words[3], high + me, number_in(context, next_pe));
    for (size_t i = 0; i < LENGTH(words); ++i)
        CHECK(shmem_signal_wait_until(&words[i], SHMEM_CMP_GT, 5) == high + previous_pe + i % 2 * 5);

    describe("signals with and without data add up");
    long* slots = (long*)arena(false, pes * sizeof(long));
    const long mine = me + 100;
    for (int i = 0; i < 50; ++i) {
        shmem_long_put_signal_nbi(&slots[me], &mine, i == 0, &total, 2, SHMEM_SIGNAL_ADD, 0);
        shmem_ctx_signal_add(context, &total, 1, number_in(context, 0));
    }
    if (me == 0) {
        CHECK(shmem_signal_wait_until(&total, SHMEM_CMP_GE, 150UL * pes) == 150UL * pes);
        for (int pe = 0; pe < pes; ++pe) CHECK(slots[pe] == pe + 100);
    }
    shmem_quiet();
    shmem_team_destroy(team);
}
