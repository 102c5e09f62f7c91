/* Puts and gets between every two kinds of memory, to every PE. */
#include "gpu.h"

/* In bytes. A size of 1 or 8 with a count of 1 goes by shmem_p or shmem_g if the local side is on the host. */
struct shape {
    size_t size, count;
    ptrdiff_t to_stride, from_stride;
};

static const struct shape shapes[] = {{1, 1, 0, 0},           {8, 1, 0, 0},        {24, 1, 0, 0},
                                      {1001, 1, 0, 0},        {70001, 1, 0, 0},    {8, 300, 24, 16},
                                      {8, 40, -16, 8},        {512, 5, 1024, 512}, {3, 4, 70000, 5},
                                      {9000, 3, 9008, -9100}, {2700001, 1, 0, 0},  {600000, 2, 600008, 700000},
                                      {4000, 200, 4096, 4008}};
enum { SMALL_SHAPES = 10, MARGIN = 64 };

static uint64_t stamp;

static size_t reach_of(const struct shape* shape, ptrdiff_t stride) {
    return (shape->count - 1) * (size_t)labs(stride);
}
static size_t span_of(const struct shape* shape, ptrdiff_t stride) {
    return MARGIN + reach_of(shape, stride) + shape->size + MARGIN;
}
static ptrdiff_t start_of(const struct shape* shape, ptrdiff_t stride) {
    return MARGIN + (stride < 0 ? (ptrdiff_t)reach_of(shape, stride) : 0);
}

static void put(const struct shape* shape, void* to, const void* from, bool is_from_host, int pe) {
    static uint64_t signal;
    if (shape->count > 1)
        shmem_ibput8(to, from, shape->to_stride, shape->from_stride, shape->size, shape->count, pe);
    else if (shape->size <= 8 && is_from_host)
        shape->size == 1 ? shmem_uchar_p(to, *(const unsigned char*)from, pe)
                         : shmem_uint64_p(to, *(const uint64_t*)from, pe);
    else if (stamp / (uint64_t)pes % 3 == 0)
        shmem_putmem_signal_nbi(to, from, shape->size, &signal, 1, SHMEM_SIGNAL_ADD, pe);
    else
        (stamp / (uint64_t)pes % 3 == 1 ? shmem_putmem : shmem_putmem_nbi)(to, from, shape->size, pe);
}

static void get(const struct shape* shape, void* to, const void* from, bool is_to_host, int pe) {
    if (shape->count > 1) {
        shmem_ibget8(to, from, shape->to_stride, shape->from_stride, shape->size, shape->count, pe);
    } else if (shape->size == 8 && is_to_host) {
        *(uint64_t*)to = shmem_uint64_g(from, pe);
    } else if (stamp / (uint64_t)pes % 2 == 0) {
        shmem_getmem(to, from, shape->size, pe);
    } else {
        shmem_getmem_nbi(to, from, shape->size, pe);
        shmem_quiet();
    }
}

/* Every PE does the same toward the one that is `distance` after it. What lies around the blocks must not change. */
static void try_shape(const struct shape* shape, bool is_put, enum kind local, enum kind remote, int distance) {
    unsigned char *to = buffers[is_put ? remote : local][0], *from = buffers[is_put ? local : remote][1];
    const size_t span = span_of(shape, shape->to_stride);
    const ptrdiff_t to_start = start_of(shape, shape->to_stride), from_start = start_of(shape, shape->from_stride);
    const int target = (me + distance) % pes, origin = is_put ? (me + pes - distance) % pes : target;
    stamp += (uint64_t)pes;
    stamp_bytes(to, span, 0);
    stamp_bytes(from, span_of(shape, shape->from_stride), stamp + (uint64_t)me);
    shmem_barrier_all();
    (is_put ? put : get)(shape, to + to_start, from + from_start, local == HOST_HEAP || local == HOST_PRIVATE, target);
    if (is_put) shmem_barrier_all();

    unsigned char *found = (void*)private_memory(span), *wanted = (void*)private_memory(span);
    load(found, to, span);
    stamp_bytes(wanted, span, 0);
    for (ptrdiff_t block = 0; block < (ptrdiff_t)shape->count; block++)
        for (ptrdiff_t i = 0; i < (ptrdiff_t)shape->size; i++)
            wanted[to_start + block * shape->to_stride + i] =
                stamped_byte(stamp + (uint64_t)origin, (size_t)(from_start + block * shape->from_stride + i));
    REQUIRE(memcmp(found, wanted, span) == 0, "a %s of %zu times %zu bytes is wrong, between %s here and %s of PE %d",
            is_put ? "put" : "get", shape->count, shape->size, kind_names[local], kind_names[remote], target);
    free(found);
    free(wanted);
    if (!is_put) shmem_barrier_all();
}

