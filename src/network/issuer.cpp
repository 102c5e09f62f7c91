#include "network/issuer.hpp"

#include "base/sanitizer.hpp"
#include "memory/executable.hpp"

namespace railshmem {

Issuer::Issuer(const Job& job, const Setup& setup, const Ports& ports, Peers& peers, Streams& streams, Flusher& flusher,
               Volleys& volleys, const Conversation& conversation)
    : job_(job),
      peers_(peers),
      streams_(streams),
      flusher_(flusher),
      volleys_(volleys),
      conversation_(conversation),
      payload_limit_(ports.payload_limit()),
      // Above 8 KiB, copying into and out of a message costs more than an operation of its own.
      largest_record_(std::min<std::size_t>(8 << 10, payload_limit_ - 32)),
      may_repeat_writes_(setup.provider.may_repeat_writes),
      offloads_rma_(setup.provider.offloads_rma) {}

// For a blocking put, a copy is always cheaper than waiting for the target.
bool Issuer::is_copied(std::size_t size, Wait wait) const {
    return size <= largest_record_ || (wait == Wait::yes && BatchWriter::put_cost(size).payload <= payload_limit_);
}

// A word may be a flag, which the target resets once it has seen it. It must not land a second time.
bool Issuer::is_recorded(const Channel& channel, std::size_t size, Wait wait) const {
    return is_copied(size, wait) && (batches(channel) || (size <= 8 && may_repeat_writes_));
}

bool Issuer::is_staged(std::size_t size, Wait wait) const {
    return wait == Wait::yes && size > sizeof Transfer::small_source && is_copied(size, wait);
}

void Issuer::check_reach(int pe, Location location) {
    if (location.segment() == data_segment && !peers_.target(pe).same_executable) fail_for_other_executable(pe);
}

bool Issuer::has_room(Channel& channel, Hop hop, Streams::Need need) {
    if (!peers_.is_at_hand(hop)) return false;
    const bool is_full = Streams::is_full(channel, hop, need);
    if (!is_full && streams_.has_share(hop, need)) return true;
    volleys_.close_all();
    flusher_.flush_all();
    if (is_full) return false;
    streams_.busy_channels().for_each([&](const Channel& other) {
        if (const Stream* stream = other.stream(hop); stream && stream->unfinished.last()->is_open())
            streams_.hurry(*stream->unfinished.last());
    });
    return false;
}

Operation& Issuer::start_batch(Channel& channel, Hop hop, std::uint64_t epoch) {
    if (channel.aggregator.open_count() >= streams_.most_open_batches()) {
        Batch* oldest = channel.aggregator.open_batches().first();
        while (oldest && static_cast<Operation*>(oldest)->state == Operation::State::due) oldest = oldest->hook.next;
        if (oldest) streams_.hurry(static_cast<Operation&>(*oldest));
    }
    Operation& batch = streams_.start(channel, hop, epoch, Form::batch, true, channel.carries_notes ? 0 : now());
    batch.writer.start({batch.buffer->payload.data(), payload_limit_});
    batch.reaches_data = hop.is_gateway || peers_.target(hop).same_executable;
    return batch;
}

Operation* Issuer::with_room(Batch* open, BatchWriter::Cost cost) {
    auto* batch = static_cast<Operation*>(open);
    if (!batch || batch->writer.has_room(cost)) return batch;
    streams_.close(*batch);
    batch->stream->channel->aggregator.note_sent(now());
    has_filled_ = true;
    return nullptr;
}

Issuer::Spot Issuer::make_spot(Channel& channel, int pe, Location location, BatchWriter::Cost cost, bool may_relay,
                               bool is_signal) {
    const std::uint64_t epoch = epoch_of(channel);
    Hop hop = Hop::to(pe);
    Spot spot{with_room(channel.aggregator.direct(pe), cost)};
    if (!spot.batch && may_relay && streams_.relays(channel, pe, epoch)) {
        const Islands::Seat seat = job_.islands.seat_of(pe);
        hop = {seat.island, true};
        spot = {with_room(channel.aggregator.relayed(seat.island), cost), seat.index};
    }
    bool is_awaited = is_signal;
    bool is_alone = false;
    if (!spot.batch) {
        if (!has_room(channel, hop, {1, 1})) return {};
        spot.batch = &start_batch(channel, hop, epoch);
        is_awaited |= spot.batch->follows_fence && !conversation_.is_on();
        // In a conversation a flag is about to follow, and will take the batch along.
        is_alone = spot.batch->stream->batches == 1 && !conversation_.is_on();
    } else if (std::exchange(spot.batch->epoch, epoch) != epoch) {
        is_awaited = spot.batch->holds_fence = true;
    }
    Operation& batch = *spot.batch;
    if (!batch.reaches_data) check_reach(pe, location);
    batch.seats |= std::uint64_t{1} << spot.seat;
    if (batch.state == Operation::State::filling && !is_in_session(channel) &&
        (channel.carries_notes || is_alone || (is_awaited && channel.aggregator.may_hurry(batch))))
        streams_.hurry(batch);
    return spot;
}

Operation& Issuer::start_transfer(Channel& channel, int pe, Form form, const void* local, Location remote,
                                  std::size_t size, bool is_staged) {
    check_reach(pe, remote);
    Operation& transfer = streams_.start(channel, Hop::to(pe), epoch_of(channel), form, is_staged, 0);
    transfer.local = static_cast<std::byte*>(const_cast<void*>(local));
    transfer.remote = remote;
    transfer.unsent = size;
    ++transfer.calls[transfer.direction()];
    return transfer;
}

Operation& Issuer::start_atomic(Channel& channel, int pe, Location target, const Atomic& atomic, void* result) {
    Operation& transfer = start_transfer(channel, pe, Form::atomic, result, target, atomic.size);
    transfer.atomic = atomic;
    return transfer;
}

// A transfer that continues one which still waits in the queue becomes part of it. Larger pieces cost less.
Operation* Issuer::extend(Channel& channel, int pe, Form form, const void* local, Location remote, std::size_t size) {
    const Stream* stream = channel.stream(Hop::to(pe));
    Operation* last = stream ? stream->queue.last() : nullptr;
    if (!last || last != channel.unfinished.last() || last->has_detour || last->form != form ||
        last->local + last->unsent != local || (last->remote + last->unsent).bits != remote.bits ||
        stream->epoch != epoch_of(channel))
        return nullptr;
    last->unsent += size;
    ++last->calls[last->direction()];
    return last;
}

void Issuer::leave_unattended(Operation& transfer, Wait wait) const {
    if (offloads_rma_ && wait == Wait::no) transfer.unattended = std::max(transfer.unattended, transfer.unsent);
}

// If even the first shot of a volley cannot leave, the call is better off in a queue.
template <class Fire>
Volley::Shot Issuer::shoot(Channel& channel, int pe, Volley::Kind kind, Location place, std::size_t size,
                           Ticket& ticket, const Fire& fire) {
    if (size > Volley::largest) return Shot::unfit;
    Volley* volley = Volleys::find(channel, pe, kind, place, size);
    Shot shot = volley ? fire(*volley) : Shot::unfit;
    if (shot == Shot::unfit && !conversation_.is_on()) {
        const ForeignLeaks leaks;  // the first shot may make a connection
        volley = volleys_.open(channel, pe, kind, place, size);
        if (!volley) return Shot::unfit;
        if (volley->reaches(place) && volley->takes(size) && fire(*volley) == Shot::fired)
            shot = Shot::fired;
        else
            volleys_.close(*volley);
    }
    if (shot == Shot::fired) ticket = ticket_of(*volley);
    return shot;
}

Ticket Issuer::start_put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait) {
    const bool is_tiny = size <= sizeof Transfer::small_source;
    Operation* transfer = wait == Wait::no && !is_tiny ? extend(channel, pe, Form::write, source, to, size) : nullptr;
    if (!transfer) transfer = &start_transfer(channel, pe, Form::write, source, to, size, is_staged(size, wait));
    leave_unattended(*transfer, wait);
    if (!is_tiny && !transfer->buffer) return {transfer, transfer->ticket};
    transfer->local = is_tiny ? transfer->small_source.data() : transfer->buffer->payload.data();
    std::memcpy(transfer->local, source, size);
    return {};
}

