// Shuts a worker's endpoints and opens them again, which is the only way that libfabric has to end a connection.
//
// That breaks the rail's other links too. A put that is cut off on one of those would make its target shut an endpoint
// in turn, and so on through the job. So transfers on links that work are first given time to finish.
#pragma once

#include "network/link/ports.hpp"

namespace railshmem {

class Shutter {
public:
    Shutter(Ports& ports, Seconds silence) : ports_(ports), silence_(silence), deadlines_(ports.size()) {}

    void request(std::size_t rail, Seconds time) {
        if (ports_.closing() >> rail & 1) return;
        ports_.set_closing(rail, true);
        deadlines_[rail] = time + silence_ / 2;
    }

    // Calls `cancelled` for each flight that is cut off, and `broke` for each link that had work.
    template <class Cancelled, class Broke>
    void advance(Seconds time, const Cancelled& cancelled, const Broke& broke) {
        for (RailSet left = ports_.closing(); left != 0; left &= left - 1) {
            const auto rail = static_cast<std::size_t>(std::countr_zero(left));
            Port& port = ports_[rail];
            if (time < deadlines_[rail] && (port.is_shut() || is_draining(rail))) continue;
            if (!port.is_shut()) port.shut(cancelled);
            for (Link* link : ports_.watched())
                if (link->rails.local == rail && link->pieces > 0) broke(*link);
            try {
                port.reopen();
                ports_.set_closing(rail, false);
            } catch (const Error&) {
                deadlines_[rail] = time + silence_ / 4;
            }
            ports_.suspect_all();
        }
    }

private:
    [[nodiscard]] bool is_draining(std::size_t rail) const {
        for (Link* link : ports_.watched())
            if (link->rails.local == rail && link->transfers > 0 && !link->is_down() &&
                link->signs().missed_rounds == 0)
                return true;
        return false;
    }

    Ports& ports_;
    Seconds silence_;
    std::vector<Seconds> deadlines_;  // by rail: for draining, or for the next try to reopen
};

}  // namespace railshmem
