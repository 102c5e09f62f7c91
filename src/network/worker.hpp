// What one thread can drive: endpoints on every rail, their links, the pools, and the streams of its contexts. Its lock
// guards all of it, and nothing in it waits.
#pragma once

#include <map>
#include <mutex>

#include "base/spin_lock.hpp"
#include "network/batch/receiver.hpp"
#include "network/failover/link_monitor.hpp"
#include "network/host_watch.hpp"
#include "network/link/balancer.hpp"
#include "network/progress.hpp"
#include "network/stream.hpp"
#include "network/watchdog.hpp"

namespace railshmem {

class alignas(64) Worker {
public:
    using Lock = std::unique_lock<SpinLock>;

    // Throws Error.
    Worker(unsigned its_number, const Job& its_job, const Setup& its_setup, const NodeMemory& memory,
           const Alarm& alarm);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() { rails().close(); }

    Rails& rails() { return transport.rails; }
    Peers& peers() { return transport.peers; }
    // As of the last poll that read the clock.
    [[nodiscard]] Seconds time() const { return time_; }

    // Streams.

    // They are made on first use. Null while the launcher has yet to tell of the PE, or of the node's gateway.
    Stream* stream(StreamSet& set, int pe) { return set.to(pe) ? set.to(pe) : add_stream(set, pe); }
    Stream* relay(StreamSet& set, std::uint32_t node);
    void list(StreamSet& set);
    // It has no unfinished work.
    void unlist(StreamSet& set);
    // Calls the action for each stream with unfinished work. It may finish that stream's.
    template <class Action>
    void for_each_busy(const Action& action) const {
        sets_.for_each([&](const StreamSet& set) { set.busy.for_each(action); });
    }

    // Where a stream stands in line to send.
    void wake(Stream& stream) {
        if (stream.waits_in != &ready_) move(stream, &ready_);
    }
    void set_aside(Stream& stream, Start why, Destination& blocker) {
        move(stream, why == Start::blocked ? &blocker.blocked : &refused_);
    }
    void unblock(Destination& destination);
    static void move(Stream& stream, StreamLine* line);
    [[nodiscard]] bool has_ready() const { return !ready_.empty(); }

    void opened_batch(Stream& stream);
    void closed_batch(Stream& stream);
    // Frees what only waits for more, for a stream that finds a pool or a queue empty.
    void make_room(const Destination& destination);
    // Its target keeps replies until we send another batch.
    void keep_in_mind(Destination& destination);

    // Messages of the library's own, beside the program's work. Nobody waits for them, and they never time out.

    // Stores the word after the bytes. Returns false if there is no room now.
    bool send_aside(int pe, Location to, std::span<const std::byte> bytes, Location word, std::uint64_t value);
    [[nodiscard]] bool is_aside_busy(int pe) const { return aside_ && aside_->to(pe) && !aside_->to(pe)->is_idle(); }
    [[nodiscard]] bool is_aside(const Stream& stream) const { return &stream.set() == aside_.get(); }

    // Links, in links.cpp. These three return null, and see to it, if the link is not open.

    Link* choose_link(Stream& stream, Load load);
    // For a request that touches a GPU or an extra heap: one between the NICs that are near the memory at both ends.
    Link* choose_near_link(Stream& stream, const Request& request, Load load);
    Link* if_open(Stream& stream, Link& link);

    // At start-up. A rail is good once one of its links has opened.
    void probe(int pe, RailPair rails);
    void end_probes();
    [[nodiscard]] RailSet good_rails() const { return good_rails_; }

    // The program's side.

    // Sends what a call has left to send.
    void issued();
    // Sends the open batches of the set.
    void send_batches(const StreamSet& set);
    // Sends those that this thread opened, of any set. `is_paced`: only as often as a signal may leave at once.
    void send_own_batches(bool is_paced);
    // For a wait until the present requests of the set have finished.
    void prepare_quiet(StreamSet& set);
    void close_runs();

    // Returns whether anything happened.
    bool poll(Urgency least_answered = Urgency::soon);
    // Polls for a program that will not stay, and goes on while a stream comes in.
    bool poll_in_passing();
    // For a thread that a descriptor has woken, which may have been for a connection.
    void expect_events() { events_read_ = 0; }

    [[nodiscard]] Seconds next_tick() const { return ticked_ + tuning::tick; }
    // Whether something is left that no descriptor will announce.
    [[nodiscard]] bool needs_timer() const;
    [[nodiscard]] bool is_idle() const {
        return requests.available() == requests.size() && !transport.rails.has_unsent();
    }

