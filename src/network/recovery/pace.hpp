// Finds a path that delivers under a fifth of what its siblings do, which would hold them all to its pace.
#pragma once

#include "network/link/link.hpp"
#include "network/link/setup.hpp"

namespace railshmem {

// The median rate of the peer's other paths that have delivered since then, or 0.
inline double rate_of_siblings(const Link& link, Direction direction, Seconds since) {
    std::vector<double> rates;
    for (const Link* path : link.peer->paths())
        if (path != &link && path->flows)
            if (const double rate = (*path->flows)[direction].gauge.rate_since(since); rate > 0) rates.push_back(rate);
    std::sort(rates.begin(), rates.end());
    return rates.empty() ? 0 : rates[(rates.size() - 1) / 2];
}

class Pace {
public:
    struct Verdict {
        Way* way;
        bool is_slow;
    };

    // A peer's only path has no siblings until another link is tried in its place. That is worth it only if it is far
    // below what its NIC promises, since PEs share NICs, and a virtual NIC promises anything.
    explicit Pace(const Setup& setup) {
        for (const Nic* nic : setup.nics)
            doubted_below_.push_back(setup.nics.size() == 1 ? 0
                                                            : static_cast<double>(nic->bits_per_second) / 8 /
                                                                  (nic->merit.is_dedicated ? 50 : 5));
    }

    // Returns whether the link's way is to be set aside, on trial. `since`: when the last round was.
    bool lags(Link& link, Seconds since, Seconds time) {
        if (link.flows && link.is_assigned && link.state() == Way::State::up &&
            (!link.way || time > link.way->trusted_until))
            for (const Direction direction : {outward, inward}) {
                const Gauge& gauge = link.flow(direction).gauge;
                const double rate = gauge.in_flight() > 0 ? gauge.rate_since(since) : 0;
                if (rate == 0 || rate >= (link.peer->path_count == 1 ? doubted_below_[link.rails.local]
                                                                     : rate_of_siblings(link, direction, since) / 5))
                    continue;
                if (++link.signs().slow_rounds < 3) return false;
                link.signs().slow_rounds = 0;
                trials_.push_back({&link, direction, rate});
                return true;
            }
        link.signs().slow_rounds = 0;
        return false;
    }

    // Siblings that have to wait for a link seem faster than they are, since buffers take their bursts. So the verdict
    // comes only once they have run without it.
    std::vector<Verdict> end_trials(Seconds since) {
        std::vector<Verdict> verdicts;
        std::erase_if(trials_, [&](Trial& trial) {
            const Link& link = *trial.link;
            if (link.state() != Way::State::slow) return true;
            if (link.pieces > 0 || ++trial.rounds < 2) return false;
            const double others = rate_of_siblings(link, trial.direction, since);
            if (others > 0) verdicts.push_back({link.way, 5 * trial.rate < others});
            return others > 0;
        });
        return verdicts;
    }

private:
    struct Trial {
        const Link* link;
        Direction direction;
        double rate;
        unsigned rounds = 0;
    };

    std::vector<double> doubted_below_;  // by rail, in bytes a second
    std::vector<Trial> trials_;
};

}  // namespace railshmem
