// Finds a link that delivers far less than its siblings do, which would hold them all to its pace.
#pragma once

#include "network/link/job.hpp"

namespace railshmem {

// The median rate of the peer's other usable links that have delivered since then, or 0.
inline double rate_of_siblings(const Link& link, Direction direction, Seconds since) {
    std::vector<double> rates;
    for (const Link* other : link.peer->usable())
        if (other != &link && other->flows)
            if (const double rate = (*other->flows)[direction].gauge.rate_since(since); rate > 0) rates.push_back(rate);
    std::sort(rates.begin(), rates.end());
    return rates.empty() ? 0 : rates[(rates.size() - 1) / 2];
}

class SlowLinks {
public:
    struct Verdict {
        Link* link;
        bool is_slow;
    };

    // A peer's only usable link has no siblings until another is tried in its place. That is worth it only if it is far
    // below what its NIC promises, since PEs share NICs, and a virtual NIC promises anything.
    explicit SlowLinks(const Setup& setup) {
        for (const Nic* nic : setup.nics)
            doubted_below_.push_back(setup.nics.size() == 1 ? 0
                                                            : static_cast<double>(nic->bits_per_second) / 8 /
                                                                  (nic->merit.is_dedicated ? 50 : 5));
    }

    // Returns whether the link is to be set aside, on trial. `since`: when the last round was.
    bool lags(Link& link, Seconds since, Seconds time) {
        if (!link.flows || !link.is_assigned || link.health != Link::Health::up) return false;
        Link::Watch& watch = link.watch();
        for (const Direction direction : {outward, inward}) {
            const Gauge& gauge = link.flow(direction).gauge;
            const double rate = gauge.in_flight() > 0 && time > watch.trusted_until ? gauge.rate_since(since) : 0;
            if (rate == 0 ||
                rate >= (link.peer->usable_count == 1 ? doubted_below_[link.rails.local]
                                                      : rate_of_siblings(link, direction, since) / tuning::slow_ratio))
                continue;
            if (++watch.slow_rounds < tuning::slow_rounds) return false;
            watch.slow_rounds = 0;
            trials_.push_back({&link, direction, rate});
            return true;
        }
        watch.slow_rounds = 0;
        return false;
    }

    // Siblings that have to wait for a link seem faster than they are, since buffers take their bursts. So the verdict
    // comes only once they have run without it.
    std::vector<Verdict> end_trials(Seconds since) {
        std::vector<Verdict> verdicts;
        std::erase_if(trials_, [&](Trial& trial) {
            Link& link = *trial.link;
            if (link.health != Link::Health::slow) return true;
            if (link.has_work() || ++trial.rounds < 2) return false;
            const double others = rate_of_siblings(link, trial.direction, since);
            if (others > 0) verdicts.push_back({&link, tuning::slow_ratio * trial.rate < others});
            return others > 0;
        });
        return verdicts;
    }

private:
    struct Trial {
        Link* link;
        Direction direction;
        double rate;
        unsigned rounds = 0;
    };

    std::vector<double> doubted_below_;  // by rail, in bytes a second
    std::vector<Trial> trials_;
};

}  // namespace railshmem
