// Time, and every way to let it pass. The simulator links other definitions of all that is only declared here.
#pragma once

#include <poll.h>

#include <span>

#include "base/descriptor.hpp"

namespace railshmem {

using Seconds = double;

// On the monotonic clock.
Seconds now();

// One turn of a spinning loop.
void relax_cpu();
void yield_cpu();
// Whether this thread's last yield let another run. Other jobs and containers crowd a core as our own PEs do.
bool shares_core();

void sleep_for(Seconds length);
// Returns whether a descriptor ended the sleep. With a limit of 0 it only looks.
bool sleep_on(std::span<pollfd> descriptors, Seconds limit);

// Only to be compared.
using ThreadName = const void*;
ThreadName this_thread();

// Lets one thread end another's sleep.
class Alarm {
public:
    // Throws Error.
    Alarm();

    void ring() const;
    void clear() const;
    [[nodiscard]] int descriptor() const;

private:
    Descriptor event_;
};

}  // namespace railshmem
