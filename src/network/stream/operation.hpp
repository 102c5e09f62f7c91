// The books on unfinished work. A context has a Channel; a Channel has a Stream for each hop with unfinished work; a
// Stream has Operations, which own whatever is in flight for them.
#pragma once

#include <atomic>

#include "base/settings.hpp"
#include "network/batch/aggregator.hpp"
#include "network/native/volley.hpp"
#include "network/stream/ordering.hpp"

namespace railshmem {

struct Stream;
struct Channel;

// What binds an operation that touches a GPU or an extra heap to certain links.
struct Detour {
    RailSet ours = any_rail;  // those near the local memory
    Location place{};         // in the extra heap that it touches, if any
};

// A batch or a transfer, as its form says. Either counts its calls, and may own a buffer, in the fields of the batch.
struct Operation : Batch, Transfer {
    enum class State : std::uint8_t {
        finished,
        filling,  // a batch that takes records, last in its stream's queue
        due,      // the same, but it leaves as soon as those before it have
        queued,   // not yet sent in full
        held,     // a signal that stands aside until its data is delivered
        sent,
    };

    [[nodiscard]] bool is_open() const { return state == State::filling || state == State::due; }

    // Whether a transfer that is not finished is nevertheless done with the program's buffers.
    [[nodiscard]] bool has_let_go() const {
        return form != Form::batch && state == State::sent && pieces == acknowledged + (volley && volley->is_back());
    }

    State state;
    bool follows_fence;
    bool has_detour;
    std::uint64_t first_epoch;
    std::uint64_t ticket;  // grows with each operation of the worker; 0 once finished
    Stream* stream;
    Operation* signal;  // held until this one is delivered, or null
    const char* routine;
    Hook<Operation> in_queue;
    Hook<Operation> in_stream;
    Hook<Operation> in_channel;
    Detour detour;
};

struct Share;

struct Stream {
    // Where it stands in line to send.
    enum class Place : std::uint8_t {
        none,  // it has nothing to send, or waits for its own deliveries
        ready,
        blocked,  // until something is delivered to the hop of `blocker`
        refused,  // by a rail
    };

    std::array<Volley*, Volley::kinds> volleys{};  // the open ones
    Channel* channel = nullptr;
    Hop hop{};
    Share* share = nullptr;
    Ordering ordering;
    List<Operation, &Operation::in_queue> queue;        // in the program's order
    List<Operation, &Operation::in_stream> unfinished;  // oldest first
    std::uint64_t epoch = 0;                            // the channel's, when work last came
    bool fence_pending = false;  // the last batch holds a fence, so the next operation must follow it
    unsigned operations = 0;
    unsigned batches = 0;
    unsigned buffers = 0;
    unsigned held_signals = 0;  // whose data has left the queue; a fence in the queue must wait for them
    Link* last_tried = nullptr;
    Seconds stalled = 0;
    Place place = Place::none;
    Share* blocker = nullptr;
    Hook<Stream> in_line;
    Hook<Stream> in_active;
};

using Line = List<Stream, &Stream::in_line>;

// What the streams of all channels to one hop have in common.
struct Share {
    unsigned operations = 0;
    unsigned buffers = 0;
    Line blocked;
};

// On cache lines of its own, since different threads use different channels.
struct alignas(64) Channel {
    struct Island {
        Stream* relay;
        unsigned direct_streams;
        bool was_relayed;
    };

    Channel(const Islands& all, unsigned worker_number, bool for_notes, Batching when = Batching::on)
        : aggregator(all),
          direct(all.pes()),
          islands(all.count()),
          worker(worker_number),
          batches(when == Batching::on),
          batching(when),
          carries_notes(for_notes) {}

    [[nodiscard]] Stream*& stream(Hop hop) const {
        return hop.is_gateway ? islands[hop.number].relay : direct[hop.number];
    }

    // Returns whether one was on.
    bool set_batch_session(bool is_on) {
        batches.store(batching == Batching::on || (is_on && batching == Batching::automatic),
                      std::memory_order_relaxed);
        return in_batch_session.exchange(is_on, std::memory_order_relaxed);
    }

    Aggregator aggregator;
    ZeroedArray<Stream*> direct;  // by PE
    ZeroedArray<Island> islands;
    std::atomic<std::uint64_t> epoch = 0;  // each fence gives it a value that it has never had
    unsigned worker;
    unsigned streams = 0;
    std::atomic<bool> in_batch_session = false;
    std::atomic<bool> batches;  // whether small puts and gets become records now
    Batching batching;          // `automatic`: only in a session
    // Notes are the library's own small messages. Each leaves at once, and nobody waits for its receipt.
    bool carries_notes;
    List<Operation, &Operation::in_channel> unfinished;  // oldest first
    std::array<std::uint64_t, 2> completed{};            // calls, by direction
    VolleyList volleys;                                  // the open ones
    std::uint64_t awaited = 0;                           // someone waits for the operations up to this ticket
    Hook<Channel> in_busy;
};

}  // namespace railshmem
