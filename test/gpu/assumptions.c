/* What the imitation takes for granted about the driver, asked of whichever driver is loaded. It prints a line for
 * each, and fails if one does not hold. Where the imitation is stricter than a driver need be, both answers hold. */
#include <cuda.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mapped.h"

enum { MIB = 1 << 20 };
static int failures;

static void either(const char* assumption, long found, long imitated, long milder) {
    const bool holds = found == imitated || found == milder;
    failures += !holds;
    printf("%-8s%s", !holds ? "WRONG" : found == imitated ? "holds" : "milder", assumption);
    found == imitated ? puts("") : printf(": %ld, where the imitation gives %ld\n", found, imitated);
}
static void expect(const char* assumption, long found, long imitated) { either(assumption, found, imitated, imitated); }

#define MUST(call) must(call, #call)
static void must(CUresult result, const char* call) {
    if (result == CUDA_SUCCESS) return;
    printf("WRONG   %s gave error %d\n", call, result);
    exit(1);
}

static CUdevice device;
static CUcontext context;

static void enter_context(void) {
    MUST(cuInit(0));
    MUST(cuDeviceGet(&device, 0));
    MUST(cuDevicePrimaryCtxRetain(&context, device));
    MUST(cuCtxSetCurrent(context));
}

static CUdeviceptr allocate(size_t size) {
    CUdeviceptr memory;
    MUST(cuMemAlloc(&memory, size));
    return memory;
}

/* An error comes back negated. */
static long attribute(CUpointer_attribute which, CUdeviceptr address) {
    int value = 0;
    const CUresult result = cuPointerGetAttributes(1, &which, (void*[]){&value}, address);
    return result == CUDA_SUCCESS ? value : -(long)result;
}
static long type_of(CUdeviceptr address) { return attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address); }

static long is_active(void) {
    unsigned flags;
    int is = 0;
    const CUresult result = cuDevicePrimaryCtxGetState(device, &flags, &is);
    return result == CUDA_SUCCESS ? is : -(long)result;
}

static unsigned word_at(CUdeviceptr address) {
    unsigned word = 0;
    MUST(cuMemcpy((CUdeviceptr)&word, address, sizeof word));
    return word;
}

static void before_a_context(void) {
    CUdevice other;
    CUdeviceptr memory;
    CUcontext popped;
    expect("Before cuInit, a question about an address fails", type_of((CUdeviceptr)&other),
           -CUDA_ERROR_NOT_INITIALIZED);
    expect("So does one about the primary context", is_active(), -CUDA_ERROR_NOT_INITIALIZED);
    expect("So does one about the current device", cuCtxGetDevice(&other), CUDA_ERROR_NOT_INITIALIZED);
    MUST(cuInit(0));
    expect("A device that is not there is refused", cuDeviceGet(&other, 777), CUDA_ERROR_INVALID_DEVICE);
    expect("cuInit leaves the primary context inactive", is_active(), 0);
    expect("Without a context there is no current device", cuCtxGetDevice(&other), CUDA_ERROR_INVALID_CONTEXT);
    expect("Nor can memory be allocated", cuMemAlloc(&memory, 1), CUDA_ERROR_INVALID_CONTEXT);
    expect("Nor a context be popped", cuCtxPopCurrent(&popped), CUDA_ERROR_INVALID_CONTEXT);
}

