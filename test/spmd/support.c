// Random numbers, predictable bytes, and memory for the groups.
#include "suite.h"

uint64_t mixed(uint64_t value) {
    for (int round = 0; round < 2; ++round) {
        value = (value + 1) * 0x9e3779b97f4a7c15U;
        value ^= value >> 31;
    }
    return value;
}

static uint64_t random_state;

void restart_random(void) { random_state = mixed(seed); }
uint64_t random_bits(void) { return mixed(++random_state); }
size_t random_below(size_t limit) { return random_bits() % limit; }

// Streams are windows on one block of noise, which memcpy and memcmp handle quickly, under sanitizers too.
// Its length is prime, so that a stripe in the wrong place never looks right.
enum { NOISE_BYTES = 262139 };
static uint64_t noise[NOISE_BYTES / sizeof(uint64_t) + 1];

__attribute__((constructor)) static void make_noise(void) {
    for (size_t i = 0; i < LENGTH(noise); ++i) noise[i] = mixed(i);
}

// The stream's bytes at `offset`. Shortens `bytes` to what is contiguous.
static const char* stream(uint64_t key, size_t offset, size_t* bytes) {
    const size_t start = (mixed(key) % NOISE_BYTES + offset) % NOISE_BYTES;
    if (*bytes > NOISE_BYTES - start) *bytes = NOISE_BYTES - start;
    return (const char*)noise + start;
}

void fill(void* buffer, size_t bytes, uint64_t key, size_t offset) {
    for (size_t done = 0, piece = bytes; done < bytes; done += piece, piece = bytes - done) {
        const char* source = stream(key, offset + done, &piece);
        memcpy((char*)buffer + done, source, piece);
    }
}

bool is_filled(const void* buffer, size_t bytes, uint64_t key, size_t offset) {
    for (size_t done = 0, piece = bytes; done < bytes; done += piece, piece = bytes - done) {
        const char* source = stream(key, offset + done, &piece);
        if (memcmp((const char*)buffer + done, source, piece) != 0) return false;
    }
    return true;
}

void* private_memory(size_t bytes) {
    void* memory = calloc(bytes + 1, 1);
    CHECK(memory);
    return memory;
}

void* heap_memory(size_t bytes) {
    void* memory = shmem_calloc(bytes, 1);
    CHECK(memory);
    return memory;
}

static char* heap_arena;
static _Alignas(max_align_t) char static_arena[STATIC_ARENA_BYTES];

void open_arena(void) {
    heap_arena = shmem_malloc(HEAP_ARENA_BYTES);
    CHECK(heap_arena);
}

void close_arena(void) { shmem_free(heap_arena); }

char* arena(bool wants_static, size_t bytes) {
    CHECK(bytes <= HEAP_ARENA_BYTES);
    return wants_static && bytes <= STATIC_ARENA_BYTES ? static_arena : heap_arena;
}

#define AROUND(bytes) (bytes) - 8, (bytes), (bytes) + 1, (bytes) + 8

const size_t* boundary_sizes(void) {
    static const size_t few[] = {1,    8,    48,    56,    496,   504,    2040,   2056, 8000,
                                 8184, 8200, 20008, 32760, 32776, 131064, 400008, 0};
    static const size_t many[] = {1,
                                  7,
                                  8,
                                  9,
                                  AROUND(48),
                                  64,
                                  256,
                                  AROUND(496),
                                  AROUND(2048),
                                  8000,
                                  8008,
                                  AROUND(8192),
                                  20008,
                                  AROUND(32768),
                                  AROUND(131072),
                                  (1 << 20) + 24,
                                  (5 << 20) + 8,
                                  0};
    return quick ? few : many;
}

shmem_team_t reversed_team(void) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, NULL, 0, &team) == 0);
    CHECK(shmem_team_my_pe(team) == pes - 1 - me);
    return team;
}

shmem_ctx_t context_of(shmem_team_t team, long options) {
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    CHECK(shmem_team_create_ctx(team, options, &context) == 0 && context != SHMEM_CTX_INVALID);
    return context;
}

int number_in(shmem_ctx_t context, int world_pe) {
    shmem_team_t team = SHMEM_TEAM_WORLD;
    if (context != SHMEM_CTX_INVALID) CHECK(shmem_ctx_get_team(context, &team) == 0);
    return shmem_team_translate_pe(SHMEM_TEAM_WORLD, world_pe, team);
}
