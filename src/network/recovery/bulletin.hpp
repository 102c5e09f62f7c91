// Tells the user of ways that are lost and that return: once for a host, however many of its PEs notice.
#pragma once

#include "network/batch/server.hpp"
#include "network/link/failures.hpp"

namespace railshmem {

class Bulletin {
public:
    Bulletin(const Job& job, const Neighbourhood& neighbourhood, const Failures& failures)
        : job_(job), neighbourhood_(neighbourhood), failures_(failures) {}

    // The way's state has changed.
    void post(const Way& way) const {
        if (failures_.are_expected() || !neighbourhood_.is_news(way.name, static_cast<unsigned>(way.state))) return;
        const Link& link = *way.links.front();
        const Card theirs = job_.directory.card(link.peer->pe);
        const std::string name = concat("the link from ", job_.card.rails[link.rails.local].nic, " on ", job_.card.host,
                                        " to ", theirs.rails[link.rails.remote].nic, " on ", theirs.host);
        switch (way.state) {
            case Way::State::up: return job_.tell(concat(name, " is in use again"));
            case Way::State::slow:
                return job_.tell(
                    concat("warning: ", name, " delivers under a fifth of what the others do, and is set aside"));
            case Way::State::down:
                return job_.tell(concat("warning: ", name, " has failed; the others take over its work"));
        }
    }

private:
    const Job& job_;
    const Neighbourhood& neighbourhood_;
    const Failures& failures_;
};

}  // namespace railshmem
