#include <pthread.h>

#include "gpu.h"

const char* const kind_names[KINDS] = {"the heap", "the device heap", "the supplied heap", "malloc", "cuMemAlloc"};
unsigned char* buffers[KINDS][2];

/* copy_bytes(to, from, size), with a thread for each byte. */
static const char program[] =
    ".version 7.0\n.target sm_52\n.address_size 64\n"
    ".visible .entry copy_bytes(.param .u64 to, .param .u64 from, .param .u64 size) {\n"
    "  .reg .pred %outside; .reg .u32 %block, %width, %thread, %byte; .reg .u64 %index, %size, %to, %from;\n"
    "  mov.u32 %block, %ctaid.x; mov.u32 %width, %ntid.x; mov.u32 %thread, %tid.x;\n"
    "  mad.lo.u32 %thread, %block, %width, %thread; cvt.u64.u32 %index, %thread;\n"
    "  ld.param.u64 %size, [size]; setp.ge.u64 %outside, %index, %size; @%outside ret;\n"
    "  ld.param.u64 %to, [to]; ld.param.u64 %from, [from]; add.u64 %to, %to, %index; add.u64 %from, %from, %index;\n"
    "  ld.u8 %byte, [%from]; st.u8 [%to], %byte; ret;\n"
    "}\n";
static CUfunction kernel;
static CUdeviceptr seen;
static pthread_mutex_t seen_mutex = PTHREAD_MUTEX_INITIALIZER;

void require_cuda(CUresult result, const char* call) {
    REQUIRE(result == CUDA_SUCCESS, "%s gave error %d", call, result);
}

int choose_device(void) {
    int count;
    CUdevice device;
    CUcontext context;
    CUDA(cuInit(0));
    CUDA(cuDeviceGetCount(&count));
    const char* chosen = getenv("DEVICE");
    const int number = (chosen ? (int)strtol(chosen, NULL, 10) : me) % count;
    CUDA(cuDeviceGet(&device, number));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    return number;
}

static unsigned char* on_device(size_t size) {
    CUdeviceptr memory;
    CUDA(cuMemAlloc(&memory, size));
    return (unsigned char*)memory; /* NOLINT(performance-no-int-to-ptr) */
}

void with_gpu(void (*work)(void)) {
    const char* supply = getenv("SUPPLY");
    const bool is_on_host = supply && strcmp(supply, "host") == 0;
    const bool is_mapped = supply && strcmp(supply, "mapped") == 0;
    shmemx_heap_preinit();
    me = shmem_my_pe(), pes = shmem_n_pes();
    const int device = choose_device();
    /* The heap lies at another place in its allocation on each PE. */
    const size_t both = 2 * (size_t)ROOM, skipped = 512 * ((size_t)me + 1);
    unsigned char* own = is_on_host  ? (void*)private_memory(both + skipped)
                         : is_mapped ? (void*)mapped_by_hand(both + skipped) /* NOLINT(performance-no-int-to-ptr) */
                                     : on_device(both + skipped);
    shmemx_heap_create(own + skipped, both, is_on_host ? SHMEMX_EXTERNAL_HEAP_HOST : SHMEMX_EXTERNAL_HEAP_CUDA,
                       is_on_host ? -1 : device);
    shmemx_heap_postinit();

    unsigned char* const starts[KINDS] = {(void*)symmetric(both), shmem_malloc_with_hints(both, SHMEMX_MALLOC_DEVICE),
                                          own + skipped, (void*)private_memory(both), on_device(both)};
    REQUIRE(starts[DEVICE_HEAP], "there is no device heap");
    for (int kind = 0; kind < KINDS; kind++) buffers[kind][1] = (buffers[kind][0] = starts[kind]) + ROOM;
    CUmodule module;
    CUDA(cuModuleLoadData(&module, program));
    CUDA(cuModuleGetFunction(&kernel, module, "copy_bytes"));
    CUDA(cuMemAlloc(&seen, ROOM));

    work();
    shmem_finalize();
    free(starts[HOST_PRIVATE]);
    if (!is_mapped) is_on_host ? free(own) : CUDA(cuMemFree((CUdeviceptr)own));
}

static bool is_on_device(const void* address) {
    unsigned type = 0;
    CUDA(cuPointerGetAttributes(1, (CUpointer_attribute[]){CU_POINTER_ATTRIBUTE_MEMORY_TYPE}, (void*[]){&type},
                                (CUdeviceptr)address));
    return type == CU_MEMORYTYPE_DEVICE;
}

void store(void* to, const void* from, size_t size) {
    if (!is_on_device(to)) {
        memcpy(to, from, size);
        return;
    }
    CUDA(cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, size));
    CUDA(cuCtxSynchronize());
}

void load(void* to, const void* from, size_t size) {
    if (size == 0 || !is_on_device(from)) {
        memcpy(to, from, size);
        return;
    }
    pthread_mutex_lock(&seen_mutex);
    CUDA(cuLaunchKernel(kernel, (unsigned)(size + 255) / 256, 1, 1, 256, 1, 1, 0, NULL,
                        (void*[]){&seen, (void*)&from, &size}, NULL));
    CUDA(cuMemcpy((CUdeviceptr)to, seen, size));
    pthread_mutex_unlock(&seen_mutex);
}

void stamp_bytes(void* memory, size_t size, uint64_t stamp) {
    unsigned char* bytes = (void*)private_memory(size + 1);
    for (size_t i = 0; i < size; i++) bytes[i] = stamped_byte(stamp, i);
    store(memory, bytes, size);
    free(bytes);
}

void verify_bytes(const void* memory, size_t size, uint64_t stamp, size_t first, const char* what) {
    unsigned char* bytes = (void*)private_memory(size + 1);
    load(bytes, memory, size);
    for (size_t i = 0; i < size; i++)
        REQUIRE(bytes[i] == stamped_byte(stamp, first + i), "%s: byte %zu of %zu is old or wrong", what, i, size);
    free(bytes);
}
