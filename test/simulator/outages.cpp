#include "outages.hpp"

#include <algorithm>

namespace simulator {

using railshmem::now;

void Outages::add(const Outage& outage) {
    outages_.push_back(outage);
    cluster_.fabric.blocks = [this](const Crossing& packet) { return blocks(packet); };
}

// One, or twenty in the time of a silence.
void Outages::plan_resets(const Cable& cable, Seconds time) {
    const Seconds period = cluster_.plan.settings.failover_seconds / 20;
    for (int left = scheduler_.chance.one_in(3) ? 30 : 1; left > 0; --left, time += period)
        scheduler_.at(time, [this, &cable] { cluster_.fabric.reset_connections(cable); });
}

void Outages::plan_failures(Seconds horizon) {
    Chance& chance = scheduler_.chance;
    const Seconds silence = cluster_.plan.settings.failover_seconds;
    const std::size_t spared = chance.below(cluster_.plan.rails);
    const auto some_host = [&]() -> auto& { return cluster_.cables[chance.below(cluster_.cables.size())]; };
    // Native work on a datagram rail can only wait for its link to return.
    const bool may_lose = cluster_.plan.provider.connects || cluster_.pes.front().network->batches_all();
    // And a dead link there keeps the buffers of its messages, which a tiny pool cannot spare.
    const Blueprint& plan = cluster_.plan;
    const bool has_buffers =
        plan.habits.send_buffer >= 1 << 20 ||
        std::min(plan.capacities.buffers, plan.capacities.replies) >= 8 * plan.settings.queue_depth;
    const bool may_last = plan.provider.connects || (may_lose && has_buffers);
    Seconds time = now() + chance.up_to(horizon);
    // The next often comes while the job recovers from the last.
    for (std::size_t left = 1 + chance.below(5); left > 0;
         --left, time += chance.up_to(chance.one_in(2) ? horizon : 2 * silence)) {
        const std::size_t rail = chance.below(cluster_.plan.rails);
        const std::vector<Cable>& host = some_host();
        const std::size_t kind = chance.below(10);
        if (kind < 3 && may_lose) {
            plan_resets(host[rail], time);
        } else if (kind == 3) {
            const Seconds until = time + chance.up_to(chance.one_in(8) ? 30 * silence : 4 * silence);
            for (const Cable& cable : host) add({&cable, time, until});
        } else if (kind == 4 && cluster_.plan.provider.connects) {
            const bool is_on_all = chance.one_in(2);
            for (const Cable& cable : host)
                if (is_on_all || &cable == &host[rail])
                    add({.cable = &cable, .from = time, .until = HUGE_VAL, .passes_new_connections = true});
        } else {
            const std::size_t directions = chance.below(4);
            add({&host[rail], time,
                 may_last && rail != spared && chance.one_in(2) ? HUGE_VAL : time + chance.up_to(4 * silence),
                 chance.one_in(4) ? &some_host()[rail] : nullptr, directions != 0, directions != 1,
                 chance.one_in(5) ? 400U : 0U});
        }
    }
}

void Outages::plan_pause(Seconds horizon) {
    Chance& chance = scheduler_.chance;
    const Seconds time = now() + chance.up_to(horizon);
    add({&cluster_.cables[chance.below(cluster_.cables.size())][chance.below(cluster_.plan.rails)], time,
         time + chance.up_to(2e-2)});
}

bool Outages::blocks(const Crossing& packet) const {
    const Seconds time = now();
    return std::any_of(outages_.begin(), outages_.end(), [&](const Outage& outage) {
        const auto joins = [&](const Cable& one, const Cable& other) {
            return &one == outage.cable && (!outage.other || &other == outage.other);
        };
        return time >= outage.from && time < outage.until && packet.size >= outage.smallest_stopped &&
               (!outage.passes_new_connections || packet.opened < outage.from) &&
               ((outage.stops_sending && joins(packet.from, packet.to)) ||
                (outage.stops_receiving && joins(packet.to, packet.from)));
    });
}

}  // namespace simulator
