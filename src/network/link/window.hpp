// Limits the bytes that one link has in flight in one direction, to twice its rate times its round trip. Less would
// leave a long link idle, and more only waits in buffers, where it falls out of the cache.
#pragma once

#include <algorithm>
#include <cstddef>

#include "base/clock.hpp"

namespace railshmem {

class Window {
public:
    static constexpr std::size_t smallest = 512 << 10;
    static constexpr std::size_t largest = 1 << 30;

    [[nodiscard]] std::size_t size() const { return size_; }

    // Two pieces always fit, so that one can travel while the other is acknowledged.
    [[nodiscard]] bool has_room(std::size_t piece) const { return in_flight_ + piece <= std::max(size_, 2 * piece); }

    // Returns what is then in flight, which `delivered` wants back as `ahead`.
    std::size_t sent(std::size_t piece) { return in_flight_ += piece; }

    void lost(std::size_t piece) { in_flight_ -= piece; }

    void delivered(std::size_t piece, std::size_t ahead, Seconds trip) {
        in_flight_ -= piece;
        if (trip <= 0) return;
        // Only a piece that had the link to itself can show that the path has grown longer.
        if (shortest_ == 0 || trip < shortest_)
            shortest_ = trip;
        else if (ahead == piece)
            shortest_ += (std::min(trip, 2 * shortest_) - shortest_) / 8;
        // All that was ahead arrived within this trip. While no queue forms, the window thus doubles with each trip.
        const auto needed = static_cast<std::size_t>(2 * static_cast<double>(ahead) * shortest_ / trip);
        const std::size_t wanted = std::clamp(needed, smallest, largest);
        if (wanted > size_)
            size_ = wanted;
        else if (2 * ahead >= size_)
            size_ -= (size_ - wanted) / 8;
    }

private:
    std::size_t size_ = smallest;
    std::size_t in_flight_ = 0;
    Seconds shortest_ = 0;
};

}  // namespace railshmem
