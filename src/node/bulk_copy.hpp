// The copy behind a put or a get on one host.
#pragma once

#include "base/memory_access.hpp"

namespace railshmem {

// From this size on, source and destination no longer stay in a core's share of the cache.
constexpr std::size_t uncached_size = 8 << 20;

// Writes around the cache where the CPU can. The size is at least a cache line.
void copy_uncached(void* to, const void* from, std::size_t size);

inline void copy_on_host(void* to, const void* from, std::size_t size) {
    size < uncached_size ? copy_bytes(to, from, size) : copy_uncached(to, from, size);
}

}  // namespace railshmem
