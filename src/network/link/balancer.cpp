#include "network/link/balancer.hpp"

namespace railshmem {
namespace {

bool is_trial(const Link& link, Seconds time) {
    return link.peer->since_trial == tuning::operations_per_trial && link.round_trip.is_stale(time);
}

}  // namespace

// Ties go to the link whose turn it is.
template <class Cost>
Link& Balancer::cheapest(std::span<Link* const> links, Cost cost) const {
    std::size_t index = turn_ % links.size();
    Link* best = links[index];
    auto least = cost(*best);
    for (std::size_t step = 1; step < links.size(); ++step) {
        if (++index == links.size()) index = 0;
        if (const auto candidate = cost(*links[index]); candidate < least) {
            least = candidate;
            best = links[index];
        }
    }
    return *best;
}

Link& Balancer::quickest(const Peer& peer, Load load, Seconds time) const {
    Link& usual = peer.favourite ? *peer.favourite : *peer.links[turn_ % peer.usable_count];
    const auto cost = [&](const Link& link) {
        const Seconds trip = link.round_trip.expected();
        return (trip > 0 ? trip : usual.round_trip.expected()) + link.time_to_deliver(load, time);
    };
    Link* best = &usual;
    Seconds least = tuning::clearly_quicker * cost(usual);
    for (Link* link : peer.usable()) {
        if (is_trial(*link, time)) return *link;
        if (const Seconds candidate = cost(*link); candidate < least) {
            least = candidate;
            best = link;
        }
    }
    return *best;
}

Link& Balancer::choose(const Peer& peer, Load load, Seconds time) {
    if (peer.usable_count == 1) return *peer.links[0];
    return policy_ == Policy::adaptive && load.is_small() ? quickest(peer, load, time)
                                                          : choose_among(peer.usable(), load, time);
}

Link& Balancer::choose_among(std::span<Link* const> links, Load load, Seconds time) {
    switch (policy_) {
        case Policy::single: break;
        // Turns are counted in bytes and for each peer, so no pattern of sizes or targets can favour one rail.
        case Policy::round_robin: return cheapest(links, [&](const Link& link) { return link.dealt[load.direction]; });
        case Policy::random: return *links[random_.below(static_cast<std::uint32_t>(links.size()))];
        case Policy::adaptive:
            return cheapest(links, [&](const Link& link) { return link.time_to_deliver(load, time); });
    }
    return *links[0];
}

void Balancer::chosen(Link& link, Load load, Seconds time) {
    took_turn(link, load);
    Peer& peer = *link.peer;
    if (!load.is_small()) return void(peer.next = nullptr);
    if (is_trial(link, time)) {
        peer.since_trial = 0;
    } else {
        peer.favourite = &link;
        peer.since_trial += peer.since_trial < tuning::operations_per_trial;
    }
    peer.next = &choose(peer, {sizeof(std::uint64_t), load.direction}, time);
    peer.times_next = wants_timing(*peer.next, time);
}

}  // namespace railshmem
