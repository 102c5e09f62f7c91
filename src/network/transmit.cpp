// Sends what streams have queued, and books what comes of it. Nothing here waits: what cannot go now stays queued.
#include "network/network.hpp"
#include "network/striping.hpp"

namespace railshmem {
namespace {

constexpr unsigned index_bits = 12;

Load load_of(const Operation& operation, std::size_t stripe_limit) {
    if (operation.form == Form::batch) {
        const BatchWriter& batch = operation.batch;
        return batch.reply_size() >= batch.size() ? Load{batch.reply_size(), inward} : Load{batch.size(), outward};
    }
    const bool fetches = operation.form == Form::read || (operation.form == Form::atomic && operation.local);
    return {next_stripe(operation.unsent, stripe_limit), fetches ? inward : outward};
}

}  // namespace

void Network::close_batches() {
    for (Stream *stream = backlog_.first(), *next = nullptr; stream; stream = next) {
        next = stream->in_backlog.next;
        // A batch that is held up behind others may as well go on filling.
        if (stream->queue.first() == stream->open) stream->open = nullptr;
        stream->is_due = stream->open;
        advance(*stream);
    }
}

void Network::advance(Stream& stream) {
    while (Operation* operation = stream.queue.first()) {
        if (operation == stream.open) {
            if (!stream.is_due) return;
            stream.open = nullptr;
        }
        if (operation->follows_fence) {
            if (stream.held_signals > 0) return;
            stream.ordering.fence();
            operation->follows_fence = false;
        }
        while (operation->unsent > 0)
            if (!send_piece(stream, *operation)) return;
        stream.held_signals += operation->signal != nullptr;
        dequeue(*operation);
    }
}

void Network::dequeue(Operation& operation) {
    Stream& stream = *operation.stream;
    stream.queue.remove(&operation);
    if (!stream.queue.empty()) return;
    backlog_.remove(&stream);
    stream.is_due = false;
}

bool Network::send_piece(Stream& stream, Operation& operation) {
    Peer& peer = *stream.peer;
    const std::size_t limit = stripe_limit(stripe_size_, peer.paths, max_transfer_);
    const bool is_bounced = operation.form != Form::batch && operation.form != Form::atomic && needs_bounce(operation);
    Piece piece{load_of(operation, is_bounced ? std::min(limit, sizeof MessageBuffer::payload) : limit), 0,
                time_ = now()};

    const Ordering::Verdict verdict = stream.ordering.admit(operation.form, provider_.ordered);
    // A transfer of several stripes does better to wait one round trip, and then have all rails.
    const bool wants_all_rails = peer.paths > 1 && operation.unsent > limit;
    if (verdict == Ordering::Verdict::wait || (verdict == Ordering::Verdict::follow && wants_all_rails)) return false;
    const bool is_chosen = verdict == Ordering::Verdict::anywhere && (!one_actor_ || operation.form != Form::atomic);
    if (is_chosen)
        piece.link = balancer_.choose({peer.links.data(), peer.paths}, piece.load, time_);
    else
        piece.link = verdict == Ordering::Verdict::follow ? stream.ordering.link() : peer.home_link;
    stream.last_tried = piece.link;

    Link& link = peer.links[piece.link];
    const std::size_t index = link.rails.local;
    OpenRail& rail = *rails_[index];
    if (rail.flights.available() == 0 || (is_bounced && transit_buffers_.available() == 0)) return false;
    // A first piece always goes, so that a target which has stopped with the window full holds up no other.
    if (link.in_flight > 0 && (!balancer_.has_room(index, piece.load) || 2 * link.in_flight >= rail.flights.size() ||
                               (is_bounced && 2 * transit_buffers_.available() < transit_buffers_.size())))
        return false;

    Flight& flight = *rail.flights.take();
    flight = {{}, &operation, is_bounced ? transit_buffers_.take() : nullptr, nullptr, piece, peer.pe};
    const long status = operation.form == Form::batch ? post_batch(rail, link, operation, flight)
                                                      : post_native(rail, link, operation, flight);
    if (!check_post(status, index, peer.pe)) {
        release(rail, flight);
        return false;
    }
    if (is_chosen) balancer_.chosen(link, piece.load);
    balancer_.sent(index, piece.load, time_);
    stream.ordering.sent(operation.form, piece.link);
    ++link.in_flight;
    ++stream.channel->counts.issued[piece.load.direction];
    ++rail.traffic.operations;
    return true;
}

// Whether the provider wants the local buffer registered, and it is not. The program may free such a buffer and reuse
// its address at any time, so it is copied through our own rather than registered.
bool Network::needs_bounce(const Operation& operation) const {
    const Rail& rail = rails_.front()->rail;
    return rail.needs_local_registration() && !rail.descriptor_of(operation.local, operation.unsent);
}

Urgency Network::urgency_of(const Stream& stream) const {
    if (stream.operations > 4 || 2 * buffers_.available() < buffers_.size()) return Urgency::now;
    if (stream.channel->carries_notes) return Urgency::lazy;
    return quiet_expected_ ? Urgency::now : Urgency::soon;
}

// Its place in the pool, and enough of its ticket to tell it from others that were there.
std::uint32_t Network::number_of(const Operation& batch) const {
    return static_cast<std::uint32_t>(batch.ticket << index_bits | operations_.index_of(&batch));
}

long Network::post_batch(OpenRail& rail, const Link& link, Operation& operation, Flight& flight) {
    MessageHeader& header = operation.buffer->header;
    header.kind = MessageKind::batch;
    header.batch = number_of(operation);
    header.urgency = flight.piece.load.is_small() ? urgency_of(*operation.stream) : Urgency::now;
    operation.is_timed = header.urgency == Urgency::now || operation.batch.reply_size() > 0;
    const long status =
        send_message(rail, *operation.stream->peer, link, *operation.buffer, operation.batch.size(), flight);
    if (status != 0) return status;
    operation.message = flight.piece;
    operation.unanswered = true;
    operation.unsent = 0;
    operation.pending = 2;
    rail.traffic.bytes[outward] += operation.batch.size();
    rail.traffic.bytes[inward] += operation.batch.reply_size();
    return 0;
}

long Network::post_native(OpenRail& rail, const Link& link, Operation& operation, Flight& flight) {
    const auto [size, direction] = flight.piece.load;
    const RemoteKey& key = link.keys[operation.remote.segment()];
    const RemoteBytes remote{link.address, key.base + operation.remote.offset(), key.key};
    long status = 0;
    if (operation.form == Form::atomic) {
        status = rail.rail.atomic(operation.atomic, operation.local, operation.words, remote, flight.context);
    } else {
        std::byte* data = flight.buffer ? flight.buffer->payload.data() : operation.local;
        if (flight.buffer && direction == outward) std::memcpy(data, operation.local, size);
        if (flight.buffer && direction == inward) flight.copy_to = operation.local;
        const LocalBytes local{data, size, rail.rail.descriptor_of(data, size)};
        status = direction == outward ? rail.rail.write(local, remote, flight.context)
                                      : rail.rail.read(local, remote, flight.context);
        if (status == 0) {
            operation.local += size;
            operation.remote = operation.remote + size;
        }
    }
    if (status != 0) return status;
    operation.is_timed = true;
    operation.unsent -= size;
    ++operation.pending;
    rail.traffic.bytes[direction] += size;
    return 0;
}

void Network::release(OpenRail& rail, Flight& flight) {
    if (flight.buffer) transit_buffers_.give_back(flight.buffer);
    rail.flights.give_back(&flight);
}

void Network::complete(OpenRail& rail, Flight& flight) {
    if (Operation* operation = flight.operation) {
        if (flight.copy_to) std::memcpy(flight.copy_to, flight.buffer->payload.data(), flight.piece.load.size);
        if (operation->form == Form::atomic && operation->local)
            std::memcpy(operation->local, &operation->words.result, operation->atomic.size);
        // A batch has merely left; the target will say when it is applied.
        if (operation->form != Form::batch) delivered(*operation, flight.piece);
        settle(*operation);
    }
    release(rail, flight);
}

void Network::batch_applied(int pe, std::uint32_t number, std::span<const std::byte> reply) {
    const std::size_t index = number % (1U << index_bits) % operations_.size();
    Operation& operation = operations_[index];
    if (!operation.unanswered || number_of(operation) != number || operation.stream->peer->pe != pe ||
        reply.size() != operation.batch.reply_size())
        fail(peers_.describe(pe), " answered a batch that was not sent to it. Use one RailSHMEM version on all hosts.");
    operation.batch.deliver(reply.data());
    operation.unanswered = false;
    delivered(operation, operation.message);
    settle(operation);
}

void Network::delivered(Operation& operation, const Piece& piece) {
    Stream& stream = *operation.stream;
    Link& link = stream.peer->links[piece.link];
    --link.in_flight;
    balancer_.delivered(link.rails.local, piece.load, time_);
    if (operation.is_timed && piece.load.is_small()) balancer_.answered(link.rails.local, time_ - piece.sent, time_);
    stream.ordering.delivered(operation.form);
    stream.stalled = 0;
    ++stream.channel->counts.completed[piece.load.direction];
}

// Takes one pending event off the operation, and ends it after the last.
void Network::settle(Operation& operation) {
    if (--operation.pending > 0 || operation.unsent > 0) return;
    Stream& stream = *operation.stream;
    if (operation.signal) {
        if (stream.queue.empty()) backlog_.append(&stream);
        stream.queue.prepend(operation.signal);
        --stream.held_signals;
    }
    if (operation.buffer) {
        buffers_.give_back(operation.buffer);
        --stream.buffers;
    }
    stream.batches -= operation.form == Form::batch;
    operation.ticket = 0;
    stream.channel->unfinished.remove(&operation);
    operations_.give_back(&operation);
    if (--stream.operations > 0) return;
    stream.channel->streams[static_cast<std::size_t>(stream.peer->pe)] = nullptr;
    active_.remove(&stream);
    streams_.give_back(&stream);
}

}  // namespace railshmem
