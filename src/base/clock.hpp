// Time, as seconds on the monotonic clock.
#pragma once

#include <ctime>

namespace railshmem {

using Seconds = double;

inline Seconds now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<Seconds>(time.tv_sec) + 1e-9 * static_cast<Seconds>(time.tv_nsec);
}

inline timespec to_timespec(Seconds length) {
    const auto whole = static_cast<time_t>(length);
    return {whole, static_cast<long>((length - static_cast<Seconds>(whole)) * 1e9)};
}

inline void sleep_for(Seconds length) {
    const timespec time = to_timespec(length);
    nanosleep(&time, nullptr);
}

}  // namespace railshmem
