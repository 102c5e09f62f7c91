/* The tests of GPU memory. They use only the driver's own interface, so they run unchanged on a real GPU. */
#ifndef GPU_H
#define GPU_H

#include <cuda.h>

#include "../faults/faults.h"
#include "mapped.h"

#define CUDA(call) require_cuda(call, #call)
void require_cuda(CUresult result, const char* call);

/* The first three are symmetric. SUPPLIED is on the GPU, or on the host if SUPPLY=host is in the environment.
 * With SUPPLY=mapped it is from cuMemCreate. */
enum kind { HOST_HEAP, DEVICE_HEAP, SUPPLIED, HOST_PRIVATE, DEVICE_PRIVATE, KINDS, SYMMETRIC_KINDS = HOST_PRIVATE };
extern const char* const kind_names[KINDS];

enum { ROOM = 3 << 20 };
/* Two buffers of ROOM bytes of each kind. */
extern unsigned char* buffers[KINDS][2];

/* A case that has the buffers, and a current device: number DEVICE, or else one by the PE's number. */
#define GPU_CASE(name)                           \
    static void on_gpu_##name(void);             \
    BARE_CASE(name) { with_gpu(on_gpu_##name); } \
    static void on_gpu_##name(void)
void with_gpu(void (*work)(void));

/* Makes the PE's device current in this thread, and returns its number. */
int choose_device(void);

/* These work on any kind of memory. A GPU's is read by a kernel. */
void store(void* to, const void* from, size_t size);
void load(void* to, const void* from, size_t size);

static inline unsigned char stamped_byte(uint64_t stamp, size_t index) {
    return (unsigned char)(stamped(stamp, index) * 0xff51afd7ed558ccdU >> 56);
}
void stamp_bytes(void* memory, size_t size, uint64_t stamp);
/* The bytes must be those of the stamp from `first` on. */
void verify_bytes(const void* memory, size_t size, uint64_t stamp, size_t first, const char* what);

#endif