Volley::Shot Issuer::shoot_put(Channel& channel, int pe, Location to, const void* source, std::size_t size) {
    if (size <= Volley::word && may_repeat_writes_) return Shot::unfit;
    Ticket unneeded;
    return shoot(channel, pe, volleys_.kind_of_put(size), to, size, unneeded,
                 [&](Volley& volley) { return volley.put(to, source, size); });
}

Issuer::Result Issuer::put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait) {
    if (!is_recorded(channel, size, wait)) {
        const Shot shot = shoot_put(channel, pe, to, source, size);
        if (shot == Shot::fired) return Ticket{};
        if (shot == Shot::starved || !has_room(channel, Hop::to(pe), {1, is_staged(size, wait)})) return {};
        return start_put(channel, pe, to, source, size, wait);
    }
    const Spot spot = make_spot(channel, pe, to, BatchWriter::put_cost(size), size <= largest_record_, false);
    if (!spot.batch) return {};
    spot.put(to, source, size);
    return Ticket{};
}

Issuer::Result Issuer::get(Channel& channel, int pe, void* destination, Location from, std::size_t size, Wait wait) {
    if (size <= largest_record_ && batches(channel)) {
        const Spot spot = make_spot(channel, pe, from, BatchWriter::get_cost(size), wait == Wait::no, false);
        return spot.batch ? Result(spot.get(destination, from, size)) : std::nullopt;
    }
    Ticket ticket;
    const Shot shot = shoot(channel, pe, Volley::gets, from, size, ticket,
                            [&](Volley& volley) { return volley.get(destination, from, size); });
    if (shot != Shot::unfit) return shot == Shot::fired ? Result(ticket) : std::nullopt;
    Operation* transfer = extend(channel, pe, Form::read, destination, from, size);
    if (!transfer && !has_room(channel, Hop::to(pe), {})) return {};
    if (!transfer) transfer = &start_transfer(channel, pe, Form::read, destination, from, size);
    leave_unattended(*transfer, wait);
    return Ticket{transfer, transfer->ticket};
}

