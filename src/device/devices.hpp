// The GPUs of this process. No driver is loaded until the program loads it itself, or asks for memory on a device.
#pragma once

#include <atomic>

#include "config.h"
#include "device/gpu.hpp"

struct link_map;

namespace railshmem {

#ifdef RAILSHMEM_HAVE_CUDA
constexpr bool supports_devices = true;
#else
constexpr bool supports_devices = false;
#endif

// Where the dynamic linker will chain the next library that is loaded, as long as none of them is a driver.
[[gnu::visibility("hidden")]] extern constinit std::atomic<link_map* const*> next_library;

// False only if no address can be a device's. Asking the driver, or the linker, would cost more than a small put.
[[gnu::always_inline]] inline bool may_have_devices() {
    return supports_devices && __atomic_load_n(next_library.load(std::memory_order_relaxed), __ATOMIC_RELAXED);
}

bool is_driver_loaded();

// Whether the executable was built for GPUs, or the process has a context on one.
bool program_uses_gpus();

// The GPU whose memory that is, or null. What the program has copied there has landed when it returns.
Gpu* gpu_holding(const void* address);

// These throw Error. `type` is a SHMEMX_EXTERNAL_HEAP_ value.
Gpu& open_gpu(int type, int device);
// The calling thread's. If it has chosen none, `usual`, or else the first.
Gpu& current_gpu(Gpu* usual);

}  // namespace railshmem
