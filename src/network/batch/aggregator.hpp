// One channel's open batch for each next hop, and when each should leave although it is not full.
#pragma once

#include <algorithm>

#include "network/batch/batch.hpp"

namespace railshmem {

class Aggregator {
public:
    explicit Aggregator(const Islands& islands) : direct_(islands.pes()), relayed_(islands.count()) {}

    // The batch that takes records, or null.
    [[nodiscard]] Batch* direct(int pe) const { return direct_[static_cast<std::size_t>(pe)]; }
    [[nodiscard]] Batch* relayed(std::uint32_t island) const { return relayed_[island]; }
    [[nodiscard]] const Batches& open_batches() const { return open_; }
    [[nodiscard]] std::size_t open_count() const { return count_; }

    void open(Batch& batch, Seconds time) {
        if (count_++ == 0) earn(time);
        place_of(batch) = &batch;
        batch.opener = this_thread();
        batch.opened = time;
        batch.calls_at_tick = 0;
        open_.append(&batch);
    }

    void close(Batch& batch) {
        --count_;
        place_of(batch) = nullptr;
        open_.remove(&batch);
    }

    // Someone probably waits for a signal, or for what follows a fence. But a stream of those has to share messages, so
    // only a few in a row leave at once. The allowance returns as the program spends time on other things.
    bool may_hurry(const Batch& batch) {
        if (allowance_ < 1 && is_sparse(batch)) earn(now());
        if (allowance_ < 1) return false;
        --allowance_;
        return true;
    }
    // If so, the answer of may_hurry is no.
    [[nodiscard]] bool is_streaming(const Batch& batch) const { return allowance_ < 1 && !is_sparse(batch); }
    void note_sent(Seconds time) { last_sent_ = time; }
    void note_wait() { allowance_ = burst; }

    // Asked about once a millisecond. With many batches open and still filling, each waits longer, or else a PE would
    // have to send a message to every host every millisecond.
    [[nodiscard]] bool has_lingered(Batch& batch, Seconds time) const {
        const bool has_grown = std::exchange(batch.calls_at_tick, batch.call_count()) != batch.call_count();
        return !has_grown || time - batch.opened >= 5 * cost_of_message * (count_ > 8 ? count_ : 0);
    }

    // Whether a batch should leave once those before it are answered. So few records in a round trip are no stream.
    static bool is_sparse(const Batch& batch) { return batch.call_count() <= 4; }

private:
    static constexpr double burst = 4;
    static constexpr Seconds cost_of_message = 1e-5;

    void earn(Seconds time) {
        allowance_ = std::min(burst, allowance_ + (time - std::exchange(last_sent_, time)) / cost_of_message);
    }
    [[nodiscard]] Batch*& place_of(const Batch& batch) const {
        return (batch.hop.is_gateway ? relayed_ : direct_)[batch.hop.number];
    }

    ZeroedArray<Batch*> direct_;   // by PE
    ZeroedArray<Batch*> relayed_;  // by island
    Batches open_;                 // oldest first
    unsigned count_ = 0;
    double allowance_ = burst;
    Seconds last_sent_ = 0;
};

}  // namespace railshmem
