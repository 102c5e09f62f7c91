// The sending half of the messenger: numbers batches, keeps to the credits, and keeps each batch until it is answered.
#pragma once

#include "network/batch/batch.hpp"
#include "network/batch/greeter.hpp"

namespace railshmem {

class Sender {
public:
    // A buffer that the provider still reads when its batch is done goes back to `buffers` later.
    Sender(const Job& job, Ports& ports, Courier& courier, Greeter& greeter, Pool<MessageBuffer>& buffers)
        : job_(job), ports_(ports), courier_(courier), greeter_(greeter), buffers_(buffers) {}

    // The hop will not apply it before the batch that `batch.after` names.
    Start send(Batch& batch, Link& link, Urgency urgency, Seconds time);

    void sent(const Flight& flight);

    // Takes the receipts of any message, and its data if it is a reply.
    void hear(Link& link, const MessageHeader& header, std::span<const std::byte> payload, Seconds time);

    // The next batch that has been answered, with what it fetched in place; or null.
    Batch* take_applied() { return applied_.take_first(); }

    // Sends all that the hop has not answered again, by another link. The ledger tells what has already arrived.
    void reroute(Hop hop, Link& link, Seconds time);

    // Sends those again that may have been lost on the link; by another, if it is down.
    void repeat(const Link& link, Seconds sent_before, Seconds time);

    // Sends what was refused, rerouted or is to be repeated, if its time has come.
    void resend(Seconds time);
    [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }

private:
    struct Outbox {
        [[nodiscard]] Batch* find(std::uint64_t number) const {
            return number >= floor && number < next ? batches[number % credits] : nullptr;
        }

        std::uint64_t next = 1;
        std::uint64_t floor = 1;      // the oldest unanswered
        std::uint64_t last_kept = 0;  // the newest whose reply the hop keeps
        std::array<Batch*, credits> batches{};
    };

    Outbox* outbox_of(const Peer& peer, bool is_relayed);
    static void move(Batch& batch, Link& link, Seconds time);
    bool post(Batch& batch, Link& link, const Outbox& outbox, Urgency urgency);
    void take_receipts(Link& link, bool is_relayed, const Receipts& receipts, Seconds time);
    void finish(Outbox& outbox, Batch& batch, Link& link, Seconds time);
    void schedule(Batch& batch, Seconds time);
    static void leave_buffer(Batch& batch);

    const Job& job_;
    Ports& ports_;
    Courier& courier_;
    Greeter& greeter_;
    Pool<MessageBuffer>& buffers_;
    Table<std::uint32_t, Outbox> outboxes_;  // by hop
    Batches unsent_;
    Batches applied_;
};

}  // namespace railshmem
