// Links that fail at random moments, in all the ways that real ones do.
#pragma once

#include "cluster.hpp"

namespace simulator {

class Outages {
public:
    // They begin within about `horizon` from now. Those that never end leave every host one rail in common.
    Outages(Scheduler& scheduler, Cluster& cluster, Seconds horizon);

    // All that is still held arrives.
    void mend_all() { outages_.clear(); }

private:
    struct Outage {
        const Cable* cable;
        const Cable* other;  // the only one that it is cut off from, or null
        bool stops_sending;
        bool stops_receiving;
        std::size_t smallest_stopped;  // bytes
        Seconds from;
        Seconds until;
    };

    [[nodiscard]] bool blocks(const Cable& from, const Cable& to, std::size_t size) const;

    std::vector<Outage> outages_;
};

}  // namespace simulator
