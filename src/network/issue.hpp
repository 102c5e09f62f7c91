// Turns calls into requests. A call is issued whole or not at all, under its worker's lock, and nothing here waits.
#pragma once

#include "network/worker.hpp"

namespace railshmem {

namespace issue {

// Where the records of one call go.
struct Spot {
    [[gnu::always_inline]] void put(Location to, const void* source, std::size_t size) const {
        ++batch->kind.calls;
        batch->writer.put(index, to, source, size);
    }
    [[gnu::always_inline]] void get(void* destination, Location from, std::size_t size) const {
        ++batch->fetches;
        batch->writer.get(index, destination, from, size);
    }
    [[gnu::always_inline]] void atomic(Location target, const Atomic& atomic, void* result) const {
        if (result) batch->fetches_atomically = true;
        ++(result ? batch->fetches : batch->kind.calls);
        batch->writer.atomic(index, target, atomic, result);
    }

    Request* batch = nullptr;
    unsigned index = 0;  // of the target on its node, in a relayed batch
};

// The quick ways, for a call that only adds to an open batch or an open run. They give nothing if there is more to do.

[[gnu::always_inline]] inline Spot find_spot(StreamSet& set, int pe, Location place, BatchWriter::Cost cost,
                                             bool may_relay) {
    const auto fits = [&](Request& batch) {
        if (!batch.writer.has_room(cost)) return false;
        if (batch.epoch == set.present_epoch()) [[likely]]
            return true;
        if (set.worker.prompt_signals > 0) return false;
        batch.epoch = set.present_epoch();
        return batch.holds_fence = true;
    };
    const Stream* direct = set.to(pe);
    if (Request* batch = direct ? direct->open_batch : nullptr)
        return (place.segment() != data_segment || batch->reaches_data) && fits(*batch) ? Spot{batch} : Spot{};
    const Nodes::Place target = set.worker.job.nodes.place_of(pe);
    const Stream* relay = set.nodes[target.node].relay;
    if (!may_relay || !relay || !relay->open_batch || (direct && !direct->is_idle()) || !fits(*relay->open_batch))
        return {};
    relay->open_batch->targets |= std::uint64_t{1} << target.index;
    return {relay->open_batch, target.index};
}

[[gnu::always_inline]] inline Run* find_run(const StreamSet& set, int pe, Run::Kind kind, Location place,
                                            std::size_t size) {
    const Stream* stream = set.to(pe);
    Run* run = stream ? stream->runs[kind] : nullptr;
    return run && run->takes(place, set.present_epoch()) &&
                   (kind == Run::puts ? run->takes(size) : size <= Run::largest)
               ? run
               : nullptr;
}

// The whole way. Nothing if there was no room: the call is then to be made again, after some deliveries.
using Result = std::optional<Ticket>;

// Who waits for a call's records. While `more` blocks of the call are to come, they stay for those.
enum class Waiter { nobody, target, caller, more };

Result put(StreamSet& set, int pe, Location to, const void* source, std::size_t size, Wait wait, bool has_more = false);
Result get(StreamSet& set, int pe, void* destination, Location from, std::size_t size, Wait wait,
           bool has_more = false);
// Fetches the old value unless `result` is null.
Result atomic(StreamSet& set, int pe, Location target, const Atomic& atomic, void* result, Waiter waiter);
Result put_signal(StreamSet& set, int pe, Location to, const void* source, std::size_t size, Location signal,
                  const Atomic& update, Wait wait);
// Sends an empty write behind the fetching atomics, on providers that hold their updates until one is delivered.
Result flush_fetches(StreamSet& set);
// One that needs its target is at most largest_piece.
Result transfer(StreamSet& set, int pe, const DeviceTransfer& piece);
inline std::size_t largest_piece(const Worker& worker) { return (worker.payload_limit - 32) / 256 * 256; }

}  // namespace issue
}  // namespace railshmem