/* transfers [small]. The large shapes go only to the next PE. */
GPU_CASE(transfers) {
    for (size_t n = 0; n < (argument_is(0, "small") ? SMALL_SHAPES : COUNT(shapes)); n++)
        for (enum kind local = 0; local < KINDS; local++)
            for (enum kind remote = local == HOST_HEAP || local == HOST_PRIVATE; remote < SYMMETRIC_KINDS; remote++)
                for (int distance = n < SMALL_SHAPES ? 0 : 1; distance < (n < SMALL_SHAPES ? pes : 2); distance++) {
                    try_shape(&shapes[n], true, local, remote, distance);
                    try_shape(&shapes[n], false, local, remote, distance);
                }

    static const char constant[] = "the same on all PEs";
    static char variable[sizeof constant];
    shmem_getmem(buffers[DEVICE_PRIVATE][0], constant, sizeof constant, (me + 1) % pes);
    shmem_putmem(variable, buffers[DEVICE_PRIVATE][0], sizeof constant, (me + 1) % pes);
    shmem_barrier_all();
    REQUIRE(strcmp(variable, constant) == 0, "a constant did not pass through the GPU into a static variable");
}

/* So many that a real GPU is still at them when this returns. The last one leaves the value. */
static void fill_late(CUdeviceptr words, size_t count, unsigned value) {
    for (unsigned left = getenv("REAL_GPU") ? 500 : 2; left-- > 0;) CUDA(cuMemsetD32(words, value + left, count));
}

/* The program has not waited for its cudaMemset, on a buffer that the library has never seen, and then on one it has.
 */
CASE(after_memset) {
    enum { WORDS = 4 << 20 };
    choose_device();
    unsigned *remote = (void*)symmetric(WORD), found;
    for (unsigned round = 0; round < 4; round++) {
        CUdeviceptr words = round < 2 ? 0 : mapped_by_hand(4 * (size_t)WORDS);
        if (round < 2) CUDA(cuMemAlloc(&words, 4 * (size_t)WORDS));
        unsigned* last = (unsigned*)words + WORDS - 1; /* NOLINT(performance-no-int-to-ptr) */
        for (unsigned step = round; step < round + 2; step++) {
            const unsigned value = 1000 * (10 * round + step + 1);
            *remote = value - 1;
            shmem_barrier_all();
            fill_late(words, WORDS, value);
            step % 2 ? shmem_uint_get(last, remote, 1, (me + 1) % pes)
                     : shmem_uint_put(remote, last, 1, (me + 1) % pes);
            shmem_barrier_all();
            CUDA(cuMemcpy((CUdeviceptr)&found, (CUdeviceptr)last, sizeof found));
            REQUIRE(step % 2 ? found == value - 1 : *remote == value, "round %u: %s", round,
                    step % 2 ? "an earlier memset overwrote a get" : "a put sent what was there before a memset");
        }
    }
}

/* With SHMEM_DEVICE_SIZE unset. The route cuts these gets at a multiple of 1 GiB, which leaves a short piece. */
CASE(short_pieces) {
    choose_device();
    const size_t gibibyte = 1024 * MIB, size = 5000;
    unsigned char* block = shmem_malloc_with_hints(gibibyte + 2 * MIB, SHMEMX_MALLOC_DEVICE);
    unsigned char* source = (void*)symmetric(size);
    unsigned char* cut = block + MIB + (gibibyte - (uintptr_t)(block + MIB) % gibibyte) % gibibyte;
    stamp_bytes(source, size, 7);
    shmem_barrier_all();
    for (size_t before = 20; before < size; before += size - 40) {
        unsigned char found[5000];
        shmem_getmem(cut - before, source, size, (me + 1) % pes);
        CUDA(cuMemcpy((CUdeviceptr)found, (CUdeviceptr)(cut - before), size));
        REQUIRE(memcmp(found, source, size) == 0, "a get that starts %zu bytes before the cut is wrong", before);
    }
}

