#include "network/stream/streams.hpp"

namespace railshmem {

using State = Operation::State;
using Place = Stream::Place;

bool Streams::is_full(const Channel& channel, Hop hop, Need need) {
    const Stream* stream = channel.stream(hop);
    return stream && (stream->operations + need.operations > operations_per_stream ||
                      stream->buffers + need.buffers > buffers_per_stream);
}

bool Streams::has_share(Hop hop, Need need) {
    const Share& share = shares_[hop.key()];
    return operations_.has_share(share.operations, need.operations) &&
           (need.buffers == 0 || buffers_.has_share(share.buffers, need.buffers));
}

// A relayed batch never waits for a direct stream, whose PE may be stopped. So records go direct as long as a fence
// stands between them and unfinished direct work.
bool Streams::relays(const Channel& channel, int pe, std::uint64_t epoch) const {
    const std::uint32_t number = islands_.seat_of(pe).island;
    if (number == 0) return false;
    const Channel::Island& island = channel.islands[number];
    if (const Stream* direct = channel.stream(Hop::to(pe)))
        return island.relay && direct->unfinished.first()->first_epoch == epoch;
    // A sender that is busy again does not open two more connections to each island first.
    return island.relay || island.direct_streams >= 2 || (island.was_relayed && channel.streams >= 3);
}

Stream& Streams::open_stream(Channel& channel, Hop hop, std::uint64_t epoch) {
    Stream& stream = *streams_.take() = {};
    stream.channel = &channel;
    stream.hop = hop;
    stream.share = &shares_[hop.key()];
    stream.epoch = epoch;
    ++channel.streams;
    if (hop.is_gateway) {
        channel.islands[hop.number].was_relayed = true;
    } else {
        Channel::Island& island = channel.islands[seat_of(hop).island];
        ++island.direct_streams;
        if (island.relay) stream.epoch = island.relay->unfinished.first()->first_epoch;
    }
    if (channel.unfinished.empty()) busy_.append(&channel);
    active_.append(&stream);
    return *(channel.stream(hop) = &stream);
}

[[gnu::always_inline]] inline Operation& Streams::enter(Stream& stream, std::uint64_t epoch, Form form) {
    Operation& operation = *operations_.take();
    operation.form = form;
    operation.first_epoch = operation.epoch = epoch;
    operation.calls = {};
    operation.buffer = nullptr;
    operation.pieces = operation.acknowledged = 0;
    operation.volley = nullptr;
    operation.has_detour = operation.writes_device = false;
    operation.ticket = ++last_ticket_;
    operation.stream = &stream;
    operation.signal = nullptr;
    operation.routine = current_routine;
    ++stream.operations;
    ++stream.share->operations;
    stream.unfinished.append(&operation);
    stream.channel->unfinished.append(&operation);
    return operation;
}

Operation& Streams::start(Channel& channel, Hop hop, std::uint64_t epoch, Form form, bool needs_buffer, Seconds time) {
    Stream& stream = channel.stream(hop) ? *channel.stream(hop) : open_stream(channel, hop, epoch);
    if (Operation* last = stream.queue.last(); last && last->is_open()) close(*last);
    Operation& operation = enter(stream, epoch, form);
    operation.state = form == Form::batch ? State::filling : State::queued;
    operation.follows_fence = std::exchange(stream.fence_pending, false) || stream.epoch != epoch;
    operation.holds_fence = operation.fetches_atomically = false;
    stream.epoch = epoch;
    operation.hop = hop;
    operation.seats = 0;
    operation.unattended = 0;
    if (needs_buffer) operation.buffer = buffers_.take();

    stream.buffers += needs_buffer;
    stream.share->buffers += needs_buffer;
    stream.batches += form == Form::batch;
    if (form == Form::batch)
        channel.aggregator.open(operation, time);
    else if (stream.queue.empty())
        wake(stream);
    stream.queue.append(&operation);
    return operation;
}

bool Streams::is_clear(const Channel& channel, Hop hop, std::uint64_t epoch) {
    const Stream* stream = channel.stream(hop);
    if (!stream) return !channel.islands[seat_of(hop).island].relay && has_share(hop, {});
    return stream->queue.empty() && stream->epoch == epoch && !stream->fence_pending &&
           stream->operations < operations_per_stream && operations_.has_share(stream->share->operations);
}

Operation& Streams::start_sent(Channel& channel, Hop hop, std::uint64_t epoch, Form form, Link& link) {
    Stream& stream = channel.stream(hop) ? *channel.stream(hop) : open_stream(channel, hop, epoch);
    Operation& operation = enter(stream, epoch, form);
    operation.state = State::sent;
    operation.pieces = 1;
    stream.last_tried = &link;
    stream.ordering.sent(form, &link);
    return operation;
}

// Records are applied in order, so a fence inside a batch only concerns the operations around the batch.
void Streams::close(Operation& batch) {
    Stream& stream = *batch.stream;
    if (batch.state == State::filling) hurry(batch);
    stream.channel->aggregator.close(batch);
    batch.state = State::queued;
    stream.epoch = batch.epoch;
    stream.fence_pending = batch.holds_fence;
}

void Streams::hurry(Operation& batch) {
    if (std::exchange(batch.state, State::due) == State::filling && batch.stream->queue.first() == &batch)
        wake(*batch.stream);
}

// A lone signal is quickest behind a fence, where it may follow its data at once. Among other work, fences would let
// one transfer go at a time, so the signal steps out of the queue until its data is delivered.
void Streams::follow(Operation& data, Operation& signal) {
    Stream& stream = *signal.stream;
    if (signal.is_open()) close(signal);
    if (stream.operations <= 2 || signal.follows_fence) {
        signal.follows_fence = true;
        return;
    }
    data.signal = &signal;
    stream.queue.remove(&signal);
    signal.state = State::held;
}

Line* Streams::line_of(const Stream& stream) {
    switch (stream.place) {
        case Place::ready: return &ready_;
        case Place::blocked: return &stream.blocker->blocked;
        case Place::refused: return &refused_;
        default: return nullptr;
    }
}

void Streams::move(Stream& stream, Place place, Share* blocker) {
    if (place == Place::ready && stream.place == place) return;
    if (Line* line = line_of(stream)) line->remove(&stream);
    stream.place = place;
    stream.blocker = blocker;
    if (Line* line = line_of(stream)) line->append(&stream);
}

Stream* Streams::take_ready() {
    Stream* stream = ready_.first();
    if (stream) move(*stream, Place::none);
    return stream;
}

void Streams::set_aside(Stream& stream, Start why) {
    why == Start::blocked ? move(stream, Place::blocked, stream.share) : move(stream, Place::refused);
}

void Streams::retry(std::size_t most) {
    for (; most > 0 && !refused_.empty(); --most) wake(*refused_.first());
}

Operation* Streams::relayed(const Channel& channel, Islands::Seat seat, std::uint64_t from, std::uint64_t to) const {
    const Stream* relay = channel.islands[seat.island].relay;
    for (Operation* batch = relay ? relay->unfinished.first() : nullptr; batch && batch->ticket <= to;
         batch = batch->in_stream.next)
        if (batch->ticket >= from && (batch->seats >> seat.index & 1)) return batch;
    return nullptr;
}

Operation* Streams::next(Stream& stream) {
    Operation* operation = stream.queue.first();
    if (!operation || operation->state == State::filling) return nullptr;
    if (!operation->follows_fence && !operation->holds_fence) return operation;
    if (stream.held_signals > 0) return nullptr;
    if (!stream.hop.is_gateway) {
        if (Operation* earlier = relayed(*stream.channel, seat_of(stream.hop), 0, operation->ticket)) {
            if (earlier->is_open()) hurry(*earlier);
            move(stream, Place::blocked, earlier->stream->share);
            return nullptr;
        }
    }
    stream.ordering.fence();
    operation->follows_fence = false;
    return operation;
}

void Streams::sent_in_full(Operation& operation) {
    if (operation.is_open()) close(operation);
    operation.state = State::sent;
    operation.stream->held_signals += operation.signal != nullptr;
    operation.stream->queue.remove(&operation);
}

void Streams::unblock(Stream& stream) {
    stream.stalled = 0;
    while (Stream* blocked = stream.share->blocked.first()) wake(*blocked);
}

void Streams::acknowledged(Operation& operation) {
    Stream& stream = *operation.stream;
    ++operation.pieces;
    ++operation.acknowledged;
    stream.ordering.acknowledged();
    unblock(stream);
    if (!stream.queue.empty()) wake(stream);
}

void Streams::confirmed(Operation& operation) {
    --operation.pieces;
    --operation.acknowledged;
    operation.stream->ordering.confirmed();
    delivered(operation);
}

void Streams::delivered(Operation& operation) {
    Stream& stream = *operation.stream;
    stream.ordering.delivered(operation.form);
    unblock(stream);
    if (operation.signal && operation.state == State::sent && operation.pieces == 0) {
        operation.signal->state = State::queued;
        stream.queue.prepend(operation.signal);
        --stream.held_signals;
    }
    if (Operation* waiting = stream.queue.first()) {
        if (waiting->state == State::filling && stream.batches == 1U + (operation.form == Form::batch) &&
            Aggregator::is_sparse(*waiting) && !stream.channel->in_batch_session.load(std::memory_order_relaxed))
            waiting->state = State::due;
        if (waiting->state != State::filling) wake(stream);
    }
    if (operation.state == State::sent && operation.pieces == 0) finish(operation);
}

void Streams::finish(Operation& operation) {
    Stream& stream = *operation.stream;
    Channel& channel = *stream.channel;
    if (operation.buffer) buffers_.give_back(operation.buffer);
    const bool had_buffer = operation.buffer || operation.form == Form::batch;
    stream.buffers -= had_buffer;
    stream.share->buffers -= had_buffer;
    stream.batches -= operation.form == Form::batch;
    --stream.share->operations;
    for (const Direction direction : {outward, inward}) channel.completed[direction] += operation.calls[direction];
    operation.state = State::finished;
    operation.ticket = 0;
    stream.unfinished.remove(&operation);
    channel.unfinished.remove(&operation);
    operations_.give_back(&operation);
    if (--stream.operations > 0) return;

    move(stream, Place::none);
    channel.stream(stream.hop) = nullptr;
    --channel.streams;
    if (!stream.hop.is_gateway) --channel.islands[seat_of(stream.hop).island].direct_streams;
    if (channel.unfinished.empty()) busy_.remove(&channel);
    active_.remove(&stream);
    streams_.give_back(&stream);
}

const Operation* Streams::oldest(const Channel& channel, int pe, std::uint64_t from, std::uint64_t to) const {
    const Stream* direct = pe < 0 ? nullptr : channel.stream(Hop::to(pe));
    const Operation* operation = pe < 0 ? channel.unfinished.first() : direct ? direct->unfinished.first() : nullptr;
    while (operation && operation->ticket < from)
        operation = (pe < 0 ? operation->in_channel : operation->in_stream).next;
    if (operation && operation->ticket <= to) return operation;
    return pe < 0 ? nullptr : relayed(channel, islands_.seat_of(pe), from, to);
}

}  // namespace railshmem
