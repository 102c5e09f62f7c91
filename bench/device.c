/* A put to the next PE and a quiet, beside the driver's own copy of the same bytes within this PE: cudaMemcpy is that
 * call. The other PEs wait meanwhile. Each figure is the median of nine samples.
 *
 *   oshrun -n 2 bench/device [SECONDS_PER_SAMPLE]
 */
#include <cuda.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST = 64 << 20, SAMPLES = 9 };
static double seconds_per_sample = 0.01;

static void require(int holds, const char* what) {
    if (holds) return;
    fprintf(stderr, "bench/device: %s\n", what);
    shmem_global_exit(1);
}

static void put(void* to, const void* from, size_t size) {
    shmem_putmem(to, from, size, 1 % shmem_n_pes());
    shmem_quiet();
}

static void copy(void* to, const void* from, size_t size) {
    require(cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, size) == CUDA_SUCCESS && cuCtxSynchronize() == CUDA_SUCCESS,
            "a copy failed");
}

static int ascending(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double microseconds(void (*move)(void*, const void*, size_t), void* to, const void* from, size_t size) {
    double samples[SAMPLES];
    move(to, from, size);
    for (int sample = 0; sample < SAMPLES; sample++) {
        const double start = shmemx_wtime();
        long count = 0;
        do move(to, from, size), count++;
        while (shmemx_wtime() - start < seconds_per_sample);
        samples[sample] = 1e6 * (shmemx_wtime() - start) / (double)count;
    }
    qsort(samples, SAMPLES, sizeof *samples, ascending);
    return samples[SAMPLES / 2];
}

int main(int argc, char** argv) {
    if (argc > 1) seconds_per_sample = strtod(argv[1], NULL);
    shmemx_heap_preinit();
    int count;
    CUdevice device;
    CUcontext context;
    CUdeviceptr private_memory;
    require(!cuInit(0) && !cuDeviceGetCount(&count) &&
                !cuDeviceGet(&device, shmem_team_my_pe(SHMEMX_TEAM_NODE) % count) &&
                !cuDevicePrimaryCtxRetain(&context, device) && !cuCtxSetCurrent(context) &&
                !cuMemAlloc(&private_memory, LARGEST),
            "there is no GPU with 200 MiB free");
    shmemx_heap_postinit();
    char* on_device = shmem_malloc_with_hints(2 * (size_t)LARGEST, SHMEMX_MALLOC_DEVICE);
    char* on_host = shmem_malloc(LARGEST);
    require(on_device && on_host, "the heaps are too small");
    memset(on_host, 0x5a, LARGEST);

    const struct {
        const char* name;
        void *to, *from;
    } routes[] = {
        {"heap to device heap", on_device + LARGEST, on_host},
        {"device heap to device heap", on_device, on_device + LARGEST},
        {"cudaMalloc to device heap", on_device, (void*)private_memory}, /* NOLINT(performance-no-int-to-ptr) */
        {"device heap to heap", on_host, on_device}};
    if (shmem_my_pe() == 0) {
        printf("%-28s%10s%11s%11s%11s%11s\n", "", "bytes", "put us", "copy us", "put GB/s", "copy GB/s");
        for (size_t route = 0; route < sizeof routes / sizeof *routes; route++)
            for (size_t size = 8; size <= LARGEST; size = size == 8 ? 64 << 10 : 32 * size) {
                const double ours = microseconds(put, routes[route].to, routes[route].from, size);
                const double theirs = microseconds(copy, routes[route].to, routes[route].from, size);
                printf("%-28s%10zu%11.1f%11.1f%11.2f%11.2f\n", routes[route].name, size, ours, theirs,
                       1e-3 * (double)size / ours, 1e-3 * (double)size / theirs);
            }
    }
    shmem_finalize();
    return 0;
}
