// On some NICs a write completes before it is visible. It is then only *acknowledged*, until a read that was posted
// behind it on the same link has come back. One such flush serves all earlier writes, and is made only when asked for.
#pragma once

#include "network/native/engine.hpp"

namespace railshmem {

class Flusher {
public:
    struct Claim {
        Transfer* transfer;
        std::uint64_t stamp;
        std::uint32_t generation;
    };

    Flusher(Ports& ports, bool is_needed) : ports_(ports), is_needed_(is_needed) {}

    [[nodiscard]] bool is_needed() const { return is_needed_; }
    // Whether there are writes that no flush has followed.
    [[nodiscard]] bool has_work() const { return !dirty_.empty(); }

    // Writes up to that stamp have been posted, or up to now.
    void wrote(Link& link, std::uint64_t stamp = UINT64_MAX);
    // A write has completed. Returns false if it is known to be visible.
    bool keeps(Link& link, Claim claim);

    // These flush now, or at a later retry if the rail refuses.
    void flush(const Peer& peer);
    void flush_all();
    void retry() {
        if (std::exchange(was_refused_, false)) [[unlikely]]
            dirty_.for_each([&](Account& account) { account.is_wanted ? post(account) : void(); });
    }

    // Calls `visible` for each transfer whose piece the flush proves.
    template <class Visible>
    void completed(const Flight& flight, const Visible& visible) {
        Account& account = accounts_[flight.link];
        account.proven = std::max(account.proven, flight.stamp);
        flight.link->signs().was_heard = true;
        std::erase_if(account.claims, [&](const Claim& claim) {
            if (claim.stamp < account.proven) visible(*claim.transfer);
            return claim.stamp < account.proven;
        });
    }

    // For a link that has broken: no flush will prove these.
    std::vector<Claim> give_up(Link& link);
    // One that is down and has claims, or null.
    [[nodiscard]] Link* find_lost() const;

private:
    struct Account {
        Link* link = nullptr;
        std::vector<Claim> claims;
        std::uint64_t asked = 0;  // the stamp of the latest flush
        std::uint64_t proven = 0;
        bool is_dirty = false;
        bool is_wanted = false;
        Hook<Account> hook;
    };

    void post(Account& account);
    void clean(Account& account);

    Ports& ports_;
    bool is_needed_;
    bool was_refused_ = false;
    Table<const Link*, Account> accounts_;
    List<Account, &Account::hook> dirty_;
};

}  // namespace railshmem