    SpinLock mutex;
    const unsigned number;
    const Job& job;
    const Setup& setup;
    Transport transport;
    const std::size_t payload_limit;   // of a message
    const std::size_t largest_record;  // for a put or a get
    Pool<Request> requests;
    Pool<Buffer> buffers;
    Balancer balancer;
    NativeTransfers native;
    BatchReceiver receiver;
    LinkMonitor monitor;
    Recovery recovery;
    Watchdog watchdog;
    HostWatch host_watch;
    Progress::Duty duty;

    List<Run, &Run::in_open> open_runs;
    RequestQueue refused_batches;
    std::uint64_t last_ticket = 0;
    unsigned prompt_signals = tuning::prompt_signals;  // that may still leave at once
    bool expects_quiet = true;  // the program last blocked in one, so it will want its acknowledgements at once
    bool has_filled_batch = false;

private:
    friend Rails;

    Stream* add_stream(StreamSet& set, int pe);
    StreamSet& aside();
    void run() {
        while (Stream* stream = ready_.first()) {
            move(*stream, nullptr);
            stream->advance(*this);
        }
    }
    [[nodiscard]] bool has_chores() const {
        return !refused_.empty() || transport.rails.has_unsent() || native.has_chores() || recovery.has_due();
    }
    void do_chores(std::size_t most_retries);
    void read_clock(bool is_active);
    void tick();
    void resend_refused();
    void release_replies();
    void replace_gateway(Destination& destination);

    // What a poll reports.
    void completed(void* context);
    void completed(Request& request);
    void take_proven(Link& link);
    void ended(Run& run);
    void received(std::size_t rail, const MessageHeader& header, std::span<const std::byte> payload);
    void hear_answer(Link& link, const MessageHeader& header, std::span<const std::byte> payload);
    void drain(std::size_t rail);

    // In links.cpp.
    Link* hear_unlinked(std::size_t rail, const MessageHeader& header, std::span<const std::byte> payload);
    void hear_control(Link& link, const MessageHeader& header, std::span<const std::byte> payload);
    bool has_key(Stream& stream, Link& link, Location place);
    void failed(const Rail::Failure& failure);
    void lose(Request& transfer, const std::string& reason);
    void read_events();
    void handle(std::size_t rail, const ConnectionEvent& event);
    void close_due_links();
    std::vector<Request*> in_flight_on(const Link& link) const;
    void settle(const Link& link, std::uint64_t writes_landed);
    void resend_batches(const Link& link);

    const NodeMemory& memory_;
    std::deque<Destination> destinations_;
    Table<std::uint32_t, Destination*> gateways_;  // by node
    std::vector<Destination*> keepers_;
    std::unique_ptr<StreamSet> aside_;
    List<StreamSet, &StreamSet::in_worker> sets_;
    StreamLine ready_;
    StreamLine refused_;
    List<Stream, &Stream::in_filling> filling_;  // those with an open batch, oldest first
    unsigned filling_count_ = 0;
    std::map<std::tuple<int, RailSet, RailSet>, std::vector<Link*>> near_links_;  // by PE, our rails and its rails
    std::vector<Link*> probed_;
    std::atomic<RailSet> good_rails_ = 0;

    Seconds time_ = now();
    Seconds ticked_ = time_;
    Seconds busy_at_ = 0;  // when a poll last found something, roughly
    Seconds events_read_ = 0;
    Seconds connecting_until_ = 0;  // so long every idle poll reads the events
    unsigned busy_polls_ = 0;       // since the clock was read
    bool lacked_room_ = false;      // a call did, since the monitor's last round
    bool has_bulk_ = false;         // came in the last poll
};

[[gnu::always_inline]] inline Request* Stream::take_short_batch(Worker& worker, std::uint64_t epoch) {
    const Link* link = destination_.peer->next;
    if (!link || !link->is_open() || has_busy_relay() || destination_.sender.credits_left() == 0 ||
        (!is_idle() &&
         (!queue_.empty() || epoch != epoch_ || ordering_.is_fenced() || requests_ >= tuning::requests_per_stream)))
        return nullptr;
    if (destination_.requests == 0 ? worker.requests.available() == 0
                                   : !worker.requests.has_share(destination_.requests))
        return nullptr;
    Request& batch = *worker.requests.take();
    batch.kind = {Form::batch, Request::State::sent, true, outward, 0};
    batch.fetches = 0;
    batch.epoch = epoch;
    batch.fetches_atomically = false;
    batch.writer.start(batch.message.payload);
    return &batch;
}

}  // namespace railshmem
