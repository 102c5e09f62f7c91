// What the parts of librailshmem-races.so share.
#pragma once

#include <dlfcn.h>

#include "races/instrumentation.hpp"

#define EXPORTED extern "C" [[gnu::visibility("default")]]
#define CALLER __builtin_return_address(0)

// The definition that ours stands in front of. No guard may protect the variable, since guards are among those.
#define NEXT(name)                                                                            \
    [] {                                                                                      \
        static void* next = nullptr;                                                          \
        return reinterpret_cast<decltype(&::name)>(railshmem::races::find_next(next, #name)); \
    }()

namespace railshmem::races {

inline constinit Watched watched{};
// Null until this library's constructor has run.
inline constinit const Hooks* library = nullptr;

// Older C libraries would give the first version of the routines on conditions, which has another layout.
inline void* find_next(void*& known, const char* name) {
    void* next = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!next) next = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    if (!next) next = dlsym(RTLD_NEXT, name);
    // The linker leaves GCC's OpenMP runtime out of a program that calls only what we stand in for.
    if (!next) next = dlsym(dlopen("libgomp.so.1", RTLD_NOW), name);
    __atomic_store_n(&known, next, __ATOMIC_RELAXED);
    return next;
}

inline void release(const volatile void* object, const void* caller = nullptr) {
    if (library) library->release(const_cast<const void*>(object), caller);
}
inline void acquire(const volatile void* object, const void* caller = nullptr) {
    if (library) library->acquire(const_cast<const void*>(object), caller);
}

}  // namespace railshmem::races
