#include "network/link/balancer.hpp"

namespace railshmem {
namespace {

// A peer that gets only a few small operations is not worth a connection on every rail.
constexpr unsigned operations_per_trial = 32;

bool is_trial(const Link& path, Seconds time) {
    return path.peer->since_trial == operations_per_trial && path.round_trip.is_stale(time);
}

}  // namespace

// Ties go to the path whose turn it is.
template <class Cost>
Link& Balancer::cheapest(std::span<Link* const> paths, Cost cost) const {
    std::size_t index = turn_ % paths.size();
    Link* best = paths[index];
    auto least = cost(*best);
    for (std::size_t step = 1; step < paths.size(); ++step) {
        if (++index == paths.size()) index = 0;
        if (const auto candidate = cost(*paths[index]); candidate < least) {
            least = candidate;
            best = paths[index];
        }
    }
    return *best;
}

// The path in use is warm in every cache and is polled first, so another must be clearly better.
Link& Balancer::quickest(const Peer& peer, Load load, Seconds time) const {
    Link& usual = peer.favourite ? *peer.favourite : *peer.links[turn_ % peer.path_count];
    const auto cost = [&](const Link& path) {
        const Seconds trip = path.round_trip.expected();
        return (trip > 0 ? trip : usual.round_trip.expected()) + path.time_to_deliver(load, time);
    };
    Link* best = &usual;
    Seconds least = 0.7 * cost(usual);
    for (Link* path : peer.paths()) {
        if (is_trial(*path, time)) return *path;
        if (const Seconds candidate = cost(*path); candidate < least) {
            least = candidate;
            best = path;
        }
    }
    return *best;
}

Link& Balancer::choose(const Peer& peer, Load load, Seconds time) {
    if (peer.path_count == 1) return *peer.links[0];
    return policy_ == Policy::adaptive && load.is_small() ? quickest(peer, load, time)
                                                          : choose_among(peer.paths(), load, time);
}

Link& Balancer::choose_among(std::span<Link* const> paths, Load load, Seconds time) {
    switch (policy_) {
        case Policy::single: break;
        // Turns are counted in bytes and for each peer, so no pattern of sizes or targets can favour one rail.
        case Policy::round_robin:
            return cheapest(paths, [&](const Link& path) { return path.past ? path.past->dealt[load.direction] : 0; });
        case Policy::random: return *paths[random_.below(static_cast<std::uint32_t>(paths.size()))];
        case Policy::adaptive:
            return cheapest(paths, [&](const Link& path) { return path.time_to_deliver(load, time); });
    }
    return *paths[0];
}

void Balancer::chosen(Link& path, Load load, Seconds time) {
    took_turn(path, load);
    if (!load.is_small()) return;
    Peer& peer = *path.peer;
    if (is_trial(path, time)) {
        peer.since_trial = 0;
        return;
    }
    peer.favourite = &path;
    peer.since_trial += peer.since_trial < operations_per_trial;
}

}  // namespace railshmem