enum { THREADS = 3, SLICE = ROOM / THREADS };

/* Its context registers the heaps anew, in a thread that has chosen no device yet. */
static void echo(int thread) {
    shmem_ctx_t context = thread == 0 ? SHMEM_CTX_DEFAULT : new_context(SHMEM_CTX_PRIVATE);
    choose_device();
    for (uint64_t round = 0; round < 6; round++) {
        const size_t at = (size_t)thread * SLICE, size = SLICE >> 2 * round;
        unsigned char* const* local = buffers[round % 2 ? DEVICE_PRIVATE : SUPPLIED];
        stamp_bytes(local[0] + at, size, round * THREADS + (uint64_t)thread);
        shmem_ctx_putmem_nbi(context, buffers[DEVICE_HEAP][0] + at, local[0] + at, size, (me + 1) % pes);
        shmem_ctx_quiet(context);
        shmem_ctx_getmem(context, local[1] + at, buffers[DEVICE_HEAP][0] + at, size, (me + 1) % pes);
        verify_bytes(local[1] + at, size, round * THREADS + (uint64_t)thread, 0, "a thread's echo");
    }
    if (thread > 0) shmem_ctx_destroy(context);
}

/* Evenly spaced puts become one copy at their target. These overlap, so each but the last leaves only its start. */
GPU_CASE(scatter_order) {
    enum { BLOCK = 16, STRIDE = 8, BLOCKS = 50, SPAN = STRIDE * (BLOCKS + 1) };
    unsigned char found[SPAN], *to = buffers[DEVICE_HEAP][0];
    for (enum kind local = HOST_PRIVATE; local <= DEVICE_PRIVATE; local++) {
        stamp_bytes(buffers[local][1], (size_t)BLOCK * BLOCKS, local);
        shmem_barrier_all();
        for (size_t block = 0; block < BLOCKS; block++) {
            shmem_putmem(to + block * STRIDE, buffers[local][1] + block * BLOCK, BLOCK, (me + 1) % pes);
            shmem_fence();
        }
        shmem_barrier_all();
        load(found, to, SPAN);
        for (size_t i = 0; i < SPAN; i++) {
            const size_t block = i / STRIDE < BLOCKS ? i / STRIDE : BLOCKS - 1;
            REQUIRE(found[i] == stamped_byte(local, block * (BLOCK - STRIDE) + i), "byte %zu is of another block", i);
        }
    }
}

GPU_CASE(threads) {
    start_threads(THREADS, echo);
    join_threads();
}

/* near_rails. PE 0 says which rails carried its puts from the GPU to the last PE's, and its gets. */
GPU_CASE(near_rails) {
    shmemx_rail_t before[8], after[8];
    const int count = shmemx_query_rails(before, COUNT(before), sizeof *before);
    for (int round = 0; round < 4 && me == 0; round++) {
        shmem_putmem(buffers[DEVICE_HEAP][0], buffers[round % 2 ? DEVICE_HEAP : DEVICE_PRIVATE][1], ROOM, pes - 1);
        shmem_getmem(buffers[DEVICE_HEAP][1], buffers[SUPPLIED][1], ROOM, pes - 1);
    }
    shmem_quiet();
    shmemx_query_rails(after, COUNT(after), sizeof *after);
    if (me != 0) return;
    uint64_t native = 0;
    printf("carried by:");
    for (int rail = 0; rail < count; rail++) {
        native += after[rail].native_puts - before[rail].native_puts;
        if (after[rail].bytes_sent + after[rail].bytes_fetched - before[rail].bytes_sent - before[rail].bytes_fetched >
            4096)
            printf(" %s", after[rail].device);
    }
    printf("; %s\n", native > 0 ? "direct" : "staged");
}
