#include "network/batch/receiver.hpp"

namespace railshmem {
namespace {

using Entry = DuplicateFilter::Entry;

void refuse(Link& link, const MessageHeader& batch, Rails& rails) {
    MessageHeader refusal = Rails::header_of(MessageKind::refusal, batch.number, batch.is_relayed);
    rails.answer(link, refusal, 0);
}

// It lies in a buffer, or else on the stack.
class Reply {
public:
    explicit Reply(Buffer* buffer) : buffer_(buffer) {}

    std::byte* data() { return buffer_ ? buffer_->message.payload.data() : own_.payload.data(); }
    void send(Link& link, const MessageHeader& batch, std::size_t size, Rails& rails) {
        MessageHeader& header = buffer_ ? buffer_->message.header : own_.header;
        header = Rails::header_of(MessageKind::reply, batch.number, batch.is_relayed);
        rails.answer(link, header, size, buffer_);
        if (buffer_) buffer_->release();
    }

private:
    Buffer* buffer_;
    ShortMessage own_;
};

bool is_kept(const RecordApplier::Checked& batch) {
    return batch.fetches_atomically && batch.reply_size > sizeof(std::uint64_t);
}

}  // namespace

BatchReceiver::BatchReceiver(const Job& job, const NodeMemory& memory, std::size_t replies, Rails& rails)
    : job_(job), memory_(memory), applier_(memory), replies_(replies) {
    rails.register_local(replies_.bytes());
}

// Kept replies are freed only when the oldest batch is answered, so the last of the pool is for such batches alone.
Buffer* BatchReceiver::take_reply(Source& source, const MessageHeader& header) {
    return replies_.has_share(header.behind == 0 ? 0 : source.replies + 1) ? Buffer::take(replies_, source.replies)
                                                                           : nullptr;
}

[[gnu::flatten]] void BatchReceiver::receive(Link& link, const MessageHeader& header,
                                             std::span<const std::byte> records, Rails& rails) {
    ++received_;
    Source* source = link.peer->source;
    ShortMessage reply;
    const std::size_t size = source && !header.is_relayed && header.after == 0 && source->kept.empty() &&
                                     source->filter.entry(header.number) == Entry::fresh
                                 ? applier_.fetch_one(records, reply.payload.data(), reply.payload.size())
                                 : 0;
    if (size == 0) return receive_any(link, header, records, rails);
    source->filter.enter(header.number);
    std::memcpy(&source->fetched[header.number % tuning::credits], reply.payload.data(), sizeof(std::uint64_t));
    reply.header = Rails::header_of(MessageKind::reply, header.number);
    rails.answer(link, reply.header, size);
}

[[gnu::noinline]] void BatchReceiver::receive_any(Link& link, const MessageHeader& header,
                                                  std::span<const std::byte> records, Rails& rails) {
    Peer& peer = *link.peer;
    Checked batch;
    if (!applier_.check(records, header.is_relayed, batch) || batch.reply_size > rails.payload_limit()) [[unlikely]]
        fail(job_.describe(peer.pe),
             " sent a batch that reaches outside symmetric memory or is malformed; none of it was applied. ",
             "Use one RailSHMEM version on all hosts.");
    if (!peer.source) [[unlikely]]
        peer.source = &sources_.emplace_back(Source{&peer});
    Source& source = *peer.source;
    if (!source.kept.empty() && !header.is_relayed) [[unlikely]]
        std::erase_if(source.kept, [&](Buffer* reply) {
            const bool has_arrived = reply->message.header.number + header.behind < header.number;
            if (has_arrived) reply->release();
            return has_arrived;
        });

    DuplicateFilter& filter = header.is_relayed
                                  ? memory_.relayed_filter(peer.worker * static_cast<std::size_t>(job_.pes) +
                                                           static_cast<std::size_t>(peer.pe))
                                  : source.filter;
    if (filter.entry(header.number) == Entry::applied) [[unlikely]]
        return repeat(link, source, header, batch, rails);
    if (header.after != 0 && filter.entry(header.number - static_cast<std::uint64_t>(header.after)) != Entry::applied)
        return refuse(link, header, rails);
    const bool needs_buffer = batch.reply_size > sizeof ShortMessage::payload || is_kept(batch);
    Buffer* const buffer = needs_buffer ? take_reply(source, header) : nullptr;
    if (needs_buffer && !buffer) return refuse(link, header, rails);
    if (header.is_relayed && !filter.claim(header.number)) {
        if (buffer) buffer->release();
        return refuse(link, header, rails);
    }

    Reply reply(buffer);
    applier_.apply(batch, reply.data());
    filter.enter(header.number);
    if (batch.reply_size == 0) return owe(link, source, header);
    if (buffer && is_kept(batch))
        ++source.kept.emplace_back(buffer)->users;
    else if (batch.fetches_atomically)
        std::memcpy(&source.fetched[header.number % tuning::credits], reply.data(), sizeof(std::uint64_t));
    reply.send(link, header, batch.reply_size, rails);
}

// If the sender has had its answer meanwhile, it ignores this one.
void BatchReceiver::repeat(Link& link, Source& source, const MessageHeader& header, const Checked& batch,
                           Rails& rails) {
    if (batch.reply_size == 0) return owe(link, source, header);
    const void* fetched = &source.fetched[header.number % tuning::credits];
    if (is_kept(batch)) {
        const auto kept = std::find_if(source.kept.begin(), source.kept.end(), [&](const Buffer* reply) {
            return reply->message.header.number == header.number;
        });
        if (kept == source.kept.end()) return;
        // While the provider has it, its header must not change.
        if ((*kept)->users == 1) return rails.answer(link, (*kept)->message.header, batch.reply_size, *kept);
        fetched = (*kept)->message.payload.data();
    }
    const bool needs_buffer = batch.reply_size > sizeof ShortMessage::payload;
    Buffer* const buffer = needs_buffer ? take_reply(source, header) : nullptr;
    if (needs_buffer && !buffer) return refuse(link, header, rails);
    Reply reply(buffer);
    if (batch.fetches_atomically)
        std::memcpy(reply.data(), fetched, batch.reply_size);
    else
        applier_.read_again(batch, reply.data());
    reply.send(link, header, batch.reply_size, rails);
}

void BatchReceiver::owe(Link& link, Source& source, const MessageHeader& header) {
    Peer& peer = *source.peer;
    if (applier_.is_copying()) [[unlikely]]
        copying_.push_back({&link, header.is_relayed, header.number});
    else
        peer.acknowledgements.add(header.is_relayed, header.number);
    peer.owed = peer.owed_on ? std::max<Urgency>(peer.owed, header.urgency) : header.urgency;
    peer.owed_on = &link;
    most_urgent_ = std::max(most_urgent_, peer.owed);
    if (!std::exchange(source.is_listed, true)) owed_.push_back(&source);
}

void BatchReceiver::send_acknowledgements(Urgency at_least, Rails& rails) {
    applier_.finish_copies();
    for (const auto [link, is_relayed, number] : copying_) {
        link->peer->acknowledgements.add(is_relayed, number);
        link->peer->owed_on = link;
    }
    copying_.clear();
    most_urgent_ = Urgency::lazy;
    std::erase_if(owed_, [&](Source* source) {
        Peer& peer = *source->peer;
        if (Link* link = peer.owed_on; link && peer.owed >= at_least) {
            MessageHeader header = Rails::header_of(MessageKind::acknowledgement);
            if (link->is_open()) rails.send(*link, header, 0);
            // Its sender finds the link broken too, and asks again.
            if (link->state == Link::State::closed) peer.owed_on = nullptr;
        }
        if (peer.owed_on) most_urgent_ = std::max(most_urgent_, peer.owed);
        return !(source->is_listed = peer.owed_on != nullptr);
    });
}

}  // namespace railshmem
