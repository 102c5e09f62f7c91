// Local buffers that the runtime has never registered: on the stack, read-only, and tens of thousands from malloc and
// mmap, whose addresses are reused. Each PE works on the next one's memory.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { large = 300000, small = 96, batch = 20000, load = 1000, allowed_growth = 4 << 20 };

static int peer;
static unsigned char* remote;

static void expect(int holds, const char* what) {
    if (holds) return;
    fprintf(stderr, "PE %d: %s\n", shmem_my_pe(), what);
    shmem_global_exit(1);
}

static unsigned char byte_of(size_t number, size_t offset) {
    return (unsigned char)(((number << 20) + offset) * 0x9e3779b97f4a7c15 >> 56);
}

static void fill(unsigned char* buffer, size_t size, size_t number) {
    for (size_t i = 0; i < size; ++i) buffer[i] = byte_of(number, i);
}

static void expect_filled(const unsigned char* buffer, size_t size, size_t number) {
    for (size_t i = 0; i < size; ++i) expect(buffer[i] == byte_of(number, i), "a byte came back wrong");
}

static unsigned char* map(size_t size) {
    void* pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    expect(pages != MAP_FAILED, "mmap failed");
    return pages;
}

static void there_and_back(const unsigned char* source, unsigned char* result, size_t size, size_t number) {
    shmem_putmem(remote, source, size, peer);
    shmem_quiet();
    memset(result, 0, size);
    shmem_getmem(result, remote, size, peer);
    expect_filled(result, size, number);
}

static void kinds_of_buffer(void) {
    static const char constant[] = "This lies in the executable's read-only data.";
    unsigned char stack[large];
    shmem_putmem(remote, constant, sizeof constant, peer);
    shmem_quiet();
    shmem_getmem(stack, remote, sizeof constant, peer);
    expect(memcmp(stack, constant, sizeof constant) == 0, "a constant came back wrong");

    for (size_t size = 1; size <= large; size = size * 3 + 1) {
        unsigned char* allocated = malloc(size);
        unsigned char* read_only = map(size);
        fill(stack, size, 1);
        there_and_back(stack, allocated, size, 1);
        fill(allocated, size, 2);
        there_and_back(allocated, stack, size, 2);
        fill(read_only, size, 3);
        expect(mprotect(read_only, size, PROT_READ) == 0, "mprotect failed");
        there_and_back(read_only, stack, size, 3);
        munmap(read_only, size);
        free(allocated);
    }
}

static long resident_bytes(void) {
    char line[128] = "";
    FILE* file = fopen("/proc/self/statm", "r");
    expect(file && fgets(line, sizeof line, file), "/proc/self/statm cannot be read");
    if (file) fclose(file);
    return strtol(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void expect_flat(long before, const char* when) {
    const long growth = resident_bytes() - before;
    printf("PE %d: memory grew by %ld KiB %s\n", shmem_my_pe(), growth / 1024, when);
    expect(growth < allowed_growth, "that is too much");
}

// Each buffer is gone as soon as the put returns. Some are too large to be copied into a message.
static void one_at_a_time(size_t count) {
    static size_t number;
    for (const size_t end = number + count; number < end; ++number) {
        const size_t size = number % 50 == 0 ? large / 4 : small;
        unsigned char* source = map(size);
        fill(source, size, number);
        shmem_putmem(remote, source, size, peer);
        munmap(source, size);
        shmem_quiet();
        unsigned char* result = malloc(size);
        shmem_getmem(result, remote, size, peer);
        expect_filled(result, size, number);
        free(result);
    }
}

static void in_one_batch(void) {
    static unsigned char* buffers[batch];
    for (size_t i = 0; i < batch; ++i) fill(buffers[i] = malloc(small), small, i);
    const long before = resident_bytes();
    for (size_t i = 0; i < batch; ++i) shmem_putmem_nbi(remote + i * small, buffers[i], small, peer);
    shmem_quiet();
    for (size_t i = 0; i < batch; ++i) shmem_getmem_nbi(buffers[batch - 1 - i], remote + i * small, small, peer);
    shmem_quiet();
    expect_flat(before, "in one batch");
    for (size_t i = 0; i < batch; ++i) {
        expect_filled(buffers[batch - 1 - i], small, i);
        free(buffers[batch - 1 - i]);
    }
}

// Transfers and single words on both sides of each place where a large heap may be cut, from the heap and from outside.
static void across_seams(void) {
    const size_t gib = (size_t)1 << 30;
    unsigned char *const heap = remote, *const rest = shmem_malloc(4 * gib), *const result = malloc(large);
    expect(rest != NULL, "the heap is too small");
    for (unsigned char* seam = heap + 2 * gib; seam < rest + 4 * gib; seam += 2 * gib) {
        remote = seam - large / 2;
        fill(remote, large, 4);
        shmem_barrier_all();
        shmem_getmem(result, remote, large, peer);
        expect_filled(result, large, 4);
        shmem_putmem(heap, remote, large, peer);
        shmem_barrier_all();
        expect_filled(heap, large, 4);
        fill(result, large, 5);
        there_and_back(result, result, large, 5);
        long* words = (long*)seam;
        for (long i = -100; i < 100; ++i) shmem_long_p(words + i, i, peer);
        shmem_barrier_all();
        for (long i = -100; i < 100; ++i)
            expect(words[i] == i && shmem_long_g(words + i, peer) == i, "a word went astray");
        shmem_barrier_all();
    }
    free(result);
}

// The news travels in a message, which makes no NIC write back what it holds.
static void after_fetches(void) {
    static long counter, flag;
    for (long round = 1; round <= 200; ++round) {
        shmem_long_atomic_fetch_inc(&counter, peer);
        round % 2 ? shmem_quiet() : shmem_fence();
        shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
        shmem_long_p(&flag, round, peer);
        shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
        expect(__atomic_load_n(&counter, __ATOMIC_RELAXED) == round, "a put has passed a fetching atomic");
        shmem_sync_all();
    }
}

int main(int count, char** arguments) {
    shmem_init();
    peer = (shmem_my_pe() + 1) % shmem_n_pes();
    remote = shmem_malloc((size_t)batch * small);
    memset(remote, 0, (size_t)batch * small);
    shmem_barrier_all();
    kinds_of_buffer();
    if (count > 1 && strcmp(arguments[1], "--many") == 0) {
        one_at_a_time(load);
        const long before = resident_bytes();
        one_at_a_time(10 * (size_t)load);
        expect_flat(before, "at ten times the load");
        in_one_batch();
    }
    if (count > 1 && strcmp(arguments[1], "--fetches") == 0) after_fetches();
    if (count > 1 && strcmp(arguments[1], "--seams") == 0) across_seams();
    shmem_finalize();
    return 0;
}
