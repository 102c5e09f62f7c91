#include "network/batch/sender.hpp"

#include <algorithm>

namespace railshmem {

bool Sender::post(Batch& batch, Link& link, const Outbox& outbox, Urgency urgency) {
    if (!ports_.admits(link) || !greeter_.is_known(link)) return false;
    Flight* flight = ports_.take_flight(link, Flight::Cargo::batch, &batch);
    if (!flight) return false;
    MessageHeader& header = batch.buffer->header;
    header.kind = MessageKind::batch;
    header.urgency = urgency;
    header.is_relayed = batch.hop.is_gateway;
    header.is_oldest = batch.number == outbox.floor;
    header.number = batch.number;
    header.after = batch.after;
    if (!courier_.post(*flight, header, batch.writer.size())) return false;
    batch.flight = flight;
    return true;
}

Start Sender::send(Batch& batch, Link& link, Urgency urgency, Seconds time) {
    Outbox& outbox = outboxes_[batch.hop.key()];
    const std::uint64_t used = outbox.next - outbox.floor;
    if (used >= credits) return Start::blocked;
    if (used >= credits / 2) urgency = Urgency::now;
    batch.number = outbox.next;
    if (!post(batch, link, outbox, urgency)) return Start::refused;

    outbox.batches[outbox.next++ % credits] = &batch;
    const std::size_t reply_size = batch.writer.reply_size();
    if (batch.fetches_atomically && reply_size > sizeof(std::uint64_t)) outbox.last_kept = batch.number;
    batch.piece = link.sent(batch.load(), time, urgency == Urgency::now || reply_size > 0);
    batch.resend_at = 0;
    batch.refusals = 0;
    Traffic& traffic = ports_.of(link).traffic();
    ++traffic.operations;
    traffic.bytes[outward] += batch.writer.size();
    traffic.bytes[inward] += reply_size;
    return Start::started;
}

void Sender::sent(const Flight& flight) {
    if (flight.owner)
        static_cast<Batch*>(flight.owner)->flight = nullptr;
    else
        buffers_.give_back(flight.buffer);
}

void Sender::leave_buffer(Batch& batch) {
    Flight& flight = *std::exchange(batch.flight, nullptr);
    flight.owner = nullptr;
    flight.buffer = std::exchange(batch.buffer, nullptr);
}

Sender::Outbox* Sender::outbox_of(const Peer& peer, bool is_relayed) {
    const Hop hop = is_relayed ? Hop{job_.islands.seat_of(peer.pe).island, true} : Hop::to(peer.pe);
    return outboxes_.find(hop.key());
}

// An answer to a batch that is no longer here is the answer to a repeat.
void Sender::hear(Link& link, const MessageHeader& header, std::span<const std::byte> payload, Seconds time) {
    if (header.kind == MessageKind::reply) {
        Outbox* outbox = outbox_of(*link.peer, header.is_relayed);
        if (Batch* batch = outbox ? outbox->find(header.number) : nullptr) {
            if (payload.size() != batch->writer.reply_size())
                fail(job_.describe(link.peer->pe),
                     " answered a batch that was not sent to it. Use one RailSHMEM version on all hosts.");
            batch->writer.deliver(payload.data());
            finish(*outbox, *batch, link, time);
        }
    }
    for (const bool is_relayed : {false, true})
        if (const Receipts& receipts = header.receipts[is_relayed]; receipts.newest != 0)
            take_receipts(link, is_relayed, receipts, time);
}

void Sender::take_receipts(Link& link, bool is_relayed, const Receipts& receipts, Seconds time) {
    Outbox* outbox = outbox_of(*link.peer, is_relayed);
    if (!outbox || receipts.newest >= outbox->next) return;
    for (std::uint64_t number = outbox->floor; number <= receipts.newest; ++number) {
        Batch* batch = outbox->find(number);
        if (!batch) continue;
        const std::uint32_t bit = 1U << (receipts.newest - number);
        if (receipts.applied & bit)
            finish(*outbox, *batch, link, time);
        else if (receipts.refused & bit)
            schedule(*batch, time + 1e-4 * (1U << std::min(batch->refusals++, 9U)));
    }
}

void Sender::finish(Outbox& outbox, Batch& batch, Link& link, Seconds time) {
    outbox.batches[batch.number % credits] = nullptr;
    const std::uint64_t old_floor = outbox.floor;
    while (outbox.floor < outbox.next && !outbox.find(outbox.floor)) ++outbox.floor;
    if (outbox.floor > old_floor && old_floor <= outbox.last_kept) courier_.raise_floor(link, outbox.floor);
    batch.piece.link->delivered(batch.piece, time);
    if (batch.flight) leave_buffer(batch);
    if (batch.resend_at != 0) unsent_.remove(&batch);
    applied_.append(&batch);
}

void Sender::schedule(Batch& batch, Seconds time) {
    if (batch.resend_at == 0) unsent_.append(&batch);
    batch.resend_at = time;
}

void Sender::move(Batch& batch, Link& link, Seconds time) {
    batch.piece.link->withdraw(batch.piece);
    batch.piece = link.sent(batch.piece.load, time, false);
}

void Sender::reroute(Hop hop, Link& link, Seconds time) {
    for (Batch* batch : outboxes_[hop.key()].batches) {
        if (!batch) continue;
        move(*batch, link, time);
        schedule(*batch, time);
    }
}

void Sender::repeat(const Link& link, Seconds sent_before, Seconds time) {
    for (const bool is_relayed : {false, true})
        if (const Outbox* outbox = outbox_of(*link.peer, is_relayed))
            for (Batch* batch : outbox->batches)
                if (batch && batch->piece.link == &link && batch->piece.sent < sent_before && batch->resend_at == 0)
                    schedule(*batch, time);
}

void Sender::resend(Seconds time) {
    unsent_.for_each([&](Batch& batch) {
        if (batch.resend_at > time) return;
        if (Link& path = *batch.piece.link->peer->links.front(); batch.piece.link->is_down()) move(batch, path, time);
        Link& link = *batch.piece.link;
        if (!ports_.admits(link)) return;
        if (batch.flight) {
            // The provider still has the buffer, perhaps for as long as the old gateway is stopped.
            if (buffers_.available() == 0) return;
            MessageBuffer* copy = buffers_.take();
            batch.writer.move_to(copy->payload.data());
            leave_buffer(batch);
            batch.buffer = copy;
        }
        if (!post(batch, link, outboxes_[batch.hop.key()], Urgency::now)) return;
        batch.piece.sent = time;
        batch.piece.is_timed = false;
        batch.resend_at = 0;
        unsent_.remove(&batch);
    });
}

}  // namespace railshmem
