// Turns calls into operations. A call is issued whole or not at all, and nothing here waits or sends.
#pragma once

#include <optional>

#include "network/conversation.hpp"
#include "network/link/setup.hpp"
#include "network/stream/volleys.hpp"

namespace railshmem {

// Whether a call returns only when its local buffer is done with, or leaves that to a quiet.
enum class Wait : bool { no, yes };

// Names the operation that still needs the caller's buffer, if one does.
struct Ticket {
    Operation* operation = nullptr;
    std::uint64_t number = 0;

    [[nodiscard]] bool is_done() const { return !operation || operation->ticket != number || operation->has_let_go(); }
};

// Bytes that move to or from a GPU or an extra heap.
struct Parcel {
    Direction direction;
    std::byte* local;
    Location remote;
    std::size_t size;
    RailSet near = any_rail;          // ours, to the GPU that the bytes are from or for
    bool is_local_on_device = false;  // so that only a NIC may touch it
    bool is_remote_on_device = false;
    bool needs_target = false;  // no NIC reaches the remote bytes
    bool continues = false;     // a block of which an earlier parcel had the start, and so counts as no call
};

class Issuer {
public:
    // Nothing if there was no room. The call is then to be made again, after some deliveries.
    using Result = std::optional<Ticket>;

    Issuer(const Job& job, const Setup& setup, const Ports& ports, Peers& peers, Streams& streams, Flusher& flusher,
           Volleys& volleys, const Conversation& conversation);

    static bool batches(const Channel& channel) { return channel.batches.load(std::memory_order_relaxed); }
    static Ticket ticket_of(const Volley& volley) {
        auto* transfer = static_cast<Operation*>(volley.transfer);
        return {transfer, transfer->ticket};
    }
    // These add a record to an open batch, or a shot to a volley, if that is all there is to do. Otherwise they return
    // false or no ticket.
    [[gnu::always_inline]] bool append_shot(Channel& channel, int pe, Location to, const void* source,
                                            std::size_t size) const {
        Volley* volley = Volleys::find(channel, pe, volleys_.kind_of_put(size), to, size);
        return volley && volley->put(to, source, size) == Shot::fired;
    }
    [[gnu::always_inline]] bool append_record(Channel& channel, int pe, Location to, const void* source,
                                              std::size_t size) const {
        if (size > largest_record_ || (size <= 8 && conversation_.is_on())) return false;
        const Spot spot = find_spot(channel, pe, to, BatchWriter::put_cost(size), true);
        if (spot.batch) spot.put(to, source, size);
        return spot.batch;
    }
    [[gnu::always_inline]] Ticket append_get(Channel& channel, int pe, void* destination, Location from,
                                             std::size_t size, Wait wait) const {
        if (!batches(channel)) {
            Volley* volley = Volleys::find(channel, pe, Volley::gets, from, size);
            return volley && volley->get(destination, from, size) == Shot::fired ? ticket_of(*volley) : Ticket{};
        }
        if (size > largest_record_) return {};
        const Spot spot = find_spot(channel, pe, from, BatchWriter::get_cost(size), wait == Wait::no);
        return spot.batch ? spot.get(destination, from, size) : Ticket{};
    }
    [[gnu::always_inline]] bool append_update(Channel& channel, int pe, Location target, const Atomic& update) const {
        if (job_.card.native_atomics) return append_native(channel, pe, target, update, nullptr);
        if (conversation_.is_on()) return false;
        const Spot spot = find_spot(channel, pe, target, BatchWriter::atomic_cost(false), true);
        if (spot.batch) spot.atomic(target, update, nullptr);
        return spot.batch;
    }
    static bool append_native(Channel& channel, int pe, Location target, const Atomic& atomic, void* result) {
        Volley* volley = Volleys::find(channel, pe, result ? Volley::fetches : Volley::updates, target, atomic.size);
        return volley && volley->atomic(target, atomic, result) == Shot::fired;
    }

    // For a channel that does not batch. It may open a volley.
    Volley::Shot shoot_put(Channel& channel, int pe, Location to, const void* source, std::size_t size);

    Result put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait);
    Result get(Channel& channel, int pe, void* destination, Location from, std::size_t size, Wait wait);
    // Fetches the old value unless `result` is null.
    Result atomic(Channel& channel, int pe, Location target, const Atomic& atomic, void* result, bool is_signal);
    Result put_signal(Channel& channel, int pe, Location to, const void* source, std::size_t size, Location signal,
                      const Atomic& update, Wait wait);

