#include "network/freight.hpp"

namespace railshmem {

void Freight::expose(Segment segment, Extent memory, Residence residence) {
    crew_.register_memory(memory, residence, Regions().index(Location::at(segment, 0)));
}

void Freight::serve(Segment segment, Neighbourhood::Extra extra, RailSet near) {
    const Worker::Lock lock(crew_.main_worker().mutex());
    neighbourhood_.extras[segment - segment_count] = extra;
    neighbourhood_.extra_rails[segment - segment_count] = near;
}

void Freight::offer(Extent buffer) try { crew_.register_memory(buffer, {}); } catch (const Error&) {
    return;
}

template <class Attempt>
Ticket Freight::issue(Channel& channel, Worker::Lock& lock, int pe, const Attempt& attempt) {
    Worker& worker = crew_.of(channel);
    Issuer::Result result;
    Vigil::keep(
        crew_, worker, lock, Vigil::Manner::aloof, [&] { return (result = attempt(worker.issuer())).has_value(); },
        [&] { return concat("room to send to PE ", pe); });
    crew_.note_user(channel);
    worker.issued();
    return result.value_or(Ticket{});
}

Freight::Waybill Freight::carry(Channel& channel, int pe, Parcel parcel, Blocks blocks) {
    Worker& worker = crew_.of(channel);
    Worker::Lock lock(worker.mutex());
    const std::size_t most = parcel.needs_target ? worker.issuer().largest_parcel() : blocks.size;
    Waybill waybill;
    for (; blocks.count > 0; blocks.step(parcel.local, parcel.remote)) {
        for (std::size_t at = 0; at < blocks.size; at += most) {
            Parcel piece = parcel;
            piece.local += at;
            piece.remote = piece.remote + at;
            piece.continues |= at > 0;
            piece.size = std::min(most, blocks.size - at);
            waybill.add(issue(channel, lock, pe, [&](Issuer& issuer) { return issuer.carry(channel, pe, piece); }));
        }
    }
    return waybill;
}

Freight::Waybill Freight::atomic(Channel& channel, int pe, Location target, const Atomic& atomic, void* result,
                                 bool is_signal) {
    Worker::Lock lock(crew_.of(channel).mutex());
    Waybill waybill;
    waybill.add(issue(channel, lock, pe,
                      [&](Issuer& issuer) { return issuer.atomic(channel, pe, target, atomic, result, is_signal); }));
    return waybill;
}

void Freight::await(Channel& channel, int pe, Waybill waybill) {
    if (waybill.last == 0) return;
    Worker& worker = crew_.of(channel);
    Worker::Lock lock(worker.mutex());
    const auto oldest = [&] { return worker.streams().oldest(channel, pe, waybill.first, waybill.last); };
    if (oldest()) worker.prepare_finish(channel);
    Vigil::keep(
        crew_, worker, lock, Vigil::Manner::helpful, [&] { return !oldest(); },
        [&] { return worker.watchdog().describe(*oldest()->stream); });
}

}  // namespace railshmem
