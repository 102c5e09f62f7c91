#include "network/batch/courier.hpp"

#include <algorithm>

namespace railshmem {

bool Courier::post(Flight& flight, MessageHeader& header, std::size_t size) {
    server_.finish_copies();
    const Link& link = *flight.link;
    Account& account = accounts_[link.peer];
    header.token = link.peer->token;
    header.source = static_cast<std::uint32_t>(me_);
    header.worker = static_cast<std::uint8_t>(worker_);
    header.rail = link.rails.local;
    header.stamp = ports_.next_stamp();
    header.floor = account.floor;
    header.receipts = account.receipts;
    size += sizeof header;
    Rail& rail = ports_.of(link).rail();
    if (!ports_.posted(rail.send({&header, size, rail.descriptor_of(&header, size)}, link.address, flight.context),
                       flight))
        return false;
    for (Receipts& receipts : account.receipts) receipts.refused = 0;
    settle(account);
    return true;
}

bool Courier::post_short(Link& link, MessageKind kind, std::string_view name, std::uint64_t number) {
    const auto cargo = kind == MessageKind::receipts ? Flight::Cargo::answer : Flight::Cargo::greeting;
    Flight* flight = ports_.take_flight(link, cargo, nullptr);
    if (!flight) return false;
    auto& message = flight->short_message;
    message.header = {};
    message.header.kind = kind;
    message.header.number = number;
    std::copy(name.begin(), name.end(), message.name.begin());
    return post(*flight, message.header, name.size());
}

void Courier::settle(Account& account) {
    if (!std::exchange(account.link, nullptr)) return;
    owed(account.urgency).remove(&account);
    --debts_;
}

void Courier::owe(Account& account, Link& link, Urgency urgency) {
    if (account.link) urgency = std::max(urgency, account.urgency);
    settle(account);
    account.link = &link;
    account.urgency = urgency;
    owed(urgency).append(&account);
    ++debts_;
}

void Courier::owe_receipt(Link& link, const MessageHeader& batch, bool was_applied) {
    Account& account = accounts_[link.peer];
    account.receipts[batch.is_relayed].note(batch.number, was_applied);
    owe(account, link, was_applied ? batch.urgency : Urgency::now);
}

void Courier::raise_floor(Link& link, std::uint64_t floor) {
    Account& account = accounts_[link.peer];
    account.floor = floor;
    owe(account, link, Urgency::lazy);
}

void Courier::pay(Urgency at_least) {
    for (const Urgency urgency : {Urgency::now, Urgency::soon, Urgency::lazy})
        if (urgency >= at_least)
            owed(urgency).for_each([&](Account& account) {
                // The next message to the peer repeats them.
                if (!post_short(*account.link, MessageKind::receipts) && account.link->is_down()) settle(account);
            });
}

}  // namespace railshmem
