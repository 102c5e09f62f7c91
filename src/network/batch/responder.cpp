#include "network/batch/responder.hpp"

namespace railshmem {

Responder::Responder(const Job& job, Ports& ports, Courier& courier, BatchServer& server,
                     const Neighbourhood& neighbourhood, std::size_t replies)
    : job_(job), ports_(ports), courier_(courier), neighbourhood_(neighbourhood), server_(server), replies_(replies) {
    ports.register_local(replies_.bytes());
}

void Responder::serve(Link& link, const MessageHeader& header, std::span<const std::byte> records) {
    ++served_;
    BatchServer::Order order;
    if (!server_.check(records, header.is_relayed, order) || order.reply_size > ports_.payload_limit())
        fail(job_.describe(link.peer->pe),
             " sent a batch that reaches outside symmetric memory or is malformed; none of it was applied. ",
             "Use one RailSHMEM version on all hosts.");
    Client& client = clients_[link.peer];
    Ledger& ledger = header.is_relayed
                         ? neighbourhood_.ledger(header.worker * static_cast<std::size_t>(job_.pes) + header.source)
                         : client.ledger;
    if (ledger.entry(header.number) == Ledger::Entry::applied) return repeat(link, client, header, order);

    const bool is_in_turn = header.after == 0 || ledger.entry(header.after) == Ledger::Entry::applied;
    Reply* reply = is_in_turn && order.reply_size > 0 ? take_reply(link, client, header, order.reply_size) : nullptr;
    if (!is_in_turn || (order.reply_size > 0 && !reply) || !ledger.claim(header.number)) {
        if (reply) release(*reply);
        return courier_.owe_receipt(link, header, false);
    }
    apply(ledger, client, header, order, reply);
    reply ? send(*reply) : courier_.owe_receipt(link, header, true);
}

void Responder::apply(Ledger& ledger, Client& client, const MessageHeader& header, const BatchServer::Order& order,
                      Reply* reply) {
    server_.apply(order, reply ? reply->message.payload.data() : nullptr);
    ledger.enter(header.number);
    flags_ += order.flags;
    if (!reply || !order.fetches_atomically) return;
    if (reply->size <= sizeof client.fetched[0]) {
        std::memcpy(&client.fetched[header.number % credits], reply->message.payload.data(), reply->size);
        return;
    }
    reply->is_kept = true;
    client.kept.append(reply);
    ++kept_;
}

// If the sender has had its answer meanwhile, it ignores this one.
void Responder::repeat(Link& link, Client& client, const MessageHeader& header, const BatchServer::Order& order) {
    if (order.reply_size == 0) return courier_.owe_receipt(link, header, true);
    if (order.fetches_atomically && order.reply_size > sizeof client.fetched[0]) {
        // One that is still leaving may be stuck on a dead link. Its sender will then ask once more.
        return client.kept.for_each([&](Reply& kept) {
            if (kept.message.header.number != header.number || kept.is_leaving) return;
            kept.link = &link;
            send(kept);
        });
    }
    Reply* reply = take_reply(link, client, header, order.reply_size);
    if (!reply) return courier_.owe_receipt(link, header, false);
    std::byte* data = reply->message.payload.data();
    if (order.fetches_atomically)
        std::memcpy(data, &client.fetched[header.number % credits], reply->size);
    else
        server_.read_again(order, data);
    send(*reply);
}

// Kept replies are freed only when the oldest batch is answered, so the last of the pool is for such batches alone.
Responder::Reply* Responder::take_reply(Link& link, Client& client, const MessageHeader& header, std::size_t size) {
    if (!replies_.has_share(header.is_oldest ? 0 : client.replies + 1)) return nullptr;
    ++client.replies;
    Reply* reply = replies_.take();
    reply->client = &client;
    reply->link = &link;
    reply->size = size;
    reply->is_leaving = reply->is_kept = reply->is_old = false;
    MessageHeader& own = reply->message.header = {};
    own.kind = MessageKind::reply;
    own.is_relayed = header.is_relayed;
    own.number = header.number;
    return reply;
}

bool Responder::post(Reply& reply) {
    Flight* flight = ports_.take_flight(*reply.link, Flight::Cargo::answer, &reply);
    return flight && courier_.post(*flight, reply.message.header, reply.size);
}

void Responder::send(Reply& reply) {
    reply.is_leaving = true;
    if (!post(reply)) unsent_.append(&reply);
}

void Responder::retry() {
    unsent_.for_each([&](Reply& reply) {
        if (post(reply)) return unsent_.remove(&reply);
        if (!reply.link->is_down()) return;
        // Its batch will come again by another link.
        unsent_.remove(&reply);
        reply.is_leaving = false;
        release(reply);
    });
}

void Responder::sent(const Flight& flight) {
    auto* reply = static_cast<Reply*>(flight.owner);
    if (!reply) return;
    reply->is_leaving = false;
    release(*reply);
}

void Responder::forget_below(const Peer& peer, std::uint64_t floor) {
    Client* client = clients_.find(&peer);
    if (!client) return;
    client->kept.for_each([&](Reply& reply) {
        if (reply.message.header.number >= floor) return;
        client->kept.remove(&reply);
        --kept_;
        reply.is_kept = false;
        release(reply);
    });
}

std::vector<const Peer*> Responder::forgetful_peers() {
    std::vector<const Peer*> peers;
    if (kept_ == 0) return peers;
    for (Reply& reply : replies_.touched())
        if (reply.is_kept && std::exchange(reply.is_old, true) &&
            std::find(peers.begin(), peers.end(), reply.link->peer) == peers.end())
            peers.push_back(reply.link->peer);
    return peers;
}

void Responder::release(Reply& reply) {
    if (reply.is_leaving || reply.is_kept) return;
    --reply.client->replies;
    replies_.give_back(&reply);
}

}  // namespace railshmem