static void addresses(int socket) {
    CUdeviceptr memory = allocate(4 * MIB + 8), base = 0, none;
    size_t size = 0;
    void* pinned;
    const int yes = 1;
    MUST(cuMemHostAlloc(&pinned, MIB, CU_MEMHOSTALLOC_PORTABLE));
    expect("Retaining the primary context makes it active", is_active(), 1);
    expect("Ordinary memory has no type", type_of((CUdeviceptr)&size), 0);
    expect("Pinned memory is the host's", type_of((CUdeviceptr)pinned), CU_MEMORYTYPE_HOST);
    expect("An allocation is the device's to its last byte", type_of(memory + 4 * MIB + 7), CU_MEMORYTYPE_DEVICE);
    expect("And no further", type_of(memory + 4 * MIB + 8), 0);
    expect("It names its device", attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, memory), 0);
    expect("It is aligned to 256 bytes", (long)((memory | allocate(1) | allocate(1)) % 256), 0);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    expect("The host cannot read it", write(socket, (void*)memory, 1) < 0 ? errno : 0, EFAULT);
    expect("An empty allocation is refused", cuMemAlloc(&none, 0), CUDA_ERROR_INVALID_VALUE);
    expect("One of 4 TiB is out of memory", cuMemAlloc(&none, 4ULL << 40), CUDA_ERROR_OUT_OF_MEMORY);
    expect("Its middle cannot be freed", cuMemFree(memory + 256), CUDA_ERROR_INVALID_VALUE);
    MUST(cuMemGetAddressRange(&base, &size, memory + 999));
    expect("An address inside it gives its range", base == memory && size == 4 * MIB + 8, 1);
    expect("Ordinary memory has no range", cuMemGetAddressRange(&base, &size, (CUdeviceptr)&size),
           CUDA_ERROR_NOT_FOUND);
    expect("It takes SYNC_MEMOPS at any address",
           cuPointerSetAttribute(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory + 8), CUDA_SUCCESS);
    MUST(cuCtxSetCurrent(NULL));
    expect("Its type is known without a context", type_of(memory), CU_MEMORYTYPE_DEVICE);
    either("Its range is not", cuMemGetAddressRange(&base, &size, memory), CUDA_ERROR_INVALID_CONTEXT, CUDA_SUCCESS);
    MUST(cuCtxSetCurrent(context));
}

static CUresult copy_rows(CUdeviceptr to, CUdeviceptr from, size_t width, size_t pitch, CUstream stream) {
    const CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .srcDevice = from,
                                .srcPitch = pitch,
                                .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .dstDevice = to,
                                .dstPitch = pitch,
                                .WidthInBytes = width,
                                .Height = 2};
    const CUresult result = cuMemcpy2DAsync(&rows, stream);
    MUST(cuStreamSynchronize(stream));
    return result;
}

