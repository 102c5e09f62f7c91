// Puts and gets. Each PE works on another, and compares whole buffers, so that a byte too many shows.
#include <float.h>

#include "calls.h"
#include "suite.h"

typedef struct {
    size_t count, block, dest_stride, source_stride;  // in elements; block is 1 unless the routine takes one
    size_t dest_offset, source_offset;                // in bytes
} Shape;

enum { GUARD = 64, OPERATIONS = GET_ONE + 1 };

static shmem_ctx_t reversed_context;
static uint64_t signals[OPERATIONS];

// A distance that reaches another host whether PEs are placed in blocks or in turn.
static int far(void) { return pes / 2 | 1; }

static bool is_get(Operation operation) {
    return operation == GET || operation == GET_NBI || operation == IGET || operation == IBGET || operation == GET_ONE;
}

static Shape shape_for(Operation operation, Shape shape) {
    if (operation != IBPUT && operation != IBGET) shape.block = 1;
    if (operation < IPUT) shape.dest_stride = shape.source_stride = 1;
    if (operation >= PUT_ONE) shape.count = 1;
    return shape;
}

// A long double that is passed by value loses its padding.
static void forget_padding(const Type* type, char* element) {
    if (LDBL_MANT_DIG == 64 && strcmp(type->name, "longdouble") == 0) memset(element + 10, 0, type->size - 10);
}

static void predict(char* dest, const Shape* shape, size_t size, uint64_t key, size_t offset) {
    const bool dense = shape->dest_stride == shape->block && shape->source_stride == shape->block;
    const size_t blocks = dense ? 1 : shape->count;
    for (size_t block = 0; block < blocks; ++block)
        fill(dest + shape->dest_offset + block * shape->dest_stride * size,
             (dense ? shape->count : 1) * shape->block * size, key,
             offset + shape->source_offset + block * shape->source_stride * size);
}

// Runs each operation from `first` to `last` in a slot of its own, against the PE `distance` ahead.
static void check_transfers(const Variant* variant, Operation first, Operation last, Shape common, int distance) {
    const Type* type = variant->type;
    const size_t widest = common.dest_stride > common.source_stride ? common.dest_stride : common.source_stride;
    const size_t slot = (common.count * widest * type->size / GUARD + 3) * GUARD;
    const size_t bytes = slot * (last - first + 1);
    const uint64_t key = random_bits();
    const uint64_t local_key = key + pes;
    const int target = (me + distance) % pes;
    const int origin = (me + pes - distance % pes) % pes;
    const bool is_static = random_below(2);
    const bool local_is_symmetric = random_below(2);
    char* remote = arena(is_static, 2 * bytes);
    char* local = local_is_symmetric ? arena(!is_static, 2 * bytes) + bytes : private_memory(bytes);
    char* received = private_memory(bytes);
    char* expected = private_memory(slot);
    shmem_ctx_t context = variant->with_context ? reversed_context : SHMEM_CTX_INVALID;
    fill(remote, bytes, key + me, 0);
    fill(local, bytes, local_key + me, 0);
    signals[PUT_SIGNAL] = signals[PUT_SIGNAL_NBI] = key;
    shmem_sync_all();

    for (Operation operation = first; operation <= last; ++operation) {
        const Shape shape = shape_for(operation, common);
        const size_t start = slot * (operation - first);
        const bool get = is_get(operation);
        invoke(variant, &(Call){.operation = operation,
                                .context = context,
                                .dest = (get ? local : remote) + start + shape.dest_offset,
                                .source = (get ? remote : local) + start + shape.source_offset,
                                .count = shape.count,
                                .block = shape.block,
                                .dest_stride = (ptrdiff_t)shape.dest_stride,
                                .source_stride = (ptrdiff_t)shape.source_stride,
                                .pe = number_in(context, target),
                                .signal = &signals[operation],
                                .signal_value = local_key,
                                .signal_operation = operation == PUT_SIGNAL ? SHMEM_SIGNAL_SET : SHMEM_SIGNAL_ADD});
        // A blocking routine is done with its local buffer when it returns.
        if (operation == PUT_NBI || operation == PUT_SIGNAL_NBI || operation == GET_NBI) continue;
        if (get) memcpy(received + start, local + start, slot);
        memset(local + start, 0, slot);
    }
    shmem_ctx_quiet(context);
    shmem_barrier_all();

    for (Operation operation = first; operation <= last; ++operation) {
        const Shape shape = shape_for(operation, common);
        const size_t start = slot * (operation - first);
        const bool get = is_get(operation);
        char* actual = (operation == GET_NBI ? local : get ? received : remote) + start;
        describe("%s %s, %s%s, operation %d, %zu blocks of %zu, %d PEs ahead", variant->family->name, type->name,
                 variant->form, context ? " on a context" : "", operation, shape.count, shape.block, distance);
        fill(expected, slot, (get ? local_key : key) + me, start);
        predict(expected, &shape, type->size, get ? key + target : local_key + origin, start);
        if (operation >= PUT_ONE) {
            forget_padding(type, expected + shape.dest_offset);
            forget_padding(type, actual + shape.dest_offset);
        }
        CHECK(memcmp(actual, expected, slot) == 0);
        if (get) CHECK(is_filled(remote + start, slot, key + me, start));
        if (operation == PUT_SIGNAL) CHECK(shmem_signal_fetch(&signals[operation]) == local_key);
        if (operation == PUT_SIGNAL_NBI) CHECK(shmem_signal_fetch(&signals[operation]) == key + local_key);
    }
    free(expected);
    free(received);
    if (!local_is_symmetric) free(local);
}

