#include "model.h"

#include "suite.h"

Members world_members(void) { return (Members){0, 1, pes, SHMEM_TEAM_WORLD}; }

int own_number(const Members* members) {
    for (int i = 0; i < members->size; ++i)
        if (members->start + i * members->stride == me) return i;
    return -1;
}

Members random_split(const Members* parent) {
    const int step = 1 + (int)random_below(3) * (int)random_below(2);
    const int most = (parent->size + step - 1) / step;
    const int size = most - (int)random_below(most) * (int)random_below(2);
    const int lowest = (int)random_below(parent->size - (size - 1) * step);
    const bool reversed = random_below(2);
    const int start = reversed ? lowest + (size - 1) * step : lowest;
    // Every PE draws the same numbers, though the parents of different PEs differ in size.
    const int stride = random_below(2) && size == 1 ? 0 : reversed ? -step : step;
    Members child = {parent->start + start * parent->stride, parent->stride * stride, size, SHMEM_TEAM_INVALID};
    describe("split %d, %d, %d of a team of %d", start, stride, size, parent->size);
    const int result = shmem_team_split_strided(parent->team, start, stride, size, NULL, 0, &child.team);
    CHECK((result == 0) == (own_number(parent) >= 0));
    CHECK((child.team != SHMEM_TEAM_INVALID) == (own_number(&child) >= 0));
    return child;
}

Members random_active_set(void) {
    const int stride = 1 << random_below(3) * random_below(2);
    const int start = (int)random_below(pes < 3 ? pes : 3) * (int)random_below(2);
    const int most = (pes - start + stride - 1) / stride;
    return (Members){start, stride, most - (most > 1 && random_below(4) == 0), SHMEM_TEAM_INVALID};
}

// Whole numbers, which every type holds exactly, so that the order of combining does not matter.
typedef struct {
    uint64_t real, imaginary;
} Number;

typedef struct {
    Call call;
    const Type* type;
    bool is_complex, is_active_set;
    int size, number;
    uint64_t key;
} Case;

static void store_real(size_t size, char* where, uint64_t value) {
    if (size == sizeof(float))
        *(float*)where = (float)(int64_t)value;
    else if (size == sizeof(double))
        *(double*)where = (double)(int64_t)value;
    else
        *(long double*)where = (long double)(int64_t)value;
}

static bool holds_real(size_t size, const char* where, uint64_t value) {
    if (size == sizeof(float)) return *(const float*)where == (float)(int64_t)value;
    if (size == sizeof(double)) return *(const double*)where == (double)(int64_t)value;
    return *(const long double*)where == (long double)(int64_t)value;
}

static void store(const Case* test, char* where, Number number) {
    const size_t part = test->type->size >> test->is_complex;
    if (!test->type->is_floating) store_integer(test->type, where, number.real);
    if (test->type->is_floating) store_real(part, where, number.real);
    if (test->is_complex) store_real(part, where + part, number.imaginary);
}

static bool holds(const Case* test, const char* where, Number number) {
    const size_t part = test->type->size >> test->is_complex;
    if (!test->type->is_floating) return load_integer(test->type, where) == narrowed(test->type, number.real);
    return holds_real(part, where, number.real) &&
           (!test->is_complex || holds_real(part, where + part, number.imaginary));
}

static Number input(const Case* test, int member, size_t index) {
    const Operation operation = test->call.operation;
    const uint64_t bits = mixed(test->key + index * test->size + member);
    if (operation == REDUCE_PROD && test->type->is_signed) {
        // Only the first members may grow the product, which keeps it in range on any number of PEs.
        const uint64_t sign = bits & 1 ? 1 : UINT64_MAX;
        return member < 4 ? (Number){sign * (1 + bits / 2 % 3), test->is_complex * (bits / 8 % 3)} : (Number){sign, 0};
    }
    if (test->type->is_floating) return (Number){bits % 2001 - 1000, test->is_complex * (bits / 4096 % 1000)};
    // A few bits in each input leave something to see in the result.
    const uint64_t sparse = bits & mixed(bits) & mixed(~bits);
    const uint64_t value = narrowed(test->type, operation == REDUCE_AND  ? ~sparse
                                                : operation == REDUCE_OR ? sparse
                                                                         : bits);
    if (operation >= REDUCE_SUM && test->type->is_signed) return (Number){(uint64_t)((int64_t)value / test->size), 0};
    return (Number){value, 0};
}

