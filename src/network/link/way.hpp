// All links from one of our rails to one NIC of another host. They fail together, and return together.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "base/clock.hpp"

namespace railshmem {

struct Link;

struct Way {
    enum class State : std::uint8_t {
        up,
        slow,  // it works, but carries only what no other way can
        down,
    };

    // One that is lost again soon after its return is left alone for twice as long.
    void lose(State how, Seconds time, Seconds silence) {
        const bool flaps = pause > 0 && time - changed < 30 * silence;
        pause = flaps ? std::min(2 * pause, 64 * silence) : silence;
        state = how;
        tried = changed = time;
        retry_at = time + pause;
    }

    std::vector<Link*> links;
    std::uint64_t name = 0;  // the same for all PEs of our host
    State state = State::up;
    bool is_announced = false;  // as lost
    unsigned trials = 0;
    Seconds changed = 0;
    Seconds tried = 0;
    Seconds pause = 0;
    Seconds retry_at = 0;
    Seconds trusted_until = 0;  // not to be slow
};

}  // namespace railshmem
