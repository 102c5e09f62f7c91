// One context's work toward one PE, or toward one node through its gateway.
//
// A call becomes a request at the end of the stream's queue (issue.hpp). The stream sends from the front, as order, the
// policy, windows and credits allow, and keeps each request until the worker reports it delivered. Nothing here waits.
#pragma once

#include <atomic>
#include <list>

#include "network/batch/sender.hpp"
#include "network/native/run.hpp"
#include "network/ordering.hpp"

namespace railshmem {

class Worker;
class WorkerPool;
struct StreamSet;

// A context's streams toward the PEs of one node.
struct NodeStreams {
    Stream* relay;  // null until it is first used
    unsigned busy;  // direct ones with unfinished work
};

class Stream {
public:
    // What a call is to take from the worker's pools.
    struct Need {
        unsigned requests = 1;
        unsigned buffers = 0;
    };

    Stream(StreamSet& set, Destination& destination, NodeStreams& node)
        : set_(set), destination_(destination), node_(node) {}

    [[nodiscard]] StreamSet& set() const { return set_; }
    [[nodiscard]] Destination& destination() const { return destination_; }
    [[nodiscard]] bool is_relay() const { return node_.relay == this; }
    [[nodiscard]] bool is_idle() const { return requests_ == 0; }
    [[nodiscard]] unsigned requests() const { return requests_; }
    [[nodiscard]] unsigned batches() const { return batches_; }
    [[nodiscard]] const List<Request, &Request::in_stream>& unfinished() const { return unfinished_; }
    [[nodiscard]] bool starts_phase(std::uint64_t epoch) const { return epoch != epoch_; }
    // Whether a fence stands between unfinished work and a call of that epoch.
    [[nodiscard]] bool is_fenced(std::uint64_t epoch) const {
        return !is_idle() && (epoch != epoch_ || unfinished_.first()->phase != phase_);
    }
    // The oldest unfinished request with a ticket in the range, or null. Of a relay, only those for these targets.
    [[nodiscard]] Request* oldest(std::uint64_t from, std::uint64_t to, std::uint64_t targets = ~0ULL) const;

    // Starting.

    // A stream has a limit, and so have all streams to one destination together: one that has stopped holds up no
    // other.
    bool has_room(Worker& worker, Need need);
    // There must be room. It is last in the queue, and a batch is open for records.
    Request& add(Worker& worker, std::uint64_t epoch, Form form, Direction direction, bool needs_buffer);
    // The last request, if it is still queued and a call of that epoch may become part of it. Else null.
    [[nodiscard]] Request* last_queued(std::uint64_t epoch) const { return epoch == epoch_ ? queue_.last() : nullptr; }
    // The open batch leaves as soon as it can, and takes records until then.
    void hurry(Worker& worker);
    void close_batch(Worker& worker);
    // The last request is not to leave before the one before it is delivered.
    void follow(Worker& worker, Request& data, Request& signal);

    // The two ways past the queue, which are open while it is empty and no fence holds.

    // A short batch that may be filled and sent at once, or null. It is defined in worker.hpp.
    Request* take_short_batch(Worker& worker, std::uint64_t epoch);
    // Returns false, and drops it, if the rail has no room.
    bool send_short_batch(Worker& worker, Request& batch);

    // Notes a native fetching atomic, whose update may stay in the target's NIC.
    void has_fetched();

    // Sets `run` to a new one, which is to get its first operation and then be passed to start_run.
    Start open_run(Worker& worker, std::uint64_t epoch, Run::Kind kind, Location place, Run*& run);
    // Returns false, and drops it, if it is empty.
    bool start_run(Worker& worker, Run& run);
    void close_run(Worker& worker, Run& run);
    void close_runs(Worker& worker);

    // Sending and completing.

    // Sends from the queue. If it cannot go on, the stream is set aside until that may have changed.
    void advance(Worker& worker);
    void flush(Worker& worker);

    // For a transfer or a stripe of one, which has left its link unless it is only acknowledged.
    static void acknowledged(Request& transfer);
    void delivered(Worker& worker, Request& transfer);
    void answered(Worker& worker, Request& batch);
    // It goes back into the queue: a batch that is in flight, or a transfer that has left its link with no effect.
    void send_again(Worker& worker, Request& request);

    // What the quick ways look at.
    Request* open_batch = nullptr;
    std::array<Run*, Run::kinds> runs{};  // the open ones
    Run* word_run = Run::none();          // that of the puts, if it takes words

