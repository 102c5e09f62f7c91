#include "comm/extra_operations.hpp"

#include "comm/copy_server.hpp"
#include "memory/executable.hpp"
#include "network/link/regions.hpp"

namespace railshmem {
namespace {

using StagingBuffer = ExtraMemory::StagingBuffer;

// Sends parts of one transfer.
struct Sender {
    [[nodiscard]] TicketRange send(const Transfer& part) const {
        DeviceTransfer first = pattern;
        first.local = part.local;
        first.remote = part.remote;
        first.continues = part.continues;
        return network::transfer(streams, pe, first, part.blocks);
    }
    void await(TicketRange tickets) const { network::await(streams, pe, tickets); }

    StreamSet& streams;
    int pe;
    DeviceTransfer pattern;
};

// While one piece is copied from the GPU, the others are on the network.
void stage_put(const Sender& sender, const Pieces& pieces, StagingBuffer& staging) {
    std::array<TicketRange, StagingBuffer::buffers> in_flight{};
    const auto buffer = [&](std::size_t number) { return routes.extra->buffer(staging, number); };
    staging.queue->start(pieces[0].local_half(buffer(0)));
    for (std::size_t number = 0; number < pieces.size(); ++number) {
        staging.queue->finish();
        if (const std::size_t next = number + 1; next < pieces.size()) {
            sender.await(in_flight[next % StagingBuffer::buffers]);
            staging.queue->start(pieces[next].local_half(buffer(next)));
        }
        in_flight[number % StagingBuffer::buffers] = sender.send(pieces[number].remote_half(buffer(number)));
    }
    for (const TicketRange tickets : in_flight) sender.await(tickets);
}

void stage_get(const Sender& sender, const Pieces& pieces, StagingBuffer& staging) {
    std::array<TicketRange, StagingBuffer::buffers> in_flight{};
    const auto buffer = [&](std::size_t number) { return routes.extra->buffer(staging, number); };
    for (std::size_t number = 0, asked = 0; number < pieces.size(); ++number) {
        // The piece before this one may still be copied from its buffer.
        for (; asked < std::min(pieces.size(), number + StagingBuffer::buffers - 1); ++asked)
            in_flight[asked % StagingBuffer::buffers] = sender.send(pieces[asked].remote_half(buffer(asked)));
        sender.await(in_flight[number % StagingBuffer::buffers]);
        if (number > 0) staging.queue->finish();
        staging.queue->start(pieces[number].local_half(buffer(number)));
    }
    staging.queue->finish();
}

// A ConnectX may return a read of so many bytes inside its completion, and the CPU then copies them to the buffer.
constexpr std::size_t longest_copied_read = 64;

// A word may be a flag, which only a batch is sure to write once. Small blocks are better gathered first.
bool is_for_nic(const Transfer& transfer) {
    const Blocks& blocks = transfer.blocks;
    const ExtraHeap* heap = extra_heap_of(transfer.local);
    const std::byte* last = transfer.local + static_cast<std::ptrdiff_t>(blocks.count - 1) * blocks.local_stride;
    const std::size_t too_short = blocks.count > 1               ? 1024
                                  : transfer.direction == inward ? longest_copied_read
                                                                 : sizeof(std::uint64_t);
    return heap && heap->is_registered && heap->memory.holds(transfer.local, blocks.size) &&
           heap->memory.holds(last, blocks.size) && blocks.size > too_short;
}

// The route cuts a transfer where either side enters another grain. This much of the first block comes before that.
std::size_t uncut_part(const Transfer& transfer) {
    return Regions::in_grain(reinterpret_cast<std::uintptr_t>(transfer.local),
                             Regions::in_grain(transfer.remote.bits, transfer.blocks.size));
}

bool is_cut(Transfer transfer) {
    for (; transfer.blocks.count > 0; transfer.blocks.step(transfer.local, transfer.remote))
        if (uncut_part(transfer) < transfer.blocks.size) return true;
    return false;
}

void move_far(StreamSet& streams, const Transfer& transfer, Gpu* gpu, const ExtraHeap* heap, int pe,
              Blocking blocking) {
    Sender sender{streams, pe, {transfer.direction, nullptr, {}, 0}};
    DeviceTransfer& pattern = sender.pattern;
    pattern.is_remote_on_device = heap && heap->gpu;
    pattern.needs_target = heap && !heap->is_registered;
    if (gpu) pattern.near = routes.extra->rails_near(*gpu);
    pattern.is_local_on_device = gpu && !pattern.needs_target && is_for_nic(transfer);
    // A piece may be short, so each is judged by itself.
    if (pattern.is_local_on_device && transfer.direction == inward && is_cut(transfer)) {
        for (Transfer block = transfer; block.blocks.count > 0; block.blocks.step(block.local, block.remote))
            for (std::size_t done = 0; done < block.blocks.size;) {
                Transfer piece{inward, block.local + done, block.remote + done, {block.blocks.size - done}, done > 0};
                done += piece.blocks.size = uncut_part(piece);
                move_far(streams, piece, gpu, heap, pe, blocking);
            }
        return;
    }
    if (!gpu || pattern.is_local_on_device) {
        const TicketRange tickets = sender.send(transfer);
        return blocking == Blocking::yes ? sender.await(tickets) : void();
    }
    const ExtraMemory::TakenStaging staging = routes.extra->take_staging(*gpu);
    (transfer.direction == outward ? stage_put : stage_get)(sender, Pieces(transfer, StagingBuffer::buffer_size),
                                                            *staging);
}

}  // namespace

void move_extra(Context& context, const Transfer& transfer, Gpu* gpu, int pe, Blocking blocking) {
    const Location place = transfer.remote;
    const ExtraHeap* heap = place.is_extra() ? routes.extra->heap(place.extra()) : nullptr;
    if (!is_mapped(pe)) return move_far(*context.streams, transfer, gpu, heap, pe, blocking);
    order_stores<std::memory_order_acq_rel>();
    if (heap) {
        const auto base = heap->bases.find(pe);
        if (base == heap->bases.end()) return routes.extra->copy_server->move(transfer, gpu, pe);
        return routes.extra->copy(heap->gpu ? heap->gpu : gpu, transfer.rows(base->second + place.offset()));
    }
    if (std::byte* base = routes.bases[place.segment()][pe])
        return routes.extra->copy(gpu, transfer.rows(base + place.offset()));
    if (!routes.are_variables_far) fail_for_other_executable(pe);
    move_far(*context.streams, transfer, gpu, nullptr, pe, Blocking::yes);
    network::quiet(*context.streams, pe);
}

void apply_extra(Context& context, void* target, const Atomic& atomic, void* result, int pe, Blocking blocking,
                 bool is_signal) {
    check_pe(pe);
    const Location place = locate_extra(target, atomic.size);
    check_alignment(target, place, atomic.size);
    if (pe == routes.me) return apply_atomic(target, atomic, result);
    if (is_mapped(pe)) return routes.extra->copy_server->apply(place, atomic, result, pe);
    network::atomic(*context.streams, pe, place, atomic, result, blocking == Blocking::yes ? Wait::yes : Wait::no,
                    is_signal);
}

}  // namespace railshmem