    // One that needs its target is at most largest_parcel.
    Result carry(Channel& channel, int pe, const Parcel& parcel);
    [[nodiscard]] std::size_t largest_parcel() const { return (payload_limit_ - 32) / 256 * 256; }

    // Whether a batch has filled up since the last call.
    bool take_filled() { return std::exchange(has_filled_, false); }

private:
    using Shot = Volley::Shot;

    template <class Fire>
    Shot shoot(Channel& channel, int pe, Volley::Kind kind, Location place, std::size_t size, Ticket& ticket,
               const Fire& fire);

    // Where the records of one call go.
    struct Spot {
        [[gnu::always_inline]] void put(Location to, const void* source, std::size_t size) const {
            count(outward).put(seat, to, source, size);
        }
        [[gnu::always_inline]] Ticket get(void* destination, Location from, std::size_t size) const {
            count(inward).get(seat, destination, from, size);
            return {batch, batch->ticket};
        }
        [[gnu::always_inline]] Ticket atomic(Location target, const Atomic& atomic, void* result) const {
            if (result) batch->fetches_atomically = true;
            count(result ? inward : outward).atomic(seat, target, atomic, result);
            return {batch, batch->ticket};
        }
        [[gnu::always_inline]] [[nodiscard]] BatchWriter& count(Direction direction) const {
            ++batch->calls[direction];
            return batch->writer;
        }

        Operation* batch = nullptr;
        unsigned seat = 0;
    };

    static std::uint64_t epoch_of(const Channel& channel) { return channel.epoch.load(std::memory_order_relaxed); }
    static bool is_in_session(const Channel& channel) {
        return channel.in_batch_session.load(std::memory_order_relaxed);
    }

    [[gnu::always_inline]] Spot find_spot(Channel& channel, int pe, Location location, BatchWriter::Cost cost,
                                          bool may_relay) const {
        const auto fits = [&](Batch* batch) {
            if (!batch || !batch->writer.has_room(cost)) return false;
            const std::uint64_t epoch = epoch_of(channel);
            if (batch->epoch == epoch) [[likely]]
                return true;
            if (!channel.aggregator.is_streaming(*batch)) return false;
            batch->epoch = epoch;
            return batch->holds_fence = true;
        };
        if (Batch* batch = channel.aggregator.direct(pe)) {
            if ((location.segment() == data_segment && !batch->reaches_data) || !fits(batch)) [[unlikely]]
                return {};
            return {static_cast<Operation*>(batch)};
        }
        const Islands::Seat seat = job_.islands.seat_of(pe);
        Batch* batch = channel.aggregator.relayed(seat.island);
        if (!may_relay || channel.stream(Hop::to(pe)) || !fits(batch)) return {};
        batch->seats |= std::uint64_t{1} << seat.index;
        return {static_cast<Operation*>(batch), seat.index};
    }

    Spot make_spot(Channel& channel, int pe, Location location, BatchWriter::Cost cost, bool may_relay, bool is_signal);
    Operation* with_room(Batch* open, BatchWriter::Cost cost);
    Operation& start_batch(Channel& channel, Hop hop, std::uint64_t epoch);
    Operation& start_transfer(Channel& channel, int pe, Form form, const void* local, Location remote, std::size_t size,
                              bool is_staged = false);
    Operation& start_atomic(Channel& channel, int pe, Location target, const Atomic& atomic, void* result);
    Ticket start_put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait);
    void leave_unattended(Operation& transfer, Wait wait) const;
    static Operation* extend(Channel& channel, int pe, Form form, const void* local, Location remote, std::size_t size);
    bool has_room(Channel& channel, Hop hop, Streams::Need need);
    void check_reach(int pe, Location location);
    [[nodiscard]] bool is_copied(std::size_t size, Wait wait) const;
    [[nodiscard]] bool is_recorded(const Channel& channel, std::size_t size, Wait wait) const;
    [[nodiscard]] bool is_staged(std::size_t size, Wait wait) const;

    const Job& job_;
    Peers& peers_;
    Streams& streams_;
    Flusher& flusher_;
    Volleys& volleys_;
    const Conversation& conversation_;
    std::size_t payload_limit_;
    std::size_t largest_record_;
    bool may_repeat_writes_;
    bool offloads_rma_;
    bool has_filled_ = false;
};

}  // namespace railshmem
