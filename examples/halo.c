/* A halo exchange between GPUs. Each PE owns a band of a grid, with a spare row above it and one below, which receive
 * the edges of its neighbours' bands. It needs a RailSHMEM that was configured --with-cuda:
 *
 *     oshcc halo.c -I/usr/local/cuda/include -lcuda -o halo && oshrun -n 4 ./halo
 */
#include <cuda.h>
#include <shmemx.h>
#include <stdio.h>

enum { ROWS = 64, WIDTH = 4096, STEPS = 10 };
typedef unsigned row[WIDTH];

static void require(int holds, const char* complaint) {
    if (holds) return;
    fprintf(stderr, "PE %d: %s\n", shmem_my_pe(), complaint);
    shmem_global_exit(1);
}

/* With the CUDA runtime, this is cudaSetDevice(local_rank % count). */
static void choose_gpu(int local_rank) {
    int count;
    CUdevice device;
    CUcontext context;
    require(!cuInit(0) && !cuDeviceGetCount(&count) && !cuDeviceGet(&device, local_rank % count) &&
                !cuDevicePrimaryCtxRetain(&context, device) && !cuCtxSetCurrent(context),
            "there is no GPU");
}

static unsigned value_of(int pe, int step) { return (unsigned)(1000 * pe + step); }

static unsigned last_cell(const row cells) {
    unsigned cell = 0;
    require(!cuMemcpy((CUdeviceptr)&cell, (CUdeviceptr)&cells[WIDTH - 1], sizeof cell), "cannot read the GPU");
    return cell;
}

int main(void) {
    static uint64_t arrivals[2]; /* signals stay in the host's memory */
    shmem_init();
    const int me = shmem_my_pe(), pes = shmem_n_pes(), above = (me + pes - 1) % pes, below = (me + 1) % pes;
    choose_gpu(shmem_team_my_pe(SHMEMX_TEAM_NODE));

    /* A neighbour may be one step ahead, so even and odd steps each have their own grid and their own signal. */
    row(*grids)[ROWS + 2] = shmem_malloc_with_hints(2 * sizeof *grids, SHMEMX_MALLOC_DEVICE);
    require(grids != NULL, "there is no memory on the GPU");

    for (int step = 0; step < STEPS; step++) {
        row* grid = grids[step % 2];
        uint64_t* signal = &arrivals[step % 2];

        /* Your kernel goes here. It must have ended before its results are sent. */
        require(!cuMemsetD32((CUdeviceptr)grid[1], value_of(me, step), (size_t)ROWS * WIDTH) && !cuCtxSynchronize(),
                "cannot compute");

        shmem_uint_put_signal_nbi(grid[ROWS + 1], grid[1], WIDTH, signal, 1, SHMEM_SIGNAL_ADD, above);
        shmem_uint_put_signal_nbi(grid[0], grid[ROWS], WIDTH, signal, 1, SHMEM_SIGNAL_ADD, below);
        shmem_signal_wait_until(signal, SHMEM_CMP_GE, 2 * (uint64_t)(step / 2 + 1));
        shmem_quiet(); /* The edges may now be overwritten. */

        require(last_cell(grid[0]) == value_of(above, step) && last_cell(grid[ROWS + 1]) == value_of(below, step),
                "a halo is wrong");
    }

    shmem_free(grids);
    if (me == 0) printf("all halos were right, in %d steps on %d PEs\n", STEPS, pes);
    shmem_finalize();
}
