// What is learned of a link by using it: its rate, its round trip, and how much to keep in flight.
#pragma once

#include <algorithm>
#include <cstddef>

#include "network/tuning.hpp"

namespace railshmem {

// What one link delivers in one direction. TCP never pushes back and advertised speeds are often wrong, so only
// delivered bytes are believed.
class Gauge {
public:
    [[nodiscard]] std::size_t in_flight() const { return in_flight_; }

    void sent(std::size_t size, Seconds time) {
        if (in_flight_ == 0) busy_since_ = time;
        in_flight_ += size;
    }

    void delivered(std::size_t size, Seconds time) {
        const bool known = bytes_ > 0;
        const double most = known ? 2 * bytes_ / busy_ : 0;
        const double weight = tuning::rate_memory / (tuning::rate_memory + time - measured_);
        bytes_ = bytes_ * weight + static_cast<double>(size);
        busy_ = busy_ * weight + std::max(time - busy_since_, 1e-9);
        // After a rest, buffers along the path take a burst faster than the link can keep up, so trust grows slowly.
        is_improving_ = known && busy_ < bytes_ / most;
        if (is_improving_) busy_ = bytes_ / most;
        in_flight_ -= size;
        busy_since_ = measured_ = time;
    }

    void lost(std::size_t size) { in_flight_ -= size; }

    // Bytes a second, or 0 if nothing has been delivered since then.
    [[nodiscard]] double rate_since(Seconds time) const { return measured_ > time ? bytes_ / busy_ : 0; }

    // How long `size` more bytes would take to arrive, behind those in flight.
    [[nodiscard]] Seconds time_to_deliver(std::size_t size, Seconds time) const {
        const Seconds silence = in_flight_ > 0 ? time - busy_since_ : 0;
        const auto queued = static_cast<double>(in_flight_ + size);
        if (bytes_ == 0) return in_flight_ == 0 ? 0 : queued * (silence + 1e-4) / static_cast<double>(in_flight_);
        const Seconds expected = queued * (busy_ + silence) / bytes_;
        // A link that lost out is tried again now and then, as seldom as keeps the cost of being wrong small.
        const Seconds rest = in_flight_ == 0 ? time - measured_ : 0;
        if (in_flight_ == 0 && (is_improving_ || rest > std::max(0.05, 20 * expected))) return 0;
        // Links of like speed take turns, so that a small error in the estimate leaves none of them idle.
        return std::max(expected - rest, expected / 2);
    }

private:
    std::size_t in_flight_ = 0;
    Seconds busy_since_ = 0;
    Seconds measured_ = 0;
    // Sums in which the past fades. Their ratio is the rate.
    double bytes_ = 0;
    Seconds busy_ = 0;
    bool is_improving_ = false;  // the last delivery was quicker than we were ready to believe
};

// Learns the round trip of a small operation on one link.
class RoundTrip {
public:
    // A late answer usually means that the target was busy, so the estimate falls quickly and rises slowly.
    void measured(Seconds trip, Seconds time) {
        const Seconds pause = time - measured_;
        if (trip_ == 0)
            trip_ = trip;
        else if (trip < trip_)
            trip_ = (trip_ + trip) / 2;
        else
            trip_ += (std::min(trip, 4 * trip_) - trip_) * (pause > 0.01 ? 0.5 : 0.03);
        measured_ = time;
    }

    // 0 until it is measured.
    [[nodiscard]] Seconds expected() const { return trip_; }

    // Whether it is time to measure again.
    [[nodiscard]] bool is_stale(Seconds time) const { return time - tried_ > std::max(0.05, 100 * trip_); }
    void tried(Seconds time) { tried_ = time; }

private:
    Seconds trip_ = 0;
    Seconds measured_ = 0;
    Seconds tried_ = 0;
};

// Limits the bytes that one link has in flight in one direction, to twice its rate times its round trip. Less would
// leave a long link idle, and more only waits in buffers, where it falls out of the cache.
class Window {
public:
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
        const std::size_t wanted = std::clamp(needed, tuning::smallest_window, tuning::largest_window);
        if (wanted > size_)
            size_ = wanted;
        else if (2 * ahead >= size_)
            size_ -= (size_ - wanted) / 8;
    }

private:
    std::size_t size_ = tuning::smallest_window;
    std::size_t in_flight_ = 0;
    Seconds shortest_ = 0;
};

}  // namespace railshmem
