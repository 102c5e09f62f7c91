#include "network/stream/volleys.hpp"

namespace railshmem {
namespace {

Operation& operation_of(const Volley& volley) { return static_cast<Operation&>(*volley.transfer); }

}  // namespace

// A shot may be a flag, so it follows only what can never be sent again.
Link* Volleys::choose_link(const Stream* stream, Peer& peer, Form form, Load load) {
    using Verdict = Ordering::Verdict;
    const Verdict verdict = stream ? stream->ordering.admit(form, false) : Verdict::anywhere;
    if (verdict != Verdict::anywhere) return verdict == Verdict::follow ? stream->ordering.link() : nullptr;
    if (form == Form::atomic && peer.home) return peer.home;
    if (peer.path_count == 1) return peer.links.front();
    const Seconds time = now();
    Link& link = balancer_.choose(peer, load, time);
    if (balancer_.wants_timing(link, time)) return nullptr;
    balancer_.chosen(link, {0, load.direction}, time);
    return &link;
}

Volley* Volleys::open(Channel& channel, int pe, Volley::Kind kind, Location place, std::size_t size) {
    const Hop hop = Hop::to(pe);
    if (const Stream* stream = channel.stream(hop); stream && stream->volleys[kind]) close(*stream->volleys[kind]);
    const Stream* stream = channel.stream(hop);
    const std::uint64_t epoch = channel.epoch.load(std::memory_order_relaxed);
    // Nothing of a counted write is kept, so it cannot be sent again.
    const bool is_counted = kind == Volley::puts && provider_.proof == Proof::counter;
    Peer* peer = peers_.find(pe, 0);
    if (!peer || peer->path_count == 0 || (place.segment() == data_segment && !peer->same_executable) ||
        (is_counted && job_.failover > 0) || pool_.available() == 0 || !streams_.is_clear(channel, hop, epoch))
        return nullptr;
    const Form form = Volley::form_of(kind);
    const Direction direction = Volley::direction_of(kind);
    Link* link = choose_link(stream, *peer, form, {size, direction});
    if (!link || !link->is_known || !ports_.admits(*link) || (direction == outward && holds_back_writes(*link)))
        return nullptr;

    Operation& operation = streams_.start_sent(channel, hop, epoch, form, *link);
    Volley& volley = *pool_.take();
    channel.volleys.append(operation.volley = operation.stream->volleys[kind] = &volley);
    ports_.expect(*link);
    ++link->pieces;
    ++link->transfers;

    Port& port = ports_.of(*link);
    Rail& rail = port.rail();
    const RemoteBytes remote = link->remote(place);
    volley.epoch = epoch;
    volley.first = {place.bits - peer->regions.offset(place)};
    volley.last_offset = peer->regions.span(place) - Volley::largest;
    volley.to_address = remote.address - place.bits;
    volley.least_size = kind == Volley::puts && provider_.may_repeat_writes ? Volley::word + 1 : 0;
    volley.most_size = is_counted ? std::min(rail.limits().inject, Volley::largest) : Volley::largest;
    volley.flights = &port.flights();
    volley.link = link;
    volley.find_floor();
    volley.beyond_words = 0;
    volley.room = Volley::length;
    volley.back = volley.room_at_tick = volley.failures = 0;
    volley.kind = kind;
    volley.is_counted = is_counted;
    volley.port = &port;
    volley.key = remote.key;
    volley.transfer = &operation;
    volley.channel = &channel;
    volley.generation = link->generation;
    if (form != Form::atomic)
        rail.aim(volley.aim,
                 is_counted            ? Aim::Mode::counted_write
                 : form == Form::write ? Aim::Mode::write
                                       : Aim::Mode::read,
                 link->address, remote.key,
                 is_counted ? nullptr : rail.descriptor_of(volley.flights->bytes().data(), 1));
    return &volley;
}

void Volleys::close(Volley& volley) {
    Operation& transfer = operation_of(volley);
    std::exchange(volley.channel, nullptr)->volleys.remove(&volley);
    transfer.stream->volleys[volley.kind] = nullptr;
    volley.stamp = ports_.next_stamp(1 + volley.fired());
    if (volley.fired() == 0) return end(volley);

    const Direction direction = volley.direction();
    Link& link = *volley.link;
    transfer.calls[direction] += volley.fired();
    volley.port->traffic().operations += volley.fired();
    const std::size_t bytes = volley.beyond_words + Volley::word * volley.fired();
    volley.port->traffic().bytes[direction] += bytes;
    link.deal(direction, bytes, volley.fired());
    if (transfer.form == Form::write && flusher_.is_needed()) flusher_.wrote(link);
    if (volley.is_counted) {
        uncounted_[link.rails.local].append(&volley);
        waiting_rails_ |= RailSet{1} << link.rails.local;
    } else if (volley.is_back()) {
        end(volley);
    }
}

void Volleys::close(Stream& stream) {
    for (Volley* volley : std::array(stream.volleys))
        if (volley) close(*volley);
}

void Volleys::close_all() {
    streams_.busy_channels().for_each([&](Channel& channel) { close(channel); });
}

void Volleys::close_idle() {
    draining_rails_ = overdue_rails_;
    overdue_rails_ = waiting_rails_;
    streams_.busy_channels().for_each([&](Channel& channel) {
        channel.volleys.for_each([&](Volley& volley) {
            if (std::exchange(volley.room_at_tick, volley.room + 1) == volley.room + 1 ||
                holds_back_writes(*volley.link))
                close(volley);
        });
    });
}

void Volleys::end(Volley& volley) {
    Operation& transfer = operation_of(volley);
    Link& link = *volley.link;
    const Flusher::Claim claim{&transfer, volley.stamp, volley.generation};
    const bool has_succeeded = volley.failures + volley.room < Volley::length;
    const bool has_written = has_succeeded && transfer.form == Form::write;
    link.signs().was_heard |= has_succeeded;
    if (!has_succeeded) transfer.stream->ordering.was_empty(transfer.form);
    pool_.give_back(std::exchange(transfer.volley, nullptr));
    --link.pieces;
    --link.transfers;
    --transfer.pieces;
    has_written&& flusher_.is_needed() && flusher_.keeps(link, claim) ? streams_.acknowledged(transfer)
                                                                      : streams_.delivered(transfer);
}

void Volleys::failed(Flight& shot) {
    Volley& volley = *static_cast<Volley*>(shot.owner);
    Operation& transfer = operation_of(volley);
    Link& link = *volley.link;
    shot.cargo = Flight::Cargo::transfer;
    shot.owner = volley.transfer;
    shot.buffer = nullptr;
    shot.piece =
        link.sent({volley.kind == Volley::words ? Volley::word : shot.piece.load.size, volley.direction()}, 0, false);
    if (transfer.form == Form::write) shot.local = shot.bytes.data();
    shot.stamp = volley.stamp + static_cast<unsigned>(++volley.failures);
    shot.generation = volley.generation;
    shot.is_repeat = false;
    transfer.stream->ordering.split(transfer.form);
    ++transfer.pieces;
    ++link.transfers;
    count_back(volley);
}

void Volleys::read_counters() {
    for (RailSet left = waiting_rails_; left != 0; left &= left - 1) {
        const auto rail = static_cast<std::size_t>(std::countr_zero(left));
        if (ports_[rail].rail().completed_puts() < ports_[rail].traffic().writes) continue;
        for (RailSet* rails : {&waiting_rails_, &overdue_rails_, &draining_rails_}) *rails &= ~(RailSet{1} << rail);
        while (Volley* volley = uncounted_[rail].take_first()) end(*volley);
    }
}

}  // namespace railshmem
