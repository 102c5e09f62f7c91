// One thing in flight, or waiting to be.
#pragma once

#include "network/link/link.hpp"
#include "network/link/records.hpp"

namespace railshmem {

class Stream;
struct Run;

// How a request travels.
enum class Form : std::uint8_t {
    batch,  // as records in a message
    write,  // as one of the provider's own operations
    read,
    atomic,
    message,  // one posting of a message; it belongs to no stream
    flush,    // a read that proves earlier writes visible; nor does this
};

// It lives in registered memory.
struct Request {
    enum class State : std::uint8_t {
        free,
        filling,  // a batch that takes records, last in its stream's queue
        due,      // the same, but it leaves as soon as it can
        queued,
        held,  // a signal, out of the queue until its data is delivered
        sent,
        refused,       // a batch, to be sent again at `time`
        acknowledged,  // a write whose source is free, and which waits for a flush
        failed,        // the provider has given it back, and its link's count will tell whether it landed
    };

    // What few requests need. It is all zeros in a free one.
    struct Rare {
        Request* whole;   // of which this is a stripe
        Request* signal;  // held until this one is delivered
        Buffer* buffer;
        Run* run;                    // whose small operations it stands for
        Seconds time;                // when it was sent, if it is timed
        std::uint32_t stripes;       // unfinished
        std::uint32_t acknowledged;  // of those
        std::uint8_t failures;
        bool is_repeat;      // it is in the queue for the second time
        bool is_bounced;     // its data passes through the buffer
        bool is_unattended;  // it is to go on while nobody polls
        bool is_bound;       // it touches a GPU or an extra heap, and so takes only some links
        bool is_silent;      // a write with no completion, which a later one or a flush proves
        bool writes_device;
        bool is_read_back;  // such a write has completed, and its last byte is being read
    };

    // What every request has.
    struct Kind {
        Form form;
        State state;
        bool is_inline;  // its data passes through `bytes`
        Direction direction;
        std::uint32_t calls;  // of the program's, in that direction
    };

    [[nodiscard]] bool is_open() const { return kind.state == State::filling || kind.state == State::due; }
    [[nodiscard]] Load load() const {
        if (kind.form != Form::batch) return {size, kind.direction};
        return writer.reply_size() >= writer.size() ? Load{writer.reply_size(), inward} : Load{writer.size(), outward};
    }
    [[nodiscard]] std::uint32_t call_count() const { return kind.calls + fetches; }
    // Whether a transfer that is not finished is nevertheless done with the program's buffers.
    [[nodiscard]] bool has_let_go() const {
        return kind.state == State::acknowledged ||
               (kind.state == State::sent && rare.stripes > 0 && rare.stripes == rare.acknowledged);
    }
    MessageHeader& header() { return rare.buffer ? rare.buffer->message.header : message.header; }

    PostContext context;

    // What adding a record touches lies together. A batch's `calls` are outward.
    Kind kind;
    BatchWriter writer;
    std::uint64_t epoch;    // its context's, when its last record came
    std::uint64_t targets;  // of a relayed batch: a bit for each index on the node
    std::uint32_t fetches;  // a batch's inward calls
    bool reaches_data;      // the target's static variables are like ours
    bool holds_fence;       // one lies between two of its records
    bool fetches_atomically;
    AtomicOp op;

    std::uint64_t ticket;  // never falls along its stream; 0 once finished
    std::uint64_t phase;   // grows with each fence of its stream
    std::uint64_t number;  // of a batch to its destination, or of a write on its link
    Stream* stream;
    Link* link;        // null unless it is in flight there
    std::byte* local;  // the program's; for an atomic, where the old value goes, or null
    Location remote;
    std::size_t size;  // what is left of it, if it is cut into stripes
    Hook<Request> in_stream;
    Hook<Request> in_queue;  // of its stream, or in the list that goes with its state

    Rare rare;
    std::uint64_t first_epoch;  // of a batch
    std::uint64_t after;        // the number of the batch that must be applied before it, or 0
    std::size_t ahead;          // for the window; while it is cut into stripes, its whole size
    RailSet near;               // ours, if it is bound
    union {
        std::array<std::byte, sizeof(ShortMessage)> bytes;
        ShortMessage message;
        AtomicWords words;
    };
};

using RequestQueue = List<Request, &Request::in_queue>;

}  // namespace railshmem