static void copies(void) {
    const CUdeviceptr to = allocate(MIB), from = allocate(MIB);
    unsigned words[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    CUstream stream;
    MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    MUST(cuMemcpyAsync(to, (CUdeviceptr)words, sizeof words, stream));
    MUST(cuStreamSynchronize(stream));
    expect("A stream copies from ordinary memory", word_at(to + 28), 8);
    expect("A copy beyond an allocation is refused", cuMemcpyAsync(to + 8, from, MIB, stream),
           CUDA_ERROR_INVALID_VALUE);
    expect("Rows are copied from ordinary memory", copy_rows(from, (CUdeviceptr)words, 4, 12, stream), CUDA_SUCCESS);
    expect("And land a pitch apart", word_at(from + 12), 4);
    expect("Rows that overlap are refused", copy_rows(to, from, 1024, 512, stream), CUDA_ERROR_INVALID_VALUE);
    either("So is an odd pitch within a device", copy_rows(to, from, 3, 7, stream), CUDA_ERROR_INVALID_VALUE,
           CUDA_SUCCESS);
    MUST(cuStreamDestroy(stream));
}

/* Whether a stream of its own, like the library's, finds the last of many fills at once. `between` runs before it
 * looks. */
static bool finds_fills(CUdeviceptr memory, void (*between)(CUdeviceptr memory)) {
    static unsigned value;
    unsigned found = 0;
    CUstream stream;
    MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (int left = 200; left > 0; left--) MUST(cuMemsetD32(memory, ++value, 4 * (size_t)MIB));
    if (between) between(memory);
    MUST(cuMemcpyAsync((CUdeviceptr)&found, memory, sizeof found, stream));
    MUST(cuStreamSynchronize(stream));
    MUST(cuStreamDestroy(stream));
    MUST(cuCtxSynchronize());
    return found == value;
}

static CUresult try_sync_memops(CUdeviceptr memory) {
    return cuPointerSetAttribute(&(int){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory);
}
static void set_sync_memops(CUdeviceptr memory) { MUST(try_sync_memops(memory)); }
static void await_default_stream(CUdeviceptr memory) { (void)memory, MUST(cuStreamSynchronize(CU_STREAM_LEGACY)); }

static void late_fills(void) {
    const CUdeviceptr plain = allocate(16 * (size_t)MIB), mapped = mapped_by_hand(16 * (size_t)MIB);
    CUipcMemHandle handle;
    unsigned flags = 0;
    expect("A new allocation lacks SYNC_MEMOPS", attribute(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, plain), 0);
    either("So cudaMemset returns before it has ended", finds_fills(plain, NULL), 0, 1);
    expect("Setting the attribute waits for that", finds_fills(plain, set_sync_memops), 1);
    expect("It can be read back", attribute(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, plain + 8), 1);
    expect("And later fills have ended when they return", finds_fills(plain, NULL), 1);
    expect("Memory from cuMemCreate is the device's", type_of(mapped), CU_MEMORYTYPE_DEVICE);
    expect("It has no handle for other processes", cuIpcGetMemHandle(&handle, mapped), CUDA_ERROR_INVALID_VALUE);
    either("It refuses SYNC_MEMOPS", try_sync_memops(mapped), CUDA_ERROR_NOT_SUPPORTED, CUDA_SUCCESS);
    expect("A wait for the default stream ends its fills", finds_fills(mapped, await_default_stream), 1);
    MUST(cuCtxGetFlags(&flags));
    MUST(cuCtxSetFlags(flags | CU_CTX_SYNC_MEMOPS));
    expect("So does that flag on the whole context", finds_fills(mapped, NULL), 1);
}

/* The other process. It writes to two small allocations, which a driver may keep in one page. */
static int open_and_write(int socket) {
    CUipcMemHandle handles[2];
    if (recv(socket, handles, sizeof handles, MSG_WAITALL) != sizeof handles) return 1;
    enter_context();
    CUdeviceptr opened[2];
    for (int i = 0; i < 2; i++) MUST(cuIpcOpenMemHandle(&opened[i], handles[i], CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    for (unsigned i = 0; i < 2; i++) {
        MUST(cuMemsetD32(opened[i], 40 + i, 1));
        MUST(cuCtxSynchronize());
        MUST(cuIpcCloseMemHandle(opened[i]));
    }
    return 0;
}

static void sharing(int socket) {
    const CUdeviceptr memory[2] = {allocate(1000), allocate(1000)};
    CUipcMemHandle handles[2];
    CUdeviceptr opened;
    either("Only an allocation's base gives a handle", cuIpcGetMemHandle(handles, memory[0] + 8),
           CUDA_ERROR_INVALID_VALUE, CUDA_SUCCESS);
    for (int i = 0; i < 2; i++) MUST(cuIpcGetMemHandle(&handles[i], memory[i]));
    expect("A process cannot open its own handle",
           cuIpcOpenMemHandle(&opened, handles[0], CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS), CUDA_ERROR_INVALID_CONTEXT);
    int status = -1;
    if (write(socket, handles, sizeof handles) == sizeof handles) wait(&status);
    expect("Another process opens two small allocations at once", status, 0);
    expect("And reaches each at its base", word_at(memory[0]) == 40 && word_at(memory[1]) == 41, 1);
}

static void after_a_reset(void) {
    CUdeviceptr memory = allocate(MIB);
    MUST(cuDevicePrimaryCtxReset(device));
    expect("A reset leaves the primary context inactive", is_active(), 0);
    expect("Its memory is gone", type_of(memory), 0);
    expect("And calls in it fail", cuMemAlloc(&memory, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

/* With an argument, it only says by its status whether there is a GPU. */
int main(int argc, char** argv) {
    if (argc > 1 && argv[1]) return cuInit(0) != CUDA_SUCCESS;
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0) return 1;
    /* A child of a process that has started the driver cannot use it. */
    if (fork() == 0) return close(sockets[0]), open_and_write(sockets[1]);
    close(sockets[1]);
    before_a_context();
    enter_context();
    addresses(sockets[0]);
    copies();
    sharing(sockets[0]);
    late_fills();
    after_a_reset();
    return failures > 0;
}
