// A batch, from its first record until its hop has said that it is applied.
#pragma once

#include "base/containers.hpp"
#include "network/batch/records.hpp"
#include "network/link/islands.hpp"
#include "network/link/port.hpp"

namespace railshmem {

struct Batch {
    // What adding a record touches comes first.
    BatchWriter writer;
    std::uint64_t epoch;                 // its channel's, when its last record came
    std::uint64_t seats;                 // of the targets of a relayed batch, as bits
    std::array<std::uint32_t, 2> calls;  // the program's operations, by direction
    bool reaches_data;                   // the target's static variables are like ours
    bool holds_fence;                    // one lies between two of its records
    bool fetches_atomically;
    Hop hop;
    MessageBuffer* buffer;

    // While it is open.
    ThreadName opener;
    Seconds opened;
    std::uint32_t calls_at_tick;

    // Once it is sent.
    std::uint64_t number;
    std::uint64_t after;
    Piece piece;
    Flight* flight;     // until the provider is done with the buffer
    Seconds resend_at;  // 0 unless it is to be sent again
    unsigned refusals;

    Hook<Batch> hook;  // among the open batches, then those to send again, then the applied ones

    [[nodiscard]] std::uint32_t call_count() const { return calls[outward] + calls[inward]; }
    [[nodiscard]] Load load() const {
        return writer.reply_size() >= writer.size() ? Load{writer.reply_size(), inward} : Load{writer.size(), outward};
    }
};

using Batches = List<Batch, &Batch::hook>;

}  // namespace railshmem
