// What this PE's rails have carried over time, and what befell them. Its memory is fixed.
#pragma once

#include <shmemx.h>

#include <string>

#include "profile/longest.hpp"

namespace railshmem::profile {

struct RailHistory {
    struct Point {
        Nanoseconds time;
        std::uint64_t bytes;  // sent and fetched so far
    };
    struct Incident {
        enum class Kind : std::int64_t { failure, slowdown, comeback, pause };

        Kind kind;
        Nanoseconds time;  // of its end
        Nanoseconds length;
    };

    // In bytes a second, between a point and the one before.
    [[nodiscard]] double rate_before(std::size_t point) const {
        const Point& from = points[point - 1];
        const Point& to = points[point];
        return 1e9 * static_cast<double>(to.bytes - std::min(from.bytes, to.bytes)) /
               static_cast<double>(to.time - from.time);
    }

    std::string name;
    std::uint64_t sent = 0;
    std::uint64_t fetched = 0;
    std::uint64_t failures = 0;  // without the slowdowns
    std::uint64_t slowdowns = 0;
    std::uint64_t returns = 0;
    Nanoseconds paused = 0;
    std::vector<Point> points{};
    std::vector<Incident> incidents{};  // the first ones
};

class RailLog {
public:
    // About ten times a second. `time` counts from the start.
    void sample(Nanoseconds time);
    // With a last sample.
    std::vector<RailHistory> histories(Nanoseconds time);

private:
    static constexpr std::size_t most_points = 512;

    std::mutex mutex_;
    std::vector<RailHistory> rails_;
    Nanoseconds period_ = 50'000'000;  // between two points, at least
};

}  // namespace railshmem::profile
