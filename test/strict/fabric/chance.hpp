// The seeded choices of one domain.
#pragma once

#include <cstdint>
#include <ctime>

#include "../random.hpp"
#include "profile.hpp"

namespace strict {

inline std::uint64_t microseconds() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// A delay lasts for some polls as well as for some time, so that it outlasts other events on a busy machine too.
struct Delay {
    int polls = 0;
    std::uint64_t end = 0;

    bool over() {
        if (polls == 0) return microseconds() >= end;
        --polls;
        return false;
    }
};

struct Chance : Random {
    Chance() : Random(next_seed()) {}

    Delay short_delay() { return {1 + below(3)}; }
    Delay long_delay() { return {4 + below(12), microseconds() + below(500)}; }

    // Most events are prompt, which keeps tests short and lets them overtake the others.
    Delay any_delay() { return one_in(16) ? long_delay() : one_in(4) ? short_delay() : Delay{}; }
};

}  // namespace strict
