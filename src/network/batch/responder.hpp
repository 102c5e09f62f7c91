// The receiving half of the messenger: has each batch applied exactly once, and answers it.
//
// A batch is dealt with as it arrives, so that its inbox can be posted again: two PEs that each held the other's
// requests could never finish. One that cannot be applied yet is refused, and its sender, who has kept it, tries again.
// What a PE spends on others is thus the same for any number of them.
#pragma once

#include "network/batch/courier.hpp"
#include "network/batch/server.hpp"

namespace railshmem {

class Responder {
public:
    Responder(const Job& job, Ports& ports, Courier& courier, BatchServer& server, const Neighbourhood& neighbourhood,
              std::size_t replies);

    void serve(Link& link, const MessageHeader& header, std::span<const std::byte> records);

    // The peer will not ask again for the replies below `floor`.
    void forget_replies(const Peer& peer, std::uint64_t floor) {
        if (kept_ > 0) forget_below(peer, floor);
    }

    // The peers whose replies were kept at the last call already. The message that would have freed them may be lost.
    std::vector<const Peer*> forgetful_peers();

    void sent(const Flight& flight);

    // Those that the rail had no room for.
    void send_replies() {
        if (!unsent_.empty()) retry();
    }
    [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }

    // Batches so far, repeated and refused ones included.
    [[nodiscard]] std::uint64_t served() const { return served_; }
    // In those that were applied.
    [[nodiscard]] std::uint64_t flags() const { return flags_; }

private:
    struct Client;

    struct Reply {
        Client* client;
        Link* link;
        std::size_t size;
        bool is_leaving;  // waits to be posted, or the provider has it
        bool is_kept;
        bool is_old;
        Hook<Reply> in_unsent;
        Hook<Reply> in_kept;
        MessageBuffer message;
    };

    struct Client {
        Ledger ledger{};                               // of its direct batches
        std::array<std::uint64_t, credits> fetched{};  // a reply of one word is kept here, and not in the pool
        List<Reply, &Reply::in_kept> kept;
        std::size_t replies = 0;
    };

    void apply(Ledger& ledger, Client& client, const MessageHeader& header, const BatchServer::Order& order,
               Reply* reply);
    void repeat(Link& link, Client& client, const MessageHeader& header, const BatchServer::Order& order);
    Reply* take_reply(Link& link, Client& client, const MessageHeader& header, std::size_t size);
    void send(Reply& reply);
    bool post(Reply& reply);
    void retry();
    void forget_below(const Peer& peer, std::uint64_t floor);
    void release(Reply& reply);

    const Job& job_;
    Ports& ports_;
    Courier& courier_;
    const Neighbourhood& neighbourhood_;
    BatchServer& server_;
    Pool<Reply> replies_;
    List<Reply, &Reply::in_unsent> unsent_;
    Table<const Peer*, Client> clients_;
    std::size_t kept_ = 0;
    std::uint64_t served_ = 0;
    std::uint64_t flags_ = 0;
};

}  // namespace railshmem
