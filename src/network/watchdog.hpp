// Notices streams that make no progress. A silent gateway is replaced; anything else ends the job in the end.
#pragma once

#include "network/batch/sender.hpp"
#include "network/stream/streams.hpp"

namespace railshmem {

class Watchdog {
public:
    Watchdog(const Job& job, const Failures& failures, Seconds timeout, Peers& peers, const Streams& streams,
             Sender& sender)
        : job_(job), failures_(failures), timeout_(timeout), peers_(peers), streams_(streams), sender_(sender) {}

    // It may be called as often as you like.
    void look(Seconds time);

    // A failure that was survived may be why nothing moves later.
    void note_failure(const Link& link, const std::string& reason) {
        last_failure_ = {link.peer, link.rails.local, reason, now()};
    }

    // How long PEs here have had to wait for a core of late, where they outnumber the cores.
    [[nodiscard]] Seconds slack() const;

    // "3 operations to PE 1 on host1 over rail eth0"
    [[nodiscard]] std::string describe(const Stream& stream) const;

private:
    const Job& job_;
    const Failures& failures_;
    Seconds timeout_;
    Peers& peers_;
    const Streams& streams_;
    Sender& sender_;
    struct {
        const Peer* peer = nullptr;
        std::size_t rail = 0;
        std::string reason;
        Seconds time = 0;
    } last_failure_;
    Seconds looked_ = now();
    Seconds longest_absence_ = 0;  // of late
};

}  // namespace railshmem
