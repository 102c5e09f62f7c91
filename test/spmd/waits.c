// Wait and test: their answers against a model, waking up, and fairness.
#include "calls.h"
#include "suite.h"

enum { WORDS = 5, FORMS = TEST - WAIT };

static bool compares(const Type* type, uint64_t left, int comparison, uint64_t right) {
    switch (comparison) {
        case SHMEM_CMP_EQ: return left == right;
        case SHMEM_CMP_NE: return left != right;
        case SHMEM_CMP_GT: return is_less(type, right, left);
        case SHMEM_CMP_GE: return !is_less(type, left, right);
        case SHMEM_CMP_LT: return is_less(type, left, right);
        default: return !is_less(type, right, left);
    }
}

// Few values, so that they are often equal. They differ in sign, or only in their upper half.
static uint64_t random_value(const Type* type) {
    const uint64_t values[] = {0, 1, UINT64_MAX, UINT64_C(1) << (4 * type->size)};
    return narrowed(type, values[random_below(LENGTH(values))]);
}

static unsigned as_set(const size_t* indices, size_t count) {
    unsigned set = 0;
    CHECK(count <= WORDS);
    for (size_t i = 0; i < count; ++i) {
        CHECK(indices[i] < WORDS && !(set >> indices[i] & 1));
        set |= 1U << indices[i];
    }
    return set;
}

static void check_answer(const Variant* variant, Operation operation) {
    static const int comparisons[] = {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT,
                                      SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE};
    const Type* type = variant->type;
    const bool blocks = operation < TEST;
    const Operation form = blocks ? operation : operation - FORMS;
    const bool is_vector = form >= WAIT_ALL_VECTOR;
    const Operation kind = is_vector ? form - (WAIT_ALL_VECTOR - WAIT_ALL) : form;
    const size_t count = kind == WAIT ? 1 : random_below(WORDS + 1);
    const bool has_status = kind != WAIT && random_below(2);
    const int comparison = comparisons[random_below(LENGTH(comparisons))];
    char* words = arena(random_below(2), WORDS * type->size);
    uint64_t storage[WORDS];
    char* values = (char*)storage;
    int status[WORDS];
    size_t indices[WORDS] = {0};
    unsigned included = 0;
    unsigned satisfied = 0;
    for (size_t i = 0; i < WORDS; ++i) {
        const uint64_t word = random_value(type);
        store_integer(type, words + i * type->size, word);
        store_integer(type, values + i * type->size, random_value(type));
        status[i] = random_below(2) ? 0 : (int)random_below(5) * 2 - 3;
        if (i >= count || (has_status && status[i])) continue;
        included |= 1U << i;
        if (compares(type, word, comparison, load_integer(type, values + is_vector * i * type->size)))
            satisfied |= 1U << i;
    }
    const bool wants_all = kind == WAIT || kind == WAIT_ALL;
    if (blocks && (wants_all ? satisfied != included : included && !satisfied)) return;

    describe("%s, %s, operation %d, comparison %d, %zu words", type->name, variant->form, operation, comparison, count);
    const size_t answer = invoke(variant, &(Call){.operation = operation,
                                                  .dest = count ? words : NULL,
                                                  .source = count || !is_vector ? values : NULL,
                                                  .count = count,
                                                  .comparison = comparison,
                                                  .status = has_status ? status : NULL,
                                                  .indices = count ? indices : NULL});
    if (wants_all && !blocks) CHECK(answer == (satisfied == included));
    if (kind == WAIT_ANY) CHECK(satisfied ? answer < WORDS && satisfied >> answer & 1 : answer == SIZE_MAX);
    if (kind == WAIT_SOME) CHECK(as_set(indices, answer) == satisfied);
}

static void check_answers(const Variant* variant) {
    for (Operation operation = WAIT; operation <= TEST_SOME_VECTOR; ++operation)
        for (int round = 0; round < (quick ? 20 : 60); ++round) check_answer(variant, operation);
}

void test_wait_types(void) { for_each_variant(WAITS, check_answers); }

// Every waiting form in turn waits for a word that the previous PE writes only after its own wait has ended.
static void check_waking(const Variant* variant) {
    const Type* type = variant->type;
    const Variant writer = plain_variant("transfers", type->name);
    char* words = arena(random_below(2), FORMS * type->size);
    uint64_t one = 0;
    store_integer(type, &one, 1);
    memset(words, 0, FORMS * type->size);
    shmem_sync_all();
    for (Operation operation = WAIT; operation < TEST; ++operation) {
        if (quick && (operation - WAIT) % 2 != variant->number % 2) continue;
        size_t index = 0;
        Call call = {.operation = PUT_ONE,
                     .dest = words + (operation - WAIT) * type->size,
                     .source = &one,
                     .count = 1,
                     .pe = next_pe,
                     .comparison = SHMEM_CMP_EQ,
                     .indices = &index};
        const Call wake_next = call;
        describe("%s, %s, operation %d", type->name, variant->form, operation);
        if (me == 0) invoke(&writer, &wake_next);
        call.operation = operation;
        invoke(variant, &call);
        CHECK(load_integer(type, call.dest) == 1);
        if (me != 0) invoke(&writer, &wake_next);
    }
}

#define CHECK_OLD_WAIT(name, T, wait)                     \
    {                                                     \
        static T word = 3;                                \
        if (me == 0) shmem_##name##_p(&word, 4, next_pe); \
        wait;                                             \
        CHECK(word == 4);                                 \
        if (me != 0) shmem_##name##_p(&word, 4, next_pe); \
    }
#define CHECK_TYPED_OLD_WAIT(name, T, ...) CHECK_OLD_WAIT(name, T, shmem_##name##_wait(&word, 3))

void test_wake_ups(void) {
    for_each_variant(WAITS, check_waking);
    describe("deprecated waits");
    RAILSHMEM_ACTIVE_SET_INTEGER_TYPES(CHECK_TYPED_OLD_WAIT, )
    CHECK_OLD_WAIT(long, long, shmem_wait(&word, 3))
    CHECK_OLD_WAIT(long, long, (shmem_wait_until)(&word, SHMEM_CMP_GT, 3))
}

// Callers take turns on two arrays, which starves some elements if all calls share one position.
void test_fairness(void) {
    enum { COUNT = 8, CALLS = 4000 };
    static int words[2][COUNT];
    static const int zeros[COUNT];
    const Variant variant = plain_variant("waits", "int");
    const Operation operations[] = {WAIT_ANY, WAIT_ANY_VECTOR, TEST_ANY, TEST_ANY_VECTOR};
    for (size_t i = 0; i < LENGTH(operations); ++i) {
        unsigned seen[2] = {0, 0};
        describe("operation %d", operations[i]);
        for (int turn = 0; turn < CALLS; ++turn) {
            const size_t index = invoke(&variant, &(Call){.operation = operations[i],
                                                          .dest = words[turn % 2],
                                                          .source = zeros,
                                                          .count = COUNT,
                                                          .comparison = SHMEM_CMP_EQ});
            CHECK(index < COUNT);
            seen[turn % 2] |= 1U << index;
        }
        CHECK(seen[0] == (1U << COUNT) - 1 && seen[1] == seen[0]);
    }
}
