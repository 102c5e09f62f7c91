// A strict imitation of NVIDIA's driver, libcuda.so.1, written from the comments in its header. docs/gpus.md describes
// it. It shows only what we taught it.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>

struct CUctx_st {
    int device;
    bool is_active;
    unsigned flags = 0;
};

namespace imitation {

// Held during every call.
std::unique_lock<std::recursive_mutex> lock_driver();

// What a call that needs a context returns if it cannot have one.
CUresult check_context();
CUcontext current_context();
bool is_initialized();

// A number from the environment.
long setting(const char* name, long otherwise);

// For what the documentation leaves undefined.
[[noreturn]] void abort_with(const std::string& reason);

// Where the imitation itself can touch the bytes. Null if they run over the edge of an allocation.
std::byte* backing(CUdeviceptr address, std::size_t size);
bool is_device_memory(CUdeviceptr address);
// Whether a blocking copy or fill must have ended when it returns.
bool is_synchronous(CUdeviceptr address);
// Carries out those that have not.
void finish_default_stream();
void free_memory_of(CUcontext context);

}  // namespace imitation

// Starts a call that needs a current context.
#define IN_CONTEXT()                            \
    const auto lock = imitation::lock_driver(); \
    if (const CUresult refusal = imitation::check_context(); refusal != CUDA_SUCCESS) return refusal
