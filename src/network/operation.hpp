// The books on unfinished work. A context has a Channel; a Channel has a Stream for each target with unfinished
// work; a Stream has Operations, which own whatever is in flight for them.
#pragma once

#include <atomic>

#include "base/containers.hpp"
#include "network/balancer.hpp"
#include "network/batch.hpp"
#include "network/ordering.hpp"

namespace railshmem {

struct Stream;

// One stripe, atomic or batch on its way.
struct Piece {
    Load load;
    std::size_t link = 0;
    Seconds sent = 0;
};

// A batch, or one native put, get or atomic of any size. It lives in registered memory.
struct Operation {
    BatchWriter batch;
    MessageBuffer* buffer;  // a batch's message, or the copy of a put's source
    Piece message;          // a batch's, once it is sent
    bool unanswered;        // a batch that is sent but not yet known to be applied

    Form form;
    bool follows_fence;
    bool is_timed;          // whether the answer comes at once, and so measures the rail
    std::uint32_t pending;  // completions and answers still to come
    std::uint64_t ticket;   // grows with each operation of the PE; 0 once finished
    Stream* stream;
    Operation* signal;  // held back until this one is delivered, or null
    const char* routine;
    Hook<Operation> in_queue;
    Hook<Operation> in_channel;

    std::byte* local;  // for an atomic, where the old value goes, or null
    Location remote;
    std::size_t unsent;  // bytes; for a batch, 1 until it is sent
    Atomic atomic;
    union {
        AtomicWords words;
        std::array<std::byte, 64> small_source;
    };
};

struct Channel;

struct Stream {
    Operation* open = nullptr;   // the batch that still takes records; the last in the queue
    std::uint64_t fences = 0;    // the channel's count, when work last came
    bool was_idle = false;       // the open batch found no other unfinished, so it leaves at once
    bool fence_pending = false;  // the open batch holds a fence, so the next operation must follow it
    bool is_due = false;         // the open batch leaves as soon as those before it have
    unsigned operations = 0;
    unsigned batches = 0;
    unsigned buffers = 0;
    unsigned held_signals = 0;   // whose data has left the queue; a fence in the queue must wait for them
    std::size_t last_tried = 0;  // link
    Seconds stalled = 0;
    Channel* channel = nullptr;
    Peer* peer = nullptr;
    Ordering ordering;
    List<Operation, &Operation::in_queue> queue;  // not yet sent in full, in the program's order
    Hook<Stream> in_active;
    Hook<Stream> in_backlog;
};

struct Channel {
    // Pieces, by direction.
    struct Counts {
        std::array<std::uint64_t, 2> issued{};
        std::array<std::uint64_t, 2> completed{};
    };

    Channel(int pes, bool for_notes) : streams(static_cast<std::size_t>(pes)), carries_notes(for_notes) {}

    ZeroedArray<Stream*> streams;
    std::atomic<std::uint64_t> fences = 0;
    std::atomic<bool> in_batch_session = false;
    // Notes are the library's own small messages. Each leaves at once, and nobody waits for its receipt.
    bool carries_notes;
    List<Operation, &Operation::in_channel> unfinished;  // oldest first
    Counts counts;
};

}  // namespace railshmem
