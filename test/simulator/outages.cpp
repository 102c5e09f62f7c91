#include "outages.hpp"

#include <algorithm>

namespace simulator {

using railshmem::now;

Outages::Outages(Scheduler& scheduler, Cluster& cluster, Seconds horizon) {
    Chance& chance = scheduler.chance;
    const Seconds silence = cluster.plan.settings.failover_seconds;
    const std::size_t spared = chance.below(cluster.plan.rails);
    Seconds time = now();
    for (std::size_t left = 1 + chance.below(5); left > 0; --left) {
        // The next often comes while the job recovers from the last.
        time += chance.up_to(outages_.empty() || chance.one_in(2) ? horizon : 2 * silence);
        const std::size_t rail = chance.below(cluster.plan.rails);
        const auto some_cable = [&] { return &cluster.cables[chance.below(cluster.cables.size())][rail]; };
        Cable* cable = some_cable();
        cable->is_gone |= rail != spared && chance.one_in(8);
        if (chance.one_in(4)) {
            scheduler.at(time, [&cluster, cable] { cluster.fabric.reset_connections(*cable); });
            continue;
        }
        const std::size_t directions = chance.below(4);
        outages_.push_back({cable, chance.one_in(4) ? some_cable() : nullptr, directions != 0, directions != 1,
                            chance.one_in(5) ? 400U : 0U, time,
                            rail != spared && chance.one_in(2) ? HUGE_VAL : time + chance.up_to(4 * silence)});
    }
    cluster.fabric.blocks = [this](const Cable& from, const Cable& to, std::size_t size) {
        return blocks(from, to, size);
    };
}

bool Outages::blocks(const Cable& from, const Cable& to, std::size_t size) const {
    return std::any_of(outages_.begin(), outages_.end(), [&](const Outage& outage) {
        const auto joins = [&](const Cable& one, const Cable& other) {
            return &one == outage.cable && (!outage.other || &other == outage.other);
        };
        return now() >= outage.from && now() < outage.until && size >= outage.smallest_stopped &&
               ((outage.stops_sending && joins(from, to)) || (outage.stops_receiving && joins(to, from)));
    });
}

}  // namespace simulator
