#include "network/native/engine.hpp"

#include "base/sanitizer.hpp"
#include "network/native/striping.hpp"

namespace railshmem {

NativeEngine::NativeEngine(Ports& ports, std::size_t stripe_size, std::size_t bounces)
    : ports_(ports), stripe_size_(std::min(stripe_size, ports.max_transfer())), bounces_(bounces) {
    ports.register_local(bounces_.bytes());
}

// Whether the provider wants the local buffer registered, and it is not. The program may free such a buffer and reuse
// its address at any time, so it is copied through our own rather than registered.
bool NativeEngine::needs_bounce(Form form, const std::byte* local, std::size_t size) const {
    const Rail& rail = ports_[0].rail();
    return rail.limits().needs_local_registration && form != Form::atomic && !rail.descriptor_of(local, size);
}

Load NativeEngine::next_load(const Transfer& transfer) const {
    return {next_stripe(transfer.unsent, stripe_size_), transfer.direction()};
}

// A window would need someone to poll, so an unattended transfer is a few large pieces, which all leave at once.
std::size_t NativeEngine::next_size(const Transfer& transfer, Link& link, std::size_t most) const {
    const std::size_t paths = link.peer->path_count;
    if (transfer.unattended > 0)
        return next_stripe(most, unattended_limit(stripe_size_, paths, transfer.unattended, ports_.max_transfer()));
    const std::size_t usual = usual_stripe(stripe_size_, paths, transfer.direction() == inward);
    return next_stripe(most, stripe_limit(usual, link.flow(transfer.direction()).window.size(), ports_.max_transfer()));
}

Start NativeEngine::start(Transfer& transfer, Link& link, Seconds time) {
    if (!ports_.admits(link)) return Start::refused;
    std::size_t most = Regions::in_grain(transfer.remote.bits, transfer.unsent);
    if (!Load{most}.is_small() && ports_[0].rail().limits().needs_local_registration)
        most = Regions::in_grain(reinterpret_cast<std::uintptr_t>(transfer.local), most);
    const bool is_bounced = needs_bounce(transfer.form, transfer.local, most);
    Load load{next_stripe(most, is_bounced ? std::min(stripe_size_, sizeof MessageBuffer::payload) : stripe_size_),
              transfer.direction()};
    if (!load.is_small() && !is_bounced) load.size = next_size(transfer, link, most);
    if (!load.is_small() && (transfer.unattended == 0 || is_bounced) &&
        !link.flow(load.direction).window.has_room(load.size))
        return Start::blocked;
    if (!launch(transfer, transfer.local, transfer.remote, load.size, is_bounced, link, time)) return Start::refused;
    if (transfer.form != Form::atomic) {
        transfer.local += load.size;
        transfer.remote = transfer.remote + load.size;
    }
    transfer.unsent -= load.size;
    ++transfer.pieces;
    return Start::started;
}

bool NativeEngine::repeat(const Stranded& piece, Link& link, Seconds time) {
    Transfer& transfer = *piece.transfer;
    Flight* flight = launch(transfer, piece.local, piece.remote, piece.size,
                            needs_bounce(transfer.form, piece.local, piece.size), link, time);
    if (flight) flight->is_repeat = true;
    return flight;
}

Flight* NativeEngine::launch(Transfer& transfer, std::byte* local, Location remote, std::size_t size, bool is_bounced,
                             Link& link, Seconds time) {
    if (is_bounced && !bounces_.has_share(link.transfers)) return nullptr;
    Flight* flight = ports_.take_flight(link, Flight::Cargo::transfer, &transfer);
    if (!flight) return nullptr;
    MessageBuffer* bounce = flight->buffer = is_bounced ? bounces_.take() : nullptr;
    flight->local = local;
    flight->remote = remote;
    flight->stamp = ports_.next_stamp();
    flight->generation = link.generation;
    flight->is_repeat = flight->is_read_back = false;
    if (!ports_.posted(post(transfer, *flight, size), *flight)) {
        if (bounce) bounces_.give_back(bounce);
        return nullptr;
    }
    const Load load{size, transfer.direction()};
    flight->piece = link.sent(load, time, true);
    if (!load.is_small()) flight->ahead = link.flow(load.direction).window.sent(size);
    ++link.transfers;
    Traffic& traffic = ports_.of(link).traffic();
    ++traffic.operations;
    traffic.bytes[load.direction] += size;
    traffic.writes += load.direction == outward;
    return flight;
}

long NativeEngine::post(Transfer& transfer, Flight& flight, std::size_t size) {
    const Link& link = *flight.link;
    Rail& rail = ports_.of(link).rail();
    const RemoteBytes remote = link.remote(flight.remote);
    if (transfer.form == Form::atomic) {
        const ForeignLeaks leaks;
        return rail.atomic(transfer.atomic, transfer.local, transfer.words, remote, flight.context);
    }
    std::byte* data = flight.buffer ? flight.buffer->payload.data() : flight.local;
    const LocalBytes local{data, size, rail.descriptor_of(data, size)};
    if (transfer.form == Form::read) return rail.read(local, remote, flight.context);
    if (flight.buffer) std::memcpy(data, flight.local, size);
    return rail.write(local, remote, flight.context);
}

bool NativeEngine::reads_back(Flight& flight) {
    if (!static_cast<Transfer*>(flight.owner)->writes_device || std::exchange(flight.is_read_back, true)) return false;
    if (!post_read_back(flight)) refused_.push_back(&flight);
    return true;
}

// If the link has broken, it is refused until the rail is shut, which takes the flight back.
bool NativeEngine::post_read_back(Flight& flight) {
    Link& link = *flight.link;
    Rail& rail = ports_.of(link).rail();
    ports_.expect(link);
    return rail.read({flight.bytes.data(), 1, rail.descriptor_of(flight.bytes.data(), 1)},
                     link.remote(flight.remote + (flight.piece.load.size - 1)), flight.context) == 0;
}

void NativeEngine::complete(const Flight& flight, Seconds time) {
    auto& transfer = *static_cast<Transfer*>(flight.owner);
    const Piece& piece = flight.piece;
    if (transfer.form == Form::read && flight.buffer)
        std::memcpy(flight.local, flight.buffer->payload.data(), piece.load.size);
    if (transfer.form == Form::atomic && transfer.local)
        std::memcpy(transfer.local, &transfer.words.result, transfer.atomic.size);
    if (!piece.load.is_small())
        piece.link->flow(piece.load.direction).window.delivered(piece.load.size, flight.ahead, time - piece.sent);
    piece.link->delivered(piece, time);
    piece.link->signs().was_heard = true;
    piece.link->breaks = 0;
    --transfer.pieces;
    release(flight);
}

Stranded NativeEngine::strand(const Flight& flight) {
    Link& link = *flight.link;
    const Load load = flight.piece.load;
    if (!load.is_small()) link.flow(load.direction).window.lost(load.size);
    link.withdraw(flight.piece);
    std::erase(refused_, &flight);
    release(flight);
    return {static_cast<Transfer*>(flight.owner),
            flight.local,
            flight.remote,
            load.size,
            &link,
            flight.stamp,
            flight.generation};
}

void NativeEngine::release(const Flight& flight) {
    --flight.link->transfers;
    if (flight.buffer) bounces_.give_back(flight.buffer);
}

}  // namespace railshmem
