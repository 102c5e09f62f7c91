// The policies, which name a path for each operation, and each rail's window.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "base/settings.hpp"
#include "network/gauge.hpp"
#include "network/peers.hpp"

namespace railshmem {

// What one operation or stripe asks of a rail.
struct Load {
    std::size_t size = 0;
    Direction direction = outward;

    // A small operation takes a round trip, whatever the rail's rate.
    [[nodiscard]] bool is_small() const { return size < 4096; }
};

class Balancer {
public:
    Balancer(Policy policy, std::size_t rails, std::size_t window, unsigned local_rank, std::uint64_t seed);

    // The index of the path to use. Asking changes nothing that a later answer depends on, apart from chance.
    std::size_t choose(std::span<const Link> paths, Load load, Seconds time);

    // The chosen path took the load.
    void chosen(Link& path, Load load);

    [[nodiscard]] bool has_room(std::size_t rail, Load load) const {
        return load.is_small() || rails_[rail].gauges[load.direction].in_flight() + load.size <= window_;
    }

    // Every load is reported, also one whose path was forced on it.
    void sent(std::size_t rail, Load load, Seconds time);
    void delivered(std::size_t rail, Load load, Seconds time);
    void answered(std::size_t rail, Seconds trip, Seconds time) { rails_[rail].round_trip.measured(trip, time); }

private:
    struct RailState {
        std::array<Gauge, 2> gauges;
        RoundTrip round_trip;
    };

    [[nodiscard]] Seconds time_to_deliver(std::size_t rail, Load load, Seconds time) const;
    template <class Cost>
    std::size_t cheapest(std::span<const Link> paths, Cost cost) const;

    Policy policy_;
    std::size_t window_;
    std::size_t turn_;
    QuickRandom random_;
    std::vector<RailState> rails_;
};

}  // namespace railshmem