static void check_zero_counts(const Variant* variant) {
    static uint64_t signal;
    shmem_ctx_t context = variant->with_context ? reversed_context : SHMEM_CTX_INVALID;
    static uint64_t sent;
    describe("%s %s, %s, no elements", variant->family->name, variant->type->name, variant->form);
    for (Operation operation = PUT; operation <= variant->family->last && operation < PUT_ONE; ++operation)
        invoke(variant, &(Call){.operation = operation,
                                .context = context,
                                .block = variant->number % 2,
                                .dest_stride = 1,
                                .source_stride = 1,
                                .pe = number_in(context, next_pe),
                                .signal = &signal,
                                .signal_value = 1,
                                .signal_operation = SHMEM_SIGNAL_ADD});
    shmem_ctx_quiet(context ? context : SHMEM_CTX_DEFAULT);
    sent += 2;
    CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_GE, sent) == sent);
}

static void check_type(const Variant* variant) {
    const size_t size = variant->type->size;
    const Shape shape = {.count = 3 + variant->number % 3,
                         .block = 2,
                         .dest_stride = 3 + variant->number % 2,
                         .source_stride = 4 - variant->number % 2,
                         .dest_offset = size,
                         .source_offset = 2 * size};
    check_transfers(variant, variant->family->first, variant->family->last, shape, 1);
    check_zero_counts(variant);
}

void test_transfer_types(void) {
    shmem_team_t team = reversed_team();
    reversed_context = context_of(team, 0);
    for_each_variant(TRANSFERS, check_type);
    shmem_team_destroy(team);
}

void test_transfer_sizes(void) {
    const Variant bytes = plain_variant("byte_transfers", "mem");
    for (const size_t* size = boundary_sizes(); *size; ++size) {
        const Shape shape = {*size, 1, 1, 1, random_below(16), random_below(16)};
        // Three operations at a time, so that the largest size fits the arena.
        check_transfers(&bytes, PUT, PUT_SIGNAL, shape, far());
        check_transfers(&bytes, PUT_SIGNAL_NBI, GET_NBI, shape, far());
        if (*size < STATIC_ARENA_BYTES && !quick) check_transfers(&bytes, PUT, GET_NBI, shape, (int)random_below(pes));
    }
}

void test_strides(void) {
    static const char* const types[] = {"char", "short", "float", "long", "longdouble"};
    static const Shape shapes[] = {{1, 1, 1, 1, 0, 0},   {40, 7, 7, 7, 0, 0},      {40, 7, 7, 9, 0, 0},
                                   {40, 7, 9, 7, 0, 0},  {9, 130, 131, 140, 0, 0}, {3, 9000, 9001, 9100, 0, 0},
                                   {300, 1, 1, 5, 0, 0}, {300, 1, 5, 1, 0, 0},     {2500, 2, 3, 2, 0, 0}};
    for (size_t shape = 0; shape < LENGTH(shapes) - quick; ++shape)
        for (size_t type = 0; type < LENGTH(types); ++type) {
            if (type != (seed + shape) % LENGTH(types) && (quick || shapes[shape].count > 100)) continue;
            const Variant variant = plain_variant("transfers", types[type]);
            check_transfers(&variant, IPUT, IBGET, shapes[shape], far());
        }
}
