// Between the library and librailshmem-races.so, which holds what a program built with -fsanitize=shmem calls.
#pragma once

#include <array>
#include <cstdint>

#include "base/function_ref.hpp"

namespace railshmem::races {

// The memory in which a plain access matters. It is read without a lock, so a change may be missed for a moment.
struct WatchedRange {
    std::uintptr_t start;
    std::size_t size;
};
struct Watched {
    WatchedRange variables;
    WatchedRange heap;
    WatchedRange others;  // around the buffers of operations, and other PEs' memory
};

// `caller` is a return address in the program.
struct Hooks {
    void (*access)(const void* address, std::size_t size, bool writes, const void* caller);
    void (*volatile_access)(const void* address, std::size_t size, bool writes, const void* caller);
    // By a function of the C library, whose caller may be one of the C++ library.
    void (*range_access)(const void* address, std::size_t size, bool writes, const char* function);
    void (*atomic)(const void* address, std::size_t size, bool writes, const void* caller, FunctionRef<void> act);
    // Any address may stand for an object. A thread releases its pthread_t as it ends. `caller` may be null.
    void (*release)(const void* object, const void* caller);
    void (*acquire)(const void* object, const void* caller);
    // The threads are about to order themselves in a way that we cannot follow.
    void (*merge_threads)();
};

// Before shmem_init. It also makes the check the default.
extern "C" [[gnu::visibility("default")]] const Hooks* railshmem_instrument(Watched* watched, bool sees_threads);

}  // namespace railshmem::races
