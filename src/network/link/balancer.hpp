// The policies, which name a link for each operation.
#pragma once

#include "base/random.hpp"
#include "base/settings.hpp"
#include "network/link/link.hpp"

namespace railshmem {

class Balancer {
public:
    Balancer(Policy policy, unsigned local_rank, std::uint64_t seed)
        : policy_(policy), turn_(local_rank), random_(seed) {}

    // Asking changes nothing that a later answer depends on, apart from chance.
    Link& choose(const Peer& peer, Load load, Seconds time);

    // The chosen link took the load. After a small one, the link for the next is chosen at once, while nobody waits.
    // It is only for a peer with several usable links.
    void chosen(Link& link, Load load, Seconds time);
    // A small batch has come. Of two PEs the higher adopts the other's link, so that they keep only one warm.
    void heard(Link& link, int me) const {
        Peer& peer = *link.peer;
        if (peer.usable_count > 1 && peer.favourite != &link && peer.pe < me && is_flexible() && !peer.times_next &&
            link.is_assigned && link.health == Link::Health::up && !link.carries_bulk())
            peer.next = peer.favourite = &link;
    }

    // The same two for any links.
    Link& choose_among(std::span<Link* const> links, Load load, Seconds time);
    void took_turn(Link& link, Load load) {
        link.deal(load.direction, load.size, 1);
        ++turn_;
    }

    // Whether a small load on the link should be timed, and so answered at once.
    [[nodiscard]] bool wants_timing(const Link& link, Seconds time) const {
        return policy_ == Policy::adaptive && link.peer->usable_count > 1 &&
               (link.round_trip.is_stale(time) || turn_ % tuning::operations_per_trial == 0);
    }
    // Whether a small load may take another link while the chosen one connects.
    [[nodiscard]] bool is_flexible() const { return policy_ == Policy::adaptive; }

private:
    template <class Cost>
    Link& cheapest(std::span<Link* const> links, Cost cost) const;
    [[nodiscard]] Link& quickest(const Peer& peer, Load load, Seconds time) const;

    Policy policy_;
    std::size_t turn_;
    QuickRandom random_;
};

}  // namespace railshmem
