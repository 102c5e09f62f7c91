// Notices streams that make no progress. A silent gateway is replaced; anything else ends the job in the end.
#pragma once

#include "base/wait_report.hpp"
#include "network/stream.hpp"

namespace railshmem {

class Watchdog {
public:
    Watchdog(const Job& job, Seconds timeout) : job_(job), timeout_(timeout) {}

    // Returns how long streams have waited since the last look, or 0 if it is too soon for another.
    Seconds starts_look(Seconds time);
    // Returns whether the stream has been silent for longer than a gateway may be.
    bool look(Stream& stream, Seconds elapsed, Seconds time) const;

    // A failure that was survived may be why nothing moves later.
    void note_failure(const Link& link, const std::string& reason) { last_failure_ = {&link, reason, now()}; }

    // How long PEs here have had to wait for a core of late, where they outnumber the cores.
    [[nodiscard]] Seconds slack() const;

    // "3 operations to PE 1 on host1 over rail eth0"
    [[nodiscard]] Awaited describe(const Stream& stream) const;

private:
    [[nodiscard]] std::string advice_for(const Stream& stream, bool does_peer_answer) const;

    const Job& job_;
    Seconds timeout_;
    struct {
        const Link* link = nullptr;
        std::string reason;
        Seconds time = 0;
    } last_failure_;
    Seconds looked_ = now();
    Seconds longest_absence_ = 0;  // of late
};

}  // namespace railshmem
