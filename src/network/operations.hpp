// What a context does over the network. It is where calls lock and wait. PEs are numbered as in the whole job.
#pragma once

#include "base/memory_access.hpp"
#include "network/link/transfer.hpp"

namespace railshmem {

struct StreamSet;

// The requests that still need a local buffer.
struct TicketRange {
    std::uint64_t first = UINT64_MAX;
    std::uint64_t last = 0;
};

namespace network {

void put(StreamSet& streams, int pe, Location to, const void* source, std::size_t size, Wait wait);
// The arguments of these two stay in the registers in which the C routines get them.
void put_word(StreamSet& streams, std::uint64_t word, std::size_t pe, Location to);
void get(StreamSet& streams, void* destination, Location from, std::size_t size, int pe, Wait wait);
// For control messages the target's CPU applies both, whatever the provider and the settings.
void put_signal(StreamSet& streams, int pe, Location to, const void* source, std::size_t size, Location signal,
                const Atomic& update, Wait wait);
// The most bytes that such a message can put.
std::size_t largest_control(const StreamSet& streams);

void update(StreamSet& streams, int pe, Location target, AtomicOp op, std::uint8_t size, std::uint64_t operand);
// For all but compare-and-swap. `result` holds the old value after a quiet.
void fetch_word(StreamSet& streams, void* result, Location target, std::uint64_t operand, int pe, AtomicOp op);
// Fetches the old value unless `result` is null. Someone is taken to be waiting for a signal.
void atomic(StreamSet& streams, int pe, Location target, const Atomic& atomic, void* result, Wait wait,
            bool is_signal = false);

void put_blocks(StreamSet& streams, int pe, Location to, const std::byte* source, Blocks blocks);
void get_blocks(StreamSet& streams, int pe, std::byte* destination, Location from, Blocks blocks);
// `first` is the first of the blocks.
TicketRange transfer(StreamSet& streams, int pe, DeviceTransfer first, Blocks blocks);
void await(StreamSet& streams, int pe, TicketRange tickets);

void fence(StreamSet& streams);
// Waits for what was issued before the call: to one PE, or to all if `pe` is negative.
void quiet(StreamSet& streams, int pe = -1);
// The same without the wait. Returns 0 if nothing is unfinished, and else a mark for the second.
std::uint64_t begin_quiet(StreamSet& streams);
bool is_quiet(StreamSet& streams, std::uint64_t mark);
// Sends what waits in open batches.
void flush(StreamSet& streams);

}  // namespace network
}  // namespace railshmem
