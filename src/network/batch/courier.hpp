// Posts messages. Each takes along the receipts that its receiver is owed, and those that find no such ride go alone.
#pragma once

#include "network/batch/server.hpp"
#include "network/link/ports.hpp"

namespace railshmem {

class Courier {
public:
    Courier(Ports& ports, BatchServer& server, int me, unsigned worker)
        : ports_(ports), server_(server), me_(me), worker_(worker) {}

    // Completes the header, which `size` bytes follow, and posts the message. If it fails, the flight is given back.
    bool post(Flight& flight, MessageHeader& header, std::size_t size);

    // Posts a message that needs no buffer.
    bool post_short(Link& link, MessageKind kind, std::string_view name = {}, std::uint64_t number = 0);

    // A batch came by the link, and was applied or refused.
    void owe_receipt(Link& link, const MessageHeader& batch, bool was_applied);

    // We have the answers to all our direct batches below this number, some of which the peer keeps until it knows.
    void raise_floor(Link& link, std::uint64_t floor);

    void send_receipts(Urgency at_least) {
        if (debts_ > 0) pay(at_least);
    }
    [[nodiscard]] bool owes_any() const { return debts_ > 0; }

private:
    struct Account {
        std::array<Receipts, 2> receipts{};
        std::uint64_t floor = 0;
        Link* link = nullptr;  // to send on; null while nothing is owed
        Urgency urgency = Urgency::lazy;
        Hook<Account> hook;
    };
    using Accounts = List<Account, &Account::hook>;

    Accounts& owed(Urgency urgency) { return owed_[static_cast<std::size_t>(urgency)]; }
    void owe(Account& account, Link& link, Urgency urgency);
    void settle(Account& account);
    void pay(Urgency at_least);

    Ports& ports_;
    BatchServer& server_;
    int me_;
    unsigned worker_;
    Table<const Peer*, Account> accounts_;
    std::array<Accounts, 3> owed_;  // by urgency
    std::size_t debts_ = 0;
};

}  // namespace railshmem
