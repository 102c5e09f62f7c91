/* Two application kernels. Each checks its answer against one that it computes with no communication. */
#include <stdlib.h>

#include "oshbench.h"

enum { TABLE_WORDS = LEAST_CAPACITY / WORD };

static uint64_t next_random(uint64_t state) {
    state ^= state << 13;
    state ^= state >> 7;
    return state ^ state << 17;
}

static uint64_t seed_of(int pe) { return 0x9e3779b97f4a7c15U * ((uint64_t)pe + 1); }
static int owner_of(uint64_t update) { return (int)((update >> 32) * (uint64_t)pes >> 32); }

/* Every PE XORs random values into random words of a table that is spread over all PEs. */
static double gups(size_t bytes, long count) {
    (void)bytes;
    uint64_t update = seed_of(me);
    const double start = now();
    for (long i = 0; i < count; i++) {
        update = next_random(update);
        shmem_uint64_atomic_xor(&target[update % TABLE_WORDS], update, owner_of(update));
    }
    shmem_barrier_all();
    const double seconds = now() - start;

    for (int pe = 0; pe < pes; pe++) {
        update = seed_of(pe);
        for (long i = 0; i < count; i++) {
            update = next_random(update);
            if (owner_of(update) == me) target[update % TABLE_WORDS] ^= update;
        }
    }
    for (size_t i = 0; i < TABLE_WORDS; i++) require(target[i] == 0, "an update was lost or applied twice");
    return seconds;
}

/* The grid is a torus, cut into bands of ROWS rows. Rows 0 and ROWS + 1 of a band are copies of its neighbours'. */
enum { ROWS = 8, WIDEST_ROW = 256 << 10 };

static void apply_stencil(uint64_t* next, const uint64_t* grid, size_t width) {
    for (size_t row = width; row <= ROWS * width; row += width)
        for (size_t x = 0; x < width; x++)
            next[row + x] = grid[row + x] + grid[row - width + x] + grid[row + width + x] +
                            grid[row + (x ? x : width) - 1] + grid[row + (x + 1 < width ? x + 1 : 0)];
}

static uint64_t first_value(size_t position) { return next_random(position + 1); }

/* A cell that is a(row) + b(column) stays so under the stencil, while a and b each take this step on a ring. */
static uint64_t* ring_after(long steps, size_t length) {
    uint64_t* ring = malloc(length * WORD);
    if (!ring) abort();
    for (size_t i = 0; i < length; i++) ring[i] = first_value(i);
    for (long step = 0; step < steps; step++) {
        const uint64_t first = ring[0];
        uint64_t before = ring[length - 1];
        for (size_t i = 0; i < length; i++) {
            const uint64_t old = ring[i];
            ring[i] = before + 3 * old + (i + 1 < length ? ring[i + 1] : first);
            before = old;
        }
    }
    return ring;
}

static double halo(size_t bytes, long count) {
    const size_t width = bytes / WORD, top = (size_t)me * ROWS;
    uint64_t* const grids[2] = {target, target + (ROWS + 2) * width};
    for (size_t i = 0; i < ROWS * width; i++)
        grids[0][width + i] = first_value(top + i / width) + first_value(i % width);
    shmem_barrier_all();

    const double start = now();
    for (long step = 0; step < count; step++) {
        /* A neighbour can be one step ahead, so even and odd steps have their own grid and their own signal. */
        uint64_t *grid = grids[step % 2], *signal = &flags[step % 2];
        put_and_add_signal(grid + (ROWS + 1) * width, grid + width, bytes, signal, (me + pes - 1) % pes);
        put_and_add_signal(grid, grid + ROWS * width, bytes, signal, (me + 1) % pes);
        wait_for_signals(signal, 2 * (step / 2 + 1));
        apply_stencil(grids[(step + 1) % 2], grid, width);
    }
    const double seconds = now() - start;

    uint64_t *rows = ring_after(count, (size_t)pes * ROWS), *columns = ring_after(count, width);
    for (size_t i = 0; i < ROWS * width; i++)
        require(grids[count % 2][width + i] == rows[top + i / width] + columns[i % width], "a cell is wrong");
    free(rows);
    free(columns);
    return seconds;
}

const struct benchmark kernels[] = {
    {"gups", gups, WORD, WORD, RATES_ADD_UP, "random updates of a table on all PEs; the rate is the whole job's"},
    {"halo", halo, WORD, WIDEST_ROW, PLAIN, "a step of a five-point stencil whose edge rows travel with signals"},
    {0},
};
