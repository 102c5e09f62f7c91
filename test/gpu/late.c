/* A program that loads the driver only after it has communicated, as the CUDA runtime does, and has no device heap. */
#include <cuda.h>
#include <dlfcn.h>

#include "../faults/faults.h"

#define QUOTED(name) #name
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define CALL(name, ...)                                                       \
    do {                                                                      \
        __typeof__(&name) entry;                                              \
        *(void**)&entry = dlsym(driver, QUOTED(name));                        \
        REQUIRE(entry&& entry(__VA_ARGS__) == CUDA_SUCCESS, #name " failed"); \
    } while (0)

CASE(late_driver) {
    uint64_t *words = symmetric(MIB), *own = private_memory(MIB);
    const int next = (me + 1) % pes;
    shmem_putmem(words, own, MIB, next);
    REQUIRE(dlopen("libresolv.so.2", RTLD_NOW), "%s", dlerror());
    shmem_getmem(own, words, MIB, next);
    shmem_barrier_all();
    REQUIRE(!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), "the library has loaded the driver");

    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    REQUIRE(driver, "%s", dlerror());
    CUcontext context;
    CUdeviceptr memory;
    shmem_getmem(own, words, 8, next);
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuMemAlloc, &memory, MIB);
    void* on_device = (void*)memory; /* NOLINT(performance-no-int-to-ptr) */
    fill(words, MIB, (uint64_t)me);
    shmem_barrier_all();
    shmem_getmem(on_device, words, MIB, next);
    shmem_barrier_all();
    shmem_putmem(words, on_device, MIB, next);
    shmem_barrier_all();
    verify(words, MIB, (uint64_t)me, "by way of the GPU");
    shmem_barrier_all();
    memset(words, 0, MIB);
    shmem_barrier_all();
    shmem_putmem(words, on_device, MIB, me);
    verify(words, MIB, (uint64_t)next, "from the GPU");
    free(own);
}

/* Something else has loaded the driver. */
CASE(host_buffers) {
    uint64_t *words = symmetric(2 * WORD), *small = private_memory(WORD), on_stack = 7;
    shmem_putmem(words, &on_stack, WORD, (me + 1) % pes);
    shmem_barrier_all();
    shmem_getmem(small, words, WORD, (me + 1) % pes);
    REQUIRE(*small == 7, "a word went astray");
    free(small);
}
