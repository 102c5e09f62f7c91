#include "comm/extra_operations.hpp"

#include "comm/porter.hpp"
#include "memory/executable.hpp"

namespace railshmem {
namespace {

using Bay = ExtraMemory::Bay;

// Sends parts of one haul.
struct Carrier {
    [[nodiscard]] Freight::Waybill carry(const Haul& part) const {
        Parcel first = parcel;
        first.local = part.local;
        first.remote = part.remote;
        first.continues = part.continues;
        return routes.network->freight().carry(channel, pe, first, part.blocks);
    }
    void await(Freight::Waybill waybill) const { routes.network->freight().await(channel, pe, waybill); }

    Channel& channel;
    int pe;
    Parcel parcel;
};

// While one piece is copied from the GPU, the others are on the network.
void stage_put(const Carrier& carrier, const Pieces& pieces, Bay& bay) {
    std::array<Freight::Waybill, Bay::buffers> waybills{};
    const auto buffer = [&](std::size_t number) { return routes.extra->buffer(bay, number); };
    bay.queue->start(pieces[0].local_half(buffer(0)));
    for (std::size_t number = 0; number < pieces.size(); ++number) {
        bay.queue->finish();
        if (const std::size_t next = number + 1; next < pieces.size()) {
            carrier.await(waybills[next % Bay::buffers]);
            bay.queue->start(pieces[next].local_half(buffer(next)));
        }
        waybills[number % Bay::buffers] = carrier.carry(pieces[number].remote_half(buffer(number)));
    }
    for (const Freight::Waybill waybill : waybills) carrier.await(waybill);
}

void stage_get(const Carrier& carrier, const Pieces& pieces, Bay& bay) {
    std::array<Freight::Waybill, Bay::buffers> waybills{};
    const auto buffer = [&](std::size_t number) { return routes.extra->buffer(bay, number); };
    for (std::size_t number = 0, asked = 0; number < pieces.size(); ++number) {
        // The piece before this one may still be copied from its buffer.
        for (; asked < std::min(pieces.size(), number + Bay::buffers - 1); ++asked)
            waybills[asked % Bay::buffers] = carrier.carry(pieces[asked].remote_half(buffer(asked)));
        carrier.await(waybills[number % Bay::buffers]);
        if (number > 0) bay.queue->finish();
        bay.queue->start(pieces[number].local_half(buffer(number)));
    }
    bay.queue->finish();
}

// A word may be a flag, which only a batch is sure to write once. Small blocks are better gathered first.
bool is_for_nic(const Haul& haul) {
    const Blocks& blocks = haul.blocks;
    const ExtraHeap* heap = extra_heap_of(haul.local);
    const std::byte* last = haul.local + static_cast<std::ptrdiff_t>(blocks.count - 1) * blocks.local_stride;
    return heap && heap->is_registered && heap->memory.holds(haul.local, blocks.size) &&
           heap->memory.holds(last, blocks.size) && blocks.size > (blocks.count == 1 ? sizeof(std::uint64_t) : 1024);
}

void move_far(Channel& channel, const Haul& haul, Gpu* gpu, const ExtraHeap* heap, int pe, Blocking blocking) {
    Carrier carrier{channel, pe, {haul.direction, nullptr, {}, 0}};
    Parcel& parcel = carrier.parcel;
    parcel.is_remote_on_device = heap && heap->gpu;
    parcel.needs_target = heap && !heap->is_registered;
    if (gpu) parcel.near = routes.extra->rails_near(*gpu);
    parcel.is_local_on_device = gpu && !parcel.needs_target && is_for_nic(haul);
    if (!gpu || parcel.is_local_on_device) {
        const Freight::Waybill waybill = carrier.carry(haul);
        return blocking == Blocking::yes ? carrier.await(waybill) : void();
    }
    const ExtraMemory::TakenBay bay = routes.extra->take_bay(*gpu);
    (haul.direction == outward ? stage_put : stage_get)(carrier, Pieces(haul, Bay::buffer_size), *bay);
}

}  // namespace

void move_extra(Context& context, const Haul& haul, Gpu* gpu, int pe, Blocking blocking) {
    const Location place = haul.remote;
    const ExtraHeap* heap = place.is_extra() ? routes.extra->heap(place.extra()) : nullptr;
    if (!is_mapped(pe)) return move_far(*context.channel, haul, gpu, heap, pe, blocking);
    order_stores<std::memory_order_acq_rel>();
    if (heap) {
        const auto base = heap->bases.find(pe);
        if (base == heap->bases.end()) return routes.extra->porter->move(haul, gpu, pe);
        return routes.extra->copy(heap->gpu ? heap->gpu : gpu, haul.rows(base->second + place.offset()));
    }
    if (std::byte* base = routes.bases[place.segment()][pe])
        return routes.extra->copy(gpu, haul.rows(base + place.offset()));
    if (!routes.are_variables_far) fail_for_other_executable(pe);
    move_far(*context.channel, haul, gpu, nullptr, pe, Blocking::yes);
    routes.network->quiet(*context.channel, pe);
}

void apply_extra(Context& context, void* target, const Atomic& atomic, void* result, int pe, Blocking blocking,
                 bool is_signal) {
    check_pe(pe);
    const Location place = locate_extra(target, atomic.size);
    check_alignment(target, place, atomic.size);
    if (pe == routes.me) return apply_atomic(target, atomic, result);
    if (is_mapped(pe)) return routes.extra->porter->apply(place, atomic, result, pe);
    Freight& freight = routes.network->freight();
    const Freight::Waybill waybill = freight.atomic(*context.channel, pe, place, atomic, result, is_signal);
    if (blocking == Blocking::yes) freight.await(*context.channel, pe, waybill);
}

}  // namespace railshmem
