// Counted init and finalize, and what becomes of the runtime at a fork or at the end of the process.
#pragma once

#include <shared_mutex>

#include "runtime/runtime.hpp"

namespace railshmem {

// Null outside init and finalize.
inline constinit std::atomic<Runtime*> live_runtime = nullptr;

// A tool's thread holds it shared, since the program may finalize at any time.
inline std::shared_mutex runtime_in_use;

inline Runtime& runtime() {
    Runtime* live = live_runtime.load(std::memory_order_acquire);
    if (!live) [[unlikely]]
        fail_for_no_init();
    return *live;
}

// Throws Error. With `finalizes_at_exit` the program owes no call of finalize, and repeated calls do nothing.
void initialize(bool finalizes_at_exit);
// Says why and returns false if the PEs cannot find each other. Later failures throw Error.
bool initialize_with(int pe, int pes, const AllGather& all_gather);
void finalize();

// For any thread, at any time. Returns whether there was a collection.
bool request_collection();

// The steps of a start with a heap of the program's. They throw Error.
void initialize_before_heap();
void name_heap(const SuppliedHeap& heap);
void initialize_after_heap();

}  // namespace railshmem