static Number combined(const Case* test, Number a, Number b) {
    switch (test->call.operation) {
        case REDUCE_AND: return (Number){a.real & b.real, 0};
        case REDUCE_OR: return (Number){a.real | b.real, 0};
        case REDUCE_XOR: return (Number){a.real ^ b.real, 0};
        case REDUCE_MAX: return is_less(test->type, a.real, b.real) ? b : a;
        case REDUCE_MIN: return is_less(test->type, a.real, b.real) ? a : b;
        case REDUCE_PROD:
            return (Number){a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
        default: return (Number){a.real + b.real, a.imaginary + b.imaginary};
    }
}

// Long arrays repeat their values with this period, a prime, which keeps the model cheap.
enum { PERIOD = 1021 };

static void prepare_reduction(const Case* test, char* source) {
    const size_t size = test->type->size;
    const size_t count = test->call.count;
    for (size_t i = 0; i < count && i < PERIOD; ++i) store(test, source + i * size, input(test, test->number, i));
    for (size_t i = PERIOD; i < count; i += PERIOD)
        memcpy(source + i * size, source, (count - i < PERIOD ? count - i : PERIOD) * size);
}

static void verify_reduction(const Case* test, const char* dest) {
    const Operation operation = test->call.operation;
    const int members = operation == INSCAN ? test->number + 1 : operation == EXSCAN ? test->number : test->size;
    for (size_t i = 0; i < test->call.count && i < PERIOD; ++i) {
        Number result = members ? input(test, 0, i) : (Number){0, 0};
        for (int member = 1; member < members; ++member) result = combined(test, result, input(test, member, i));
        for (size_t at = i; at < test->call.count; at += PERIOD)
            CHECK(holds(test, dest + at * test->type->size, result));
    }
}

// What a member gives to a collect: nothing, half of the count, or all of it.
static size_t contribution(const Case* test, size_t count, int member) {
    return test->call.operation == COLLECT ? (count * ((test->key + member) % 3) + 1) / 2 : count;
}

static void predict_movement(const Case* test, size_t count, char* dest) {
    const Call* call = &test->call;
    const size_t size = test->type->size;
    if (call->operation == BROADCAST) {
        if (!test->is_active_set || test->number != call->pe) fill(dest, count * size, test->key + call->pe, 0);
        return;
    }
    const size_t first = call->operation >= ALLTOALL ? test->number * count : 0;
    for (int member = 0; member < test->size; ++member) {
        const size_t elements = contribution(test, count, member);
        if (call->dest_stride == 1 && call->source_stride == 1)
            fill(dest, elements * size, test->key + member, first * size);
        else
            for (size_t i = 0; i < elements; ++i)
                fill(dest + i * call->dest_stride * size, size, test->key + member,
                     (first + i) * call->source_stride * size);
        dest += elements * call->dest_stride * size;
    }
}

enum { GUARD = 64 };

static size_t with_guard(size_t bytes) { return (bytes / GUARD + 2) * GUARD; }

void check_collective(const Variant* variant, Operation operation, const Members* members, size_t count,
                      bool in_place) {
    static long sync[SHMEM_SYNC_SIZE];
    Case test = {.call = {.operation = operation,
                          .dest_stride = 1,
                          .source_stride = 1,
                          .team = members->team,
                          .start = members->start,
                          .size = members->size,
                          .sync = sync},
                 .type = variant->type,
                 .is_complex = strncmp(variant->type->name, "complex", strlen("complex")) == 0,
                 .is_active_set = variant->family->chapter == ACTIVE_SETS,
                 .size = members->size,
                 .number = own_number(members),
                 .key = random_bits()};
    Call* call = &test.call;
    call->pe = (int)random_below(members->size);
    call->count = contribution(&test, count, test.number);
    if (test.is_active_set) call->log_stride = __builtin_ctz(members->stride);
    if (operation == ALLTOALLS) {
        call->dest_stride += (ptrdiff_t)random_below(3);
        call->source_stride += (ptrdiff_t)random_below(3);
    }
    const bool reduces = operation >= REDUCE_AND;
    in_place = in_place && (reduces || operation == BROADCAST);
    const size_t bytes = count * test.type->size;
    const size_t dest_bytes =
        with_guard(bytes * call->dest_stride * (reduces || operation == BROADCAST ? 1 : test.size));
    const size_t source_bytes =
        with_guard(bytes * call->source_stride * (operation == ALLTOALL || operation == ALLTOALLS ? test.size : 1));
    // The work array is as short as the standard allows, and a guard follows it.
    const size_t work_bytes = test.is_active_set && reduces ? (count / 2 + 1) * test.type->size : 0;
    const size_t total = dest_bytes + source_bytes + with_guard(work_bytes);
    char* dest = arena(random_below(2), total);
    char* other = arena(random_below(2), total);
    char* source = in_place ? dest : other + dest_bytes;
    char* work = other + dest_bytes + source_bytes;
    const bool passes_null = count == 0 && random_below(2);
    call->dest = passes_null ? NULL : dest;
    call->source = passes_null ? NULL : source;
    call->work = work;
    describe("%s %s, %s, operation %d, %zu elements%s, PEs %d + i * %d for i < %d, root %d", variant->family->name,
             test.type->name, variant->form, operation, count, in_place ? " in place" : "", members->start,
             members->stride, members->size, call->pe);

    fill(dest, dest_bytes, ~test.key, 0);
    fill(work + work_bytes, GUARD, test.key, 0);
    fill(source, source_bytes, test.key + test.number, 0);
    if (reduces && test.number >= 0) prepare_reduction(&test, source);
    char* expected = memcpy(private_memory(dest_bytes), dest, dest_bytes);
    char* source_before = memcpy(private_memory(source_bytes), source, source_bytes);
    shmem_sync_all();

    if (test.number >= 0) {
        CHECK(invoke(variant, call) == 0);
        // The source may change at once, so no other member may still be reading it.
        if (!in_place) CHECK(memcmp(source, source_before, source_bytes) == 0);
        if (!in_place) memset(source, 0, source_bytes);
        if (reduces) verify_reduction(&test, dest);
        if (reduces) memcpy(expected, dest, bytes);
        if (!reduces) predict_movement(&test, count, expected);
    }
    CHECK(memcmp(dest, expected, dest_bytes) == 0);
    CHECK(is_filled(work + work_bytes, GUARD, test.key, 0));
    for (size_t i = 0; i < LENGTH(sync); ++i) CHECK(sync[i] == SHMEM_SYNC_VALUE);
    free(expected);
    free(source_before);
}
