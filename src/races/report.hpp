// Tells the user of races.
#pragma once

#include <set>

#include "races/process_state.hpp"

namespace railshmem::races {

class Reporter {
public:
    explicit Reporter(JobState& job) : job_(job) {}

    // Only the job's first for a pair of lines is written.
    void report(const Race& race);

private:
    JobState& job_;
    std::mutex mutex_;
    std::set<std::array<std::uint32_t, 3>> seen_;  // the other's PE, and both sites
};

}  // namespace railshmem::races
