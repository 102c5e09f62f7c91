// The ways of a worker that are out of use, and when each is tried again.
#pragma once

#include "network/recovery/bulletin.hpp"
#include "network/recovery/scouts.hpp"

namespace railshmem {

class LostWays {
public:
    LostWays(Ports& ports, Peers& peers, const Bulletin& bulletin, Seconds silence)
        : ports_(ports), peers_(peers), bulletin_(bulletin), silence_(silence) {}

    void lose(Way& way, Way::State how, Seconds time);
    // Tells the user, and counts it.
    void announce(Way& way);
    void restore(Way& way, Seconds time);

    // No link to the peer answers, so those that were given up are worth a try, however they have flapped.
    void hasten(const Peer& peer) const;

    void try_again(Scouts& scouts, Seconds time);
    void hear(const Scouts::Report& report, Seconds time);

    [[nodiscard]] std::span<Way* const> all() const { return lost_; }

private:
    void arrange(const Way& way);

    Ports& ports_;
    Peers& peers_;
    const Bulletin& bulletin_;
    Seconds silence_;
    std::vector<Way*> lost_;  // the one that was tried longest ago first
};

}  // namespace railshmem
