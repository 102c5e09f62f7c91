// What we tell the sanitizers, in a program that was built with them.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __lsan_disable();
[[gnu::weak, gnu::visibility("default")]] void __lsan_enable();
[[gnu::weak, gnu::visibility("default")]] void __asan_poison_memory_region(const volatile void* start,
                                                                           std::size_t size);
[[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(const volatile void* start,
                                                                             std::size_t size);
[[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void* address);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace railshmem {

inline bool has_address_sanitizer() { return __asan_poison_memory_region != nullptr; }
// It lets no child of a fork start a thread.
inline bool has_thread_sanitizer() { return __tsan_acquire != nullptr; }

inline void set_poisoned(const void* start, std::size_t size, bool is) {
    if (has_address_sanitizer()) (is ? __asan_poison_memory_region : __asan_unpoison_memory_region)(start, size);
}

// PMIx and libfabric lose small blocks. While one of these lives, what its thread allocates is not reported.
struct ForeignLeaks {
    ForeignLeaks() {
        if (__lsan_disable) [[unlikely]]
            __lsan_disable();
    }
    ForeignLeaks(const ForeignLeaks&) = delete;
    ForeignLeaks& operator=(const ForeignLeaks&) = delete;
    ~ForeignLeaks() {
        if (__lsan_enable) [[unlikely]]
            __lsan_enable();
    }
};

}  // namespace railshmem
