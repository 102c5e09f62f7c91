// Turns what a rail reports into the end of the job, except while failures are to be expected.
#pragma once

#include <atomic>
#include <functional>

#include "base/error.hpp"
#include "network/link/peers.hpp"

namespace railshmem {

class Failures {
public:
    // `check_host` ends the job if it finds a cause on this host, which the rails could not name.
    Failures(const Job& job, std::function<void()> check_host) : job_(job), check_host_(std::move(check_host)) {}

    // They are at start-up, where bad rails are sought, and at the end, where other PEs vanish.
    enum class Phase : std::uint8_t { starting, running, ending };
    void enter(Phase phase) { phase_ = phase; }
    [[nodiscard]] bool are_expected() const { return phase_ != Phase::running; }
    [[nodiscard]] bool are_sought() const { return phase_ == Phase::starting; }

    [[nodiscard]] bool are_survived() const { return job_.failover > 0; }

    void check_host() const {
        if (check_host_) check_host_();
    }

    void report(const Link& link, const std::string& reason) const {
        if (are_expected()) return;
        check_host();
        fail("a transfer to ", job_.describe(link.peer->pe), " failed on rail ", job_.card.rails[link.rails.local].nic,
             " of provider ", job_.card.provider, ": ", reason,
             ". That PE may have ended; look for an earlier message, or check the link.");
    }

    void report(std::size_t rail, const std::string& reason) const {
        if (are_expected()) return;
        check_host();
        fail("NIC ", job_.card.rails[rail].nic, " reports an error: ", reason, ". FI_LOG_LEVEL=warn tells more.");
    }

private:
    const Job& job_;
    std::function<void()> check_host_;
    std::atomic<Phase> phase_ = Phase::starting;
};

}  // namespace railshmem
