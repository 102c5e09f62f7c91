// The policies, which name a path for each operation.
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

    // The chosen path took the load.
    void chosen(Link& path, Load load, Seconds time);

    // The same two for links that need not be the peer's paths.
    Link& choose_among(std::span<Link* const> paths, Load load, Seconds time);
    void took_turn(Link& path, Load load) {
        path.deal(load.direction, load.size, 1);
        ++turn_;
    }

    // Whether a small load on the path should be answered at once, for the sake of measuring.
    [[nodiscard]] bool wants_timing(const Link& path, Seconds time) const {
        return policy_ == Policy::adaptive && path.peer->path_count > 1 && path.round_trip.is_stale(time);
    }

private:
    template <class Cost>
    Link& cheapest(std::span<Link* const> paths, Cost cost) const;
    [[nodiscard]] Link& quickest(const Peer& peer, Load load, Seconds time) const;

    Policy policy_;
    std::size_t turn_;
    QuickRandom random_;
};

}  // namespace railshmem
