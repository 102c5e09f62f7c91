// Cuts a large transfer into stripes.
#pragma once

#include <algorithm>
#include <cstddef>

namespace railshmem {

// With one link there is nothing to balance, and larger stripes cost less, above all those of a get.
constexpr std::size_t usual_stripe(std::size_t stripe_size, std::size_t links, bool is_get) {
    return links > 1 ? stripe_size : std::max<std::size_t>(stripe_size, is_get ? 1 << 20 : 512 << 10);
}

// Stripes grow with a large window, which would otherwise take more of them than a queue holds. They must stay a small
// part of it: a larger stripe takes a longer trip, which would widen the window in turn.
constexpr std::size_t stripe_limit(std::size_t usual, std::size_t window, std::size_t max_transfer) {
    return std::min(std::max(usual, window / 64 / 4096 * 4096), max_transfer);
}

// Four for each link leave the policy something to choose.
constexpr std::size_t unattended_limit(std::size_t stripe_size, std::size_t links, std::size_t whole,
                                       std::size_t max_transfer) {
    return links == 1 ? max_transfer : std::min(std::max(stripe_size, whole / (4 * links) / 4096 * 4096), max_transfer);
}

// The last two stripes share what is left, so that no transfer ends in a sliver. Cuts fall between cache lines.
constexpr std::size_t next_stripe(std::size_t remaining, std::size_t limit) {
    if (remaining <= limit) return remaining;
    return remaining >= 2 * limit ? limit : std::min(limit, (remaining / 2 + 63) / 64 * 64);
}

}  // namespace railshmem
