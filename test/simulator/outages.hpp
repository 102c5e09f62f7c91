// Links that fail at random moments, in all the ways that real ones do.
#pragma once

#include "cluster.hpp"

namespace simulator {

class Outages {
public:
    Outages(Scheduler& scheduler, Cluster& cluster) : scheduler_(scheduler), cluster_(cluster) {}

    // Both begin within about `horizon` from now. Failures that never end leave every host one rail in common.
    void plan_failures(Seconds horizon);
    // A link drops all for a moment, which a job survives without failover.
    void plan_pause(Seconds horizon);

    // All that is still held arrives.
    void end_all() { outages_.clear(); }

private:
    struct Outage {
        const Cable* cable;
        Seconds from;
        Seconds until;
        const Cable* other = nullptr;  // the only one that it is cut off from
        bool stops_sending = true;
        bool stops_receiving = true;
        std::size_t smallest_stopped = 0;  // bytes
        bool passes_new_connections = false;
    };

    void add(const Outage& outage);
    void plan_resets(const Cable& cable, Seconds time);
    [[nodiscard]] bool blocks(const Crossing& packet) const;

    Scheduler& scheduler_;
    Cluster& cluster_;
    std::vector<Outage> outages_;
};

}  // namespace simulator
