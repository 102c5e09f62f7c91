// Targets that wait, read and overwrite: each PE hands a buffer to one on the next host, always in the same words.
#pragma once

#include "actor.hpp"

namespace simulator {

class Ring {
public:
    Ring(const Cluster& cluster, Chance& chance);

    [[nodiscard]] bool has_laps() const { return laps_ > 0; }
    // For one thread of every PE.
    void run(const Pe& pe, railshmem::Context context);
    // Nothing has landed since the PE cleared its words.
    void check_untouched(const Pe& pe) const;

private:
    void hand_on(const Pe& pe, railshmem::Context context, int next, std::uint64_t lap);

    Chance& chance_;
    int pes_;
    int step_;
    std::uint64_t laps_;
    std::size_t size_;  // in words
};

}  // namespace simulator
