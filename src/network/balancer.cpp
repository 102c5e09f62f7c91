#include "network/balancer.hpp"

namespace railshmem {

Balancer::Balancer(Policy policy, std::size_t rails, std::size_t window, unsigned local_rank, std::uint64_t seed)
    : policy_(policy), window_(window), turn_(local_rank), random_(seed), rails_(rails) {}

// Ties go to the path whose turn it is.
template <class Cost>
std::size_t Balancer::cheapest(std::span<const Link> paths, Cost cost) const {
    std::size_t index = turn_ % paths.size();
    std::size_t best = index;
    auto least = cost(paths[best]);
    for (std::size_t step = 1; step < paths.size(); ++step) {
        if (++index == paths.size()) index = 0;
        if (const auto candidate = cost(paths[index]); candidate < least) {
            least = candidate;
            best = index;
        }
    }
    return best;
}

std::size_t Balancer::choose(std::span<const Link> paths, Load load, Seconds time) {
    if (paths.size() == 1) return 0;
    switch (policy_) {
        case Policy::single: return 0;
        // Turns are counted in bytes and for each peer, so no pattern of sizes or targets can favour one rail.
        case Policy::round_robin: return cheapest(paths, [&](const Link& path) { return path.dealt[load.direction]; });
        case Policy::random: return random_.below(static_cast<std::uint32_t>(paths.size()));
        case Policy::adaptive:
            return cheapest(paths, [&](const Link& path) { return time_to_deliver(path.rails.local, load, time); });
    }
    return 0;
}

Seconds Balancer::time_to_deliver(std::size_t rail, Load load, Seconds time) const {
    const RailState& state = rails_[rail];
    const Gauge& gauge = state.gauges[load.direction];
    if (!load.is_small()) return gauge.time_to_deliver(load.size, time);
    return state.round_trip.expected(time) + (gauge.in_flight() > 0 ? gauge.time_to_deliver(0, time) : 0);
}

void Balancer::chosen(Link& path, Load load) {
    constexpr std::size_t overhead = 64;
    path.dealt[load.direction] += load.size + overhead;
    ++turn_;
}

void Balancer::sent(std::size_t rail, Load load, Seconds time) {
    load.is_small() ? rails_[rail].round_trip.tried(time) : rails_[rail].gauges[load.direction].sent(load.size, time);
}

void Balancer::delivered(std::size_t rail, Load load, Seconds time) {
    if (!load.is_small()) rails_[rail].gauges[load.direction].delivered(load.size, time);
}

}  // namespace railshmem