Issuer::Result Issuer::atomic(Channel& channel, int pe, Location target, const Atomic& atomic, void* result,
                              bool is_signal) {
    // An extra heap is mapped by no gateway, and its owner uses the CPU's atomics on it.
    if (!job_.card.native_atomics || target.is_extra()) {
        const Spot spot =
            make_spot(channel, pe, target, BatchWriter::atomic_cost(result), !result && !target.is_extra(), is_signal);
        return spot.batch ? Result(spot.atomic(target, atomic, result)) : std::nullopt;
    }
    Ticket ticket;
    const Shot shot = shoot(channel, pe, result ? Volley::fetches : Volley::updates, target, atomic.size, ticket,
                            [&](Volley& volley) { return volley.atomic(target, atomic, result); });
    if (shot != Shot::unfit) return shot == Shot::fired ? Result(ticket) : std::nullopt;
    if (!has_room(channel, Hop::to(pe), {})) return {};
    Operation& transfer = start_atomic(channel, pe, target, atomic, result);
    return Ticket{&transfer, transfer.ticket};
}

Issuer::Result Issuer::put_signal(Channel& channel, int pe, Location to, const void* source, std::size_t size,
                                  Location signal, const Atomic& update, Wait wait) {
    const bool has_native_signal = job_.card.native_atomics;
    const std::size_t both = BatchWriter::put_cost(size).payload + BatchWriter::atomic_cost(false).payload;
    if (channel.carries_notes ||
        (batches(channel) && !has_native_signal && is_copied(size, wait) && both <= payload_limit_)) {
        // One message holds both, so no fence is needed.
        const Spot spot = make_spot(channel, pe, to.segment() == data_segment ? to : signal, {both, 0},
                                    !channel.carries_notes && size <= largest_record_, true);
        if (!spot.batch) return {};
        if (size > 0) spot.put(to, source, size);
        spot.atomic(signal, update, nullptr);
        return Ticket{};
    }

    const Hop hop = Hop::to(pe);
    const bool is_in_batch = is_recorded(channel, size, wait);
    if (!has_room(channel, hop, {2, unsigned{is_in_batch || is_staged(size, wait)} + !has_native_signal})) return {};
    check_reach(pe, to);
    check_reach(pe, signal);
    Ticket ticket;
    if (is_in_batch)
        Spot{&start_batch(channel, hop, epoch_of(channel))}.put(to, source, size);
    else
        ticket = start_put(channel, pe, to, source, size, wait);
    Operation& data = *channel.unfinished.last();
    Operation& flag =
        has_native_signal
            ? start_atomic(channel, pe, signal, update, nullptr)
            : *Spot{&start_batch(channel, hop, epoch_of(channel))}.atomic(signal, update, nullptr).operation;
    streams_.follow(data, flag);
    return ticket;
}

Issuer::Result Issuer::carry(Channel& channel, int pe, const Parcel& parcel) {
    const bool is_put = parcel.direction == outward;
    const std::size_t size = parcel.size;
    const bool suits_batch =
        !parcel.is_local_on_device && !parcel.is_remote_on_device &&
        (is_put ? is_recorded(channel, size, Wait::no) : size <= largest_record_ && batches(channel));
    Ticket ticket;
    Operation* operation = nullptr;
    if (parcel.needs_target || suits_batch) {
        const auto cost = is_put ? BatchWriter::put_cost(size) : BatchWriter::get_cost(size);
        const Spot spot = make_spot(channel, pe, parcel.remote, cost, false, false);
        if (!spot.batch) return {};
        is_put ? spot.put(parcel.remote, parcel.local, size)
               : void(ticket = spot.get(parcel.local, parcel.remote, size));
        operation = spot.batch;
    } else {
        const bool may_copy = is_put && !parcel.is_local_on_device;
        if (!has_room(channel, Hop::to(pe), {1, may_copy && is_staged(size, Wait::yes)})) return {};
        if (may_copy)
            ticket = start_put(channel, pe, parcel.remote, parcel.local, size, Wait::yes);
        else
            start_transfer(channel, pe, is_put ? Form::write : Form::read, parcel.local, parcel.remote, size);
        operation = channel.unfinished.last();
        if (!may_copy) ticket = {operation, operation->ticket};
        operation->writes_device = is_put && parcel.is_remote_on_device;
        leave_unattended(*operation, Wait::no);
    }
    operation->calls[parcel.direction] -= parcel.continues;
    // A batch needs no keys, so on the host's memory it goes the usual way.
    if (operation->form != Form::batch || parcel.is_remote_on_device || parcel.near != any_rail) {
        operation->has_detour = true;
        operation->detour = {parcel.near, parcel.remote};
    }
    return ticket;
}

}  // namespace railshmem
