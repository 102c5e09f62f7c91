// Numbers that no thread of the process has had before, without the cost of an atomic instruction for each.
#pragma once

#include <atomic>
#include <cstdint>

namespace railshmem {

// Never 0.
inline std::uint64_t fresh_number() {
    constexpr std::uint64_t block = 1 << 20;
    static constinit std::atomic<std::uint64_t> taken = block;
    [[gnu::tls_model("initial-exec")]] static constinit thread_local std::uint64_t next = 0;
    if (next % block == 0) [[unlikely]]
        next = taken.fetch_add(block, std::memory_order_relaxed);
    return next++;
}

}  // namespace railshmem
