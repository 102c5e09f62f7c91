/* The source and the target, in the host's memory or a GPU's. Only the latter needs an extension of RailSHMEM's. */
#include <dlfcn.h>
#include <shmemx.h>
#include <stdlib.h>
#include <string.h>

#include "oshbench.h"

uint64_t *source, *target;
size_t capacity;
static uint64_t* mirror; /* on the host, if they are not */

#ifdef SHMEMX_MALLOC_DEVICE
/* This start tells the library that the program may use GPUs. It supplies no heap. */
void start_library(bool for_gpu) {
    for_gpu ? shmemx_heap_preinit() : shmem_init();
    if (for_gpu) shmemx_heap_postinit();
}

static int count_gpus(void** driver) {
    int (*init)(unsigned), (*count_devices)(int*), count = 0;
    *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!*driver) return 0;
    *(void**)&init = dlsym(*driver, "cuInit");
    *(void**)&count_devices = dlsym(*driver, "cuDeviceGetCount");
    return init(0) || count_devices(&count) ? 0 : count;
}

bool has_gpu(void) { return count_gpus(&(void*){NULL}) > 0; }

bool choose_gpu(void) {
    void *driver, *context;
    const int count = count_gpus(&driver);
    if (count == 0) return false;
    int (*get_device)(int*, int), (*retain)(void**, int), (*set)(void*), device;
    *(void**)&get_device = dlsym(driver, "cuDeviceGet");
    *(void**)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    *(void**)&set = dlsym(driver, "cuCtxSetCurrent");
    return !get_device(&device, shmem_team_my_pe(SHMEMX_TEAM_NODE) % count) && !retain(&context, device) &&
           !set(context);
}

/* Without a GPU, the allocation says what is wrong. */
static uint64_t* from_gpu(void) {
    choose_gpu();
    return shmem_malloc_with_hints(2 * capacity, SHMEMX_MALLOC_DEVICE);
}
#else
void start_library(bool for_gpu) { (void)for_gpu, shmem_init(); }
static uint64_t* from_gpu(void) { return NULL; }
#endif

bool make_buffers(bool on_gpu) {
    source = on_gpu ? from_gpu() : shmem_malloc(capacity);
    target = on_gpu && source ? source + capacity / WORD : shmem_malloc(capacity);
    if (on_gpu) mirror = shmem_malloc(capacity);
    if (!source || !target || (on_gpu && !mirror)) return false;
    for (size_t i = 0; i < capacity / WORD; i++) (mirror ? mirror : source)[i] = pattern(me, i);
    if (mirror) shmem_putmem(source, mirror, capacity, me);
    return true;
}

void clear_target(void) {
    memset(mirror ? mirror : target, 0, capacity);
    if (mirror) shmem_putmem(target, mirror, capacity, me);
}

const uint64_t* readable(const uint64_t* words, size_t bytes) {
    if (mirror) shmem_getmem(mirror, words, bytes, me);
    return mirror ? mirror : words;
}
