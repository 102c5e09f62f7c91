#include "network/native/engine.hpp"

#include "network/native/striping.hpp"

namespace railshmem {

NativeEngine::NativeEngine(Ports& ports, std::size_t stripe_size, std::size_t bounces)
    : ports_(ports), stripe_size_(std::min(stripe_size, ports.max_transfer())), bounces_(bounces) {
    ports.register_local(bounces_.bytes());
}

// Whether the provider wants the local buffer registered, and it is not. The program may free such a buffer and reuse
// its address at any time, so it is copied through our own rather than registered.
bool NativeEngine::needs_bounce(const Transfer& transfer) const {
    const Rail& rail = ports_[0].rail();
    return rail.limits().needs_local_registration && transfer.form != Form::atomic &&
           !rail.descriptor_of(transfer.local, transfer.unsent);
}

Load NativeEngine::next_load(const Transfer& transfer) const {
    return {next_stripe(transfer.unsent, stripe_size_), transfer.direction()};
}

Start NativeEngine::start(Transfer& transfer, Link& link, Seconds time) {
    Load load = next_load(transfer);
    const bool is_bounced = needs_bounce(transfer);
    if (is_bounced) {
        load.size = next_stripe(transfer.unsent, std::min(stripe_size_, sizeof MessageBuffer::payload));
    } else if (!load.is_small()) {
        const std::size_t window = link.flow(load.direction).window.size();
        load.size = next_stripe(transfer.unsent,
                                stripe_limit(stripe_size_, link.peer->path_count, window, ports_.max_transfer()));
    }
    Window* window = load.is_small() ? nullptr : &link.flow(load.direction).window;
    if (window && !window->has_room(load.size)) return Start::blocked;
    if (is_bounced && !bounces_.has_share(link.pieces)) return Start::refused;

    Port& port = ports_.of(link);
    Flight* flight = port.take_flight(link, Flight::Cargo::transfer, &transfer);
    if (!flight) return Start::refused;
    MessageBuffer* bounce = flight->buffer = is_bounced ? bounces_.take() : nullptr;
    if (!ports_.posted(post(transfer, *flight, load.size), *flight)) {
        if (bounce) bounces_.give_back(bounce);
        return Start::refused;
    }
    flight->piece = link.sent(load, time, true);
    if (window) flight->ahead = window->sent(load.size);
    if (transfer.form != Form::atomic) {
        transfer.local += load.size;
        transfer.remote = transfer.remote + load.size;
    }
    transfer.unsent -= load.size;
    ++transfer.pieces;
    ++port.traffic().operations;
    port.traffic().bytes[load.direction] += load.size;
    return Start::started;
}

long NativeEngine::post(Transfer& transfer, Flight& flight, std::size_t size) {
    const Link& link = *flight.link;
    Rail& rail = ports_.of(link).rail();
    const RemoteKey& key = link.keys[transfer.remote.segment()];
    const RemoteBytes remote{link.address, key.base + transfer.remote.offset(), key.key};
    if (transfer.form == Form::atomic)
        return rail.atomic(transfer.atomic, transfer.local, transfer.words, remote, flight.context);
    std::byte* data = flight.buffer ? flight.buffer->payload.data() : transfer.local;
    const LocalBytes local{data, size, rail.descriptor_of(data, size)};
    flight.copy_to = transfer.local;
    if (transfer.form == Form::read) return rail.read(local, remote, flight.context);
    if (flight.buffer) std::memcpy(data, transfer.local, size);
    return rail.write(local, remote, flight.context);
}

void NativeEngine::complete(const Flight& flight, Seconds time) {
    auto& transfer = *static_cast<Transfer*>(flight.owner);
    const Piece& piece = flight.piece;
    if (transfer.form == Form::read && flight.buffer)
        std::memcpy(flight.copy_to, flight.buffer->payload.data(), piece.load.size);
    if (transfer.form == Form::atomic && transfer.local)
        std::memcpy(transfer.local, &transfer.words.result, transfer.atomic.size);
    if (!piece.load.is_small())
        piece.link->flow(piece.load.direction).window.delivered(piece.load.size, flight.ahead, time - piece.sent);
    piece.link->delivered(piece, time);
    --transfer.pieces;
    abandon(flight);
}

void NativeEngine::abandon(const Flight& flight) {
    if (flight.buffer) bounces_.give_back(flight.buffer);
}

}  // namespace railshmem
