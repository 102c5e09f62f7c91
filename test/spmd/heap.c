// The symmetric heap.
#include "suite.h"

static void check_refusals(void) {
    const size_t too_much = shmemx_heap_size() + 1;
    CHECK(!shmem_malloc(too_much) && !shmem_malloc(SIZE_MAX) && !shmem_align(4096, SIZE_MAX - 8));
    CHECK(!shmem_calloc(SIZE_MAX / 2 + 2, 2));
    char* block = heap_memory(100);
    fill(block, 100, 1, 0);
    CHECK(!shmem_realloc(block, too_much) && is_filled(block, 100, 1, 0));
    CHECK(!shmem_realloc(block, 0));
}

// A put from before the call has landed when it returns, and the new block may be used on other PEs at once.
static void check_barriers(void) {
    static int word;
    for (int round = 1; round <= 10; ++round) {
        shmem_int_p(&word, round, next_pe);
        int* block = shmem_calloc(1000, sizeof(int));
        CHECK(block && word == round);
        CHECK(shmem_int_atomic_fetch_add(&block[999], 1, next_pe) == 0);
        shmem_int_p(&block[0], round, next_pe);
        block = shmem_realloc(block, 100000);
        CHECK(block && block[0] == round && block[999] == 1);
        shmem_int_p(&word, -round, next_pe);
        shmem_free(block);
        CHECK(word == -round);
        shmem_sync_all();
    }
}

void test_heap_rules(void) {
    const size_t available = shmemx_heap_available();
    CHECK(available <= shmemx_heap_size() - HEAP_ARENA_BYTES);
    if (me == 0) {  // alone, so a barrier in any of these would hang or upset what follows
        CHECK(!shmem_malloc(0) && !shmem_calloc(0, 8) && !shmem_calloc(8, 0) && !shmem_align(64, 0));
        CHECK(!shmem_malloc_with_hints(0, SHMEM_MALLOC_ATOMICS_REMOTE) && !shmem_realloc(NULL, 0));
        shmem_free(NULL);
    }
    check_refusals();
    check_barriers();

    describe("an allocation with no barrier: each PE starts only when the one before it has finished");
    static int turn;
    if (me != 0) shmem_int_wait_until(&turn, SHMEM_CMP_EQ, 1);
    int* unsynchronized = getenv("SHMEM_CHECK") ? NULL : shmem_malloc_with_hints(sizeof(int), SHMEMX_MALLOC_NO_BARRIER);
    shmem_int_atomic_set(&turn, 1, next_pe);
    shmem_free(unsynchronized);

    describe("a gibibyte");
    const size_t large = (size_t)1 << 30;
    if (!getenv("SHMEM_SYMMETRIC_SIZE") && !small_heap) {
        char* block = shmem_malloc(large);
        CHECK(block && shmemx_heap_available() <= available - large);
        shmem_char_p(&block[large - 1], 7, next_pe);
        shmem_barrier_all();
        CHECK(block[large - 1] == 7);
        shmem_free(block);
    }
    CHECK(shmemx_heap_available() == available);
}

typedef struct {
    char* address;
    size_t bytes;
    uint64_t key;
} Block;

static char* allocate(size_t bytes) {
    const size_t alignment = sizeof(void*) << random_below(15);
    const size_t way = random_below(7);
    char* address = NULL;
    switch (way) {
        case 0: address = shmem_align(alignment, bytes); break;
        case 1: address = shmemalign(alignment, bytes); break;
        case 2: address = shmem_calloc(bytes, 1); break;
        case 3: address = shmem_malloc_with_hints(bytes, (long)random_below(4)); break;
        case 4: address = shmem_realloc(NULL, bytes); break;
        case 5: address = shmalloc(bytes); break;
        default: address = shmem_malloc(bytes);
    }
    CHECK(address && (way > 1 || (uintptr_t)address % alignment == 0));
    if (way == 2) CHECK(address[0] == 0 && memcmp(address, address + 1, bytes - 1) == 0);
    return address;
}

// The model is a list of blocks. The previous PE writes their contents, which shows that they are symmetric.
void test_heap_model(void) {
    enum { BLOCKS = 24, LARGEST_POWER = 18 };
    Block blocks[BLOCKS] = {{0}};
    const size_t available = shmemx_heap_available();
    char* contents = private_memory(1 << LARGEST_POWER);
    size_t live_bytes = 0;
    for (int step = 0; step < (quick ? 60 : 400); ++step) {
        Block* block = &blocks[random_below(BLOCKS)];
        const Block old = *block;
        const size_t bytes = 1 + random_below((size_t)1 << random_below(LARGEST_POWER + 1));
        describe("step %d, from %zu bytes to %zu", step, old.bytes, bytes);
        CHECK(is_filled(old.address, old.bytes, old.key + me, 0));
        live_bytes -= old.bytes;
        if (old.address && random_below(2)) {
            (step % 2 ? shmem_free : shfree)(old.address);
            *block = (Block){0};
            continue;
        }
        char* address = old.address ? (step % 2 ? shmem_realloc : shrealloc)(old.address, bytes) : allocate(bytes);
        CHECK(address && (uintptr_t)address % _Alignof(max_align_t) == 0);
        CHECK(is_filled(address, old.bytes < bytes ? old.bytes : bytes, old.key + me, 0));
        *block = (Block){address, bytes, random_bits()};
        for (const Block* other = blocks; other < blocks + BLOCKS; ++other)
            if (other != block && other->address)
                CHECK(other->address + other->bytes <= address || address + bytes <= other->address);
        live_bytes += bytes;
        CHECK(shmemx_heap_available() <= available - live_bytes);
        fill(contents, bytes, block->key + next_pe, 0);
        shmem_sync_all();
        shmem_putmem(address, contents, bytes, next_pe);
        shmem_barrier_all();
    }
    for (const Block* block = blocks; block < blocks + BLOCKS; ++block) {
        CHECK(is_filled(block->address, block->bytes, block->key + me, 0));
        shmem_free(block->address);
    }
    CHECK(shmemx_heap_available() == available);
    free(contents);
}
