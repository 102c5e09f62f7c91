// Takes in messages and answers them. A batch is always applied as it arrives, and its buffer posted again, whether
// or not the answer can leave: two PEs that each held the other's requests could never finish.
#include <algorithm>

#include "network/network.hpp"

namespace railshmem {

void Network::post_inboxes(OpenRail& rail) {
    while (rail.inboxes.available() > 0) {
        Inbox* inbox = rail.inboxes.take();
        const std::size_t size = sizeof(MessageHeader) + payload_limit_;
        const long status =
            rail.rail.receive({&inbox->message, size, rail.rail.descriptor_of(&inbox->message, size)}, inbox->context);
        if (status == 0) continue;
        if (status != Rail::busy) fail("cannot post a receive buffer: ", Rail::error_text(status));
        rail.inboxes.give_back(inbox);
        return;
    }
}

void Network::receive(std::uint8_t rail, const MessageBuffer& message, std::size_t size) {
    const MessageHeader& header = message.header;
    if (size < sizeof header || header.token != card_.token || header.source >= static_cast<unsigned>(place_.pes) ||
        header.receipt_count > header.receipts.size()) {
        if (!std::exchange(warned_of_stranger_, true))
            warn("ignoring messages from outside this job, which arrive on NIC ", card_.rails[rail].nic);
        return;
    }
    const auto pe = static_cast<int>(header.source);
    const RailPair rails{rail, header.source_rail};
    const std::span payload(message.payload.data(), size - sizeof header);
    switch (header.kind) {
        case MessageKind::batch: apply(header, rails, payload); break;
        case MessageKind::reply: batch_applied(pe, header.batch, payload); break;
        case MessageKind::probe:
            if (probing_) answers_.push_back({pe, rails, MessageKind::echo});
            break;
        case MessageKind::echo: good_rails_ |= RailSet{1} << rail; break;
        case MessageKind::receipts: break;
    }
    for (const std::uint32_t number : std::span(header.receipts.data(), header.receipt_count))
        batch_applied(pe, number, {});
}

void Network::apply(const MessageHeader& header, RailPair rails, std::span<const std::byte> payload) {
    const auto pe = static_cast<int>(header.source);
    const std::optional<std::size_t> reply_size = check_batch(payload, segments_);
    if (!reply_size || *reply_size > payload_limit_)
        fail(peers_.describe(pe),
             " sent a batch that reaches outside symmetric memory or is malformed; none of it was applied. ",
             "Use one RailSHMEM version on all hosts.");
    ++applied_batches_;
    if (*reply_size == 0) {
        apply_batch(payload, segments_, nullptr);
        receipts_.push_back({pe, rails, header.urgency, header.batch});
        most_urgent_receipt_ = std::max(most_urgent_receipt_, header.urgency);
        return;
    }
    Answer reply{pe, rails, MessageKind::reply, header.batch, *reply_size};
    if (transit_buffers_.available() > 0)
        reply.buffer = transit_buffers_.take();
    else
        reply.overflow.resize(reply.size);  // bounded, since each sender's batches are
    apply_batch(payload, segments_, reply.buffer ? reply.buffer->payload.data() : reply.overflow.data());
    if (!try_answer(reply)) answers_.push_back(std::move(reply));
}

// Completes the header, with the receipts that the peer is owed, and posts the message.
long Network::send_message(OpenRail& rail, const Peer& peer, const Link& link, MessageBuffer& message, std::size_t size,
                           Flight& flight) {
    MessageHeader& header = message.header;
    header.token = peer.token;
    header.source = static_cast<std::uint32_t>(place_.pe);
    header.source_rail = link.rails.local;
    header.receipt_count = 0;
    for (const Receipt& receipt : receipts_)
        if (receipt.pe == peer.pe && header.receipt_count < header.receipts.size())
            header.receipts[header.receipt_count++] = receipt.batch;
    size += sizeof header;
    const long status =
        rail.rail.send({&message, size, rail.rail.descriptor_of(&message, size)}, link.address, flight.context);
    if (status == 0 && header.receipt_count > 0)
        std::erase_if(receipts_, [&, left = int{header.receipt_count}](const Receipt& receipt) mutable {
            return receipt.pe == peer.pe && left-- > 0;
        });
    return status;
}

bool Network::try_answer(Answer& answer) {
    OpenRail& rail = *rails_[answer.rails.local];
    if (rail.flights.available() == 0 || (!answer.buffer && transit_buffers_.available() == 0)) return false;
    MessageBuffer& message = answer.buffer ? *answer.buffer : *transit_buffers_.take();
    std::copy(answer.overflow.begin(), answer.overflow.end(), message.payload.begin());
    message.header.kind = answer.kind;
    message.header.batch = answer.batch;
    message.header.urgency = Urgency::lazy;
    Flight& flight = *rail.flights.take();
    flight = {{}, nullptr, &message, nullptr, {}, answer.pe};
    const auto [peer, link] = peers_.link(answer.pe, answer.rails);
    if (check_post(send_message(rail, peer, link, message, answer.size, flight), answer.rails.local, answer.pe))
        return true;
    if (answer.buffer) flight.buffer = nullptr;
    release(rail, flight);
    return false;
}

void Network::send_answers(Urgency at_least) {
    if (!answers_.empty()) std::erase_if(answers_, [&](Answer& answer) { return try_answer(answer); });
    if (receipts_.empty() || most_urgent_receipt_ < at_least) return;
    most_urgent_receipt_ = Urgency::lazy;
    for (std::size_t i = 0; i < receipts_.size();) {
        const Receipt receipt = receipts_[i];
        Answer carrier{receipt.pe, receipt.rails, MessageKind::receipts};
        if (receipt.urgency >= at_least && try_answer(carrier)) {
            i = 0;  // It took the peer's oldest receipts, which may lie before this one.
            continue;
        }
        most_urgent_receipt_ = std::max(most_urgent_receipt_, receipt.urgency);
        ++i;
    }
}

}  // namespace railshmem
