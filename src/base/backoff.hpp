// The pace of every wait: spin, then yield, then nap. A plain store wakes nobody, so a nap is never long.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "base/activity.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"

namespace railshmem {

// While there are non-blocking collectives. It returns whether any has moved.
inline constinit std::atomic<bool (*)()> advance_requests = nullptr;
inline bool did_requests_advance() {
    const auto advance = advance_requests.load(std::memory_order_acquire);
    return advance && advance();
}

class Backoff {
public:
    // `spins` is the number of tries that last about a tenth of a millisecond. A wait that `advances` the non-blocking
    // collectives holds nothing that they may need.
    explicit Backoff(unsigned spins, bool advances = false)
        : spins_(wait_rules.crowded || shares_core() ? spins / 256 : spins), advances_(advances) {}

    // Something happened, so more may follow soon.
    void restart() { tries_ = naps_ = 0; }

    // Spins or yields once and returns 0, or returns the length of the nap that the caller should take.
    Seconds pause() {
        if (advances_ && did_requests_advance()) [[unlikely]]
            return restart(), 0;
        // A yield would give a computing thread the core for a whole slice, and a spin would take it from that thread.
        if (is_background_thread) [[unlikely]]
            return until_shown_ = 1, std::min(static_cast<Seconds>(++naps_) * 2e-6, 5e-4);
        if (++tries_ <= spins_) {
            relax_cpu();
            return 0;
        }
        const Seconds time = now();
        if (tries_ == spins_ + 1) idle_since_ = time;
        const Seconds idle = time - idle_since_;
        // A nap that is a small part of the wait so far delays the program by no more than that part.
        // Hundreds of PEs that each woke every millisecond would leave no core to those that they wait for.
        if (idle > (wait_rules.crowded ? 1e-3 : 5e-3))
            return until_shown_ = 1, std::min(idle / 16, wait_rules.crowded ? 2e-2 : 1e-3);
        yield_cpu();
        return 0;
    }

    // Call it at each try. Once the wait has lasted, it says what that is for.
    template <class Describe>
    void show(const Describe& describe) {
        if (--until_shown_ > 0) [[likely]]
            return;
        until_shown_ = 256;
        shown_.goes_on(describe);
    }

private:
    unsigned long spins_;
    bool advances_;
    unsigned long tries_ = 0;
    unsigned long naps_ = 0;
    Seconds idle_since_ = 0;
    unsigned until_shown_ = 256;
    ShownWait shown_;
};

}  // namespace railshmem