    // The worker's books on it.
    Hook<Stream> in_line;
    Hook<Stream> in_unflushed;
    bool needs_flush = false;  // for such an atomic
    Hook<Stream> in_set;
    Hook<Stream> in_filling;
    void* waits_in = nullptr;     // the StreamLine that holds it
    ThreadName opener = nullptr;  // of the open batch
    unsigned ticks_open = 0;
    unsigned calls_at_tick = 0;
    Seconds stalled = 0;
    Link* last_tried = nullptr;
    const char* routine = nullptr;  // that began its unfinished work

private:
    [[nodiscard]] bool has_busy_relay() const { return node_.relay && !node_.relay->is_idle(); }
    void enter(Worker& worker, Request& request, std::uint64_t epoch);
    void enter_phase(std::uint64_t epoch);
    bool may_leave(Worker& worker, Request& request);
    [[nodiscard]] bool has_work_before(std::uint64_t phase) const;
    Ordering::Verdict judge(Worker& worker, Form form) const;
    std::optional<Start> send_first(Worker& worker, Request& request);
    [[nodiscard]] Urgency urgency(const Worker& worker) const;
    bool send_batch(Worker& worker, Request& batch, Link& link, bool is_timed);
    void sent_batch(Worker& worker, Request& batch, Link& link, Seconds time);
    void sent_in_full(Worker& worker, Request& request);
    void take_off_link(Worker& worker, Request& batch, bool is_delivered);
    void finish(Worker& worker, Request& request);
    void go_on(Worker& worker);

    StreamSet& set_;
    Destination& destination_;
    NodeStreams& node_;
    RequestQueue queue_;  // what is to be sent again, by phase, and then the rest in the program's order
    List<Request, &Request::in_stream> unfinished_;  // oldest first
    Ordering ordering_;
    std::uint64_t epoch_ = 0;  // the context's, when the last request began
    std::uint64_t phase_ = 0;  // of that request
    unsigned requests_ = 0;
    unsigned batches_ = 0;
    unsigned buffers_ = 0;
    unsigned held_signals_ = 0;  // whose data has left the queue; a fence must wait for them
    unsigned run_length_ = tuning::shortest_run;
};

using StreamLine = List<Stream, &Stream::in_line>;

// What the streams of all contexts to one PE, or to one node, have in common.
struct Destination {
    Destination(Peer& first, std::uint32_t node_number) : peer(&first), sender(node_number != 0), node(node_number) {}

    Peer* peer;  // the target, or the present gateway
    unsigned requests = 0;
    unsigned buffers = 0;
    unsigned stripes = 0;
    StreamLine blocked;  // until something is delivered here
    BatchSender sender;
    bool is_keeping = false;  // replies for us, and so listed with the worker

    std::uint32_t node;  // 0 for a PE
    std::size_t gateway_changes = 0;
    Seconds gateway_changed = 0;
    Seconds gateway_trial = 0;  // how long the present one may stay in any case
};

// One context's streams. It lies on cache lines of its own, since different threads use different contexts.
struct alignas(64) StreamSet {
    StreamSet(Worker& its_worker, const Nodes& all, bool for_control, Batching when)
        : worker(its_worker),
          direct(all.pes()),
          nodes(all.count()),
          batches(when == Batching::on),
          batching(when),
          is_control(for_control) {}

    [[nodiscard]] Stream* to(int pe) const { return direct[static_cast<unsigned>(pe)]; }
    [[nodiscard]] std::uint64_t present_epoch() const { return epoch.load(std::memory_order_relaxed); }
    [[nodiscard]] bool uses_batches() const { return batches.load(std::memory_order_relaxed); }
    [[nodiscard]] bool is_in_session() const { return in_batch_session.load(std::memory_order_relaxed); }
    // Returns whether one was on.
    bool set_batch_session(bool is_on) {
        batches.store(batching == Batching::on || (is_on && batching == Batching::automatic),
                      std::memory_order_relaxed);
        return in_batch_session.exchange(is_on, std::memory_order_relaxed);
    }

    Worker& worker;
    ZeroedArray<Stream*> direct;  // by PE; null until it is first used
    ZeroedArray<NodeStreams> nodes;
    std::atomic<std::uint64_t> epoch = 0;  // each fence gives it a value that it has never had
    std::atomic<bool> in_batch_session = false;
    std::atomic<bool> batches;  // whether small puts and gets become records now
    Batching batching;          // `automatic`: only in a session
    // Control messages are the library's own. Each leaves at once, and nobody waits for its acknowledgement.
    bool is_control;
    bool prefers_gateways = false;  // for control messages that need no order, and may wait for a flush
    bool is_listed = false;         // with its worker, as it is at least while it has unfinished work
    unsigned busy_count = 0;
    List<Stream, &Stream::in_set> busy;        // those with unfinished work
    std::array<std::uint64_t, 2> completed{};  // calls, by direction
    std::uint64_t awaited = 0;                 // someone waits for the requests up to this ticket
    WorkerPool* pool = nullptr;
    std::uint64_t serial = 0;  // in that
    List<Stream, &Stream::in_unflushed> unflushed;
    Hook<StreamSet> in_worker;
    std::list<Stream> streams;
};

// Names the request that still needs the caller's buffer, if one does.
struct Ticket {
    [[nodiscard]] bool is_done() const {
        if (!request || request->ticket != number) return true;
        return request->rare.run ? request->rare.run->is_back() : request->has_let_go();
    }

    Request* request = nullptr;
    std::uint64_t number = 0;
};

}  // namespace railshmem
