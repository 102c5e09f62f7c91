// A lock for short sections on the data path. Taking it costs one atomic instruction, and releasing it a store.
#pragma once

#include <atomic>

#include "base/clock.hpp"

namespace railshmem {

class SpinLock {
public:
    bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }

    void lock() {
        if (!try_lock()) [[unlikely]]
            contend();
    }

    void unlock() { held_.store(false, std::memory_order_release); }

    // A thread that retakes the lock in a loop has to step aside while this is true.
    [[nodiscard]] bool is_wanted() const { return contenders_.load(std::memory_order_relaxed) != 0; }

private:
    [[gnu::noinline]] void contend() {
        ++contenders_;
        for (unsigned tries = 0; held_.load(std::memory_order_relaxed) || !try_lock(); ++tries)
            tries < 64 ? relax_cpu() : yield_cpu();
        --contenders_;
    }

    std::atomic<bool> held_ = false;
    std::atomic<unsigned> contenders_ = 0;
};

}  // namespace railshmem
