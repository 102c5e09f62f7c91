#include "network/stream.hpp"

#include "network/worker.hpp"

namespace railshmem {

using State = Request::State;
using Admission = Ordering::Verdict;

Request* Stream::oldest(std::uint64_t from, std::uint64_t to, std::uint64_t targets) const {
    for (Request* request = unfinished_.first(); request && request->ticket <= to; request = request->in_stream.next)
        if (request->ticket >= from && (!is_relay() || (request->targets & targets) != 0)) return request;
    return nullptr;
}

// Starting.

bool Stream::has_room(Worker& worker, Need need) {
    const bool is_full =
        requests_ + need.requests > tuning::requests_per_stream || buffers_ + need.buffers > tuning::buffers_per_stream;
    if (!is_full && worker.requests.has_share(destination_.requests, need.requests) &&
        (need.buffers == 0 || worker.buffers.has_share(destination_.buffers, need.buffers)))
        return true;
    is_full ? flush(worker) : worker.make_room(destination_);
    return false;
}

inline void Stream::enter_phase(std::uint64_t epoch) { phase_ += std::exchange(epoch_, epoch) != epoch; }

[[gnu::always_inline]] inline void Stream::enter(Worker& worker, Request& request, std::uint64_t epoch) {
    enter_phase(epoch);
    request.phase = phase_;
    request.first_epoch = request.epoch = epoch;
    request.ticket = ++worker.last_ticket;
    request.stream = this;
    unfinished_.append(&request);
    ++destination_.requests;
    if (requests_++ > 0) return;
    routine = current_call.routine;
    node_.busy += !is_relay();
    ++set_.busy_count;
    set_.busy.append(this);
    if (!set_.is_listed) worker.list(set_);
}

Request& Stream::add(Worker& worker, std::uint64_t epoch, Form form, Direction direction, bool needs_buffer) {
    if (open_batch) close_batch(worker);
    Request& request = *worker.requests.take();
    request.kind = {form, form == Form::batch ? State::filling : State::queued, false, direction, 0};
    request.fetches = 0;
    request.number = request.targets = 0;
    request.holds_fence = request.fetches_atomically = false;
    enter(worker, request, epoch);
    if (needs_buffer) request.rare.buffer = Buffer::take(worker.buffers, destination_.buffers);
    buffers_ += needs_buffer;
    if (form == Form::batch) {
        ++batches_;
        request.writer.start({request.rare.buffer->message.payload.data(), worker.payload_limit});
        request.reaches_data = is_relay() || destination_.peer->same_executable;
        open_batch = &request;
        worker.opened_batch(*this);
    } else if (queue_.empty()) {
        worker.wake(*this);
    }
    queue_.append(&request);
    return request;
}

void Stream::hurry(Worker& worker) {
    if (std::exchange(open_batch->kind.state, State::due) == State::filling && queue_.first() == open_batch)
        worker.wake(*this);
}

// Records are applied in order, so a fence inside a batch only concerns the requests around it. Those behind it get
// their new phase from the epoch, which has changed since the batch began.
void Stream::close_batch(Worker& worker) {
    hurry(worker);
    Request& batch = *std::exchange(open_batch, nullptr);
    batch.kind.state = State::queued;
    if (std::exchange(batch.holds_fence, false)) batch.phase = ++phase_;
    worker.closed_batch(*this);
}

// A lone signal is quickest behind a fence, where it may follow its data at once. Among other work, fences would let
// one transfer go at a time, so the signal steps out of the queue until its data is delivered.
void Stream::follow(Worker& worker, Request& data, Request& signal) {
    if (open_batch) close_batch(worker);
    if (requests_ <= 2 || signal.phase != data.phase) return void(signal.phase = ++phase_);
    data.rare.signal = &signal;
    queue_.remove(&signal);
    signal.kind.state = State::held;
}

// Past the queue.

// Of a small batch.
[[gnu::always_inline]] inline Urgency Stream::urgency(const Worker& worker) const {
    if (requests_ > tuning::sparse_calls || 2 * destination_.sender.credits_left() <= tuning::credits)
        return Urgency::now;
    return set_.is_control ? Urgency::lazy : worker.expects_quiet ? Urgency::now : Urgency::soon;
}

// The books are done once the message is on its way.
bool Stream::send_short_batch(Worker& worker, Request& batch) {
    const Peer& peer = *destination_.peer;
    Link& link = *peer.next;
    const Seconds time = peer.times_next ? now() : 0;
    batch.after = is_idle() || !worker.rails().limits().can_cut ? 0 : ordering_.predecessor(link);
    if (!destination_.sender.send_short(batch, link, peer.times_next ? Urgency::now : urgency(worker), worker.rails()))
        return worker.requests.give_back(&batch), false;
    sent_batch(worker, batch, link, time);
    enter(worker, batch, batch.epoch);
    ++batches_;
    ordering_.enter(phase_);
    ordering_.sent(batch);
    if (peer.usable_count > 1) worker.balancer.chosen(link, batch.load(), worker.time());
    return true;
}

// A call that finds the rail full polls and tries again, which costs less than a request in the queue.
Start Stream::open_run(Worker& worker, std::uint64_t epoch, Run::Kind kind, Location place, Run*& run) {
    if (runs[kind]) close_run(worker, *runs[kind]);
    if (!queue_.empty() || has_busy_relay() || (held_signals_ > 0 && epoch != epoch_)) return Start::refused;
    if (!has_room(worker, {})) return Start::blocked;
    enter_phase(epoch);
    ordering_.enter(phase_);
    Peer& peer = *destination_.peer;
    const Form form = Run::form_of(kind);
    const Admission verdict = judge(worker, form);
    const bool is_chosen = verdict == Admission::anywhere && (form != Form::atomic || !peer.home);
    Link* link = is_chosen ? peer.next : verdict == Admission::follow ? ordering_.link() : peer.home;
    if (verdict == Admission::wait || !link || !link->is_open() || (is_chosen && peer.times_next) ||
        (Run::direction_of(kind) == outward && worker.native.holds_back_writes(*link)))
        return Start::refused;
    run = worker.native.open_run(kind, *link, place, run_length_, worker.rails());
    if (!run) return worker.make_room(destination_), is_idle() ? Start::refused : Start::blocked;
    run->epoch = epoch;
    if (is_chosen && peer.usable_count > 1) worker.balancer.chosen(*link, {0, Run::direction_of(kind)}, worker.time());
    return Start::started;
}

bool Stream::start_run(Worker& worker, Run& run) {
    if (run.posted() == 0) return worker.native.close_run(run, worker.rails()), false;
    Request& request = *(run.request = worker.requests.take());
    request.kind = {Run::form_of(run.kind), State::sent, false, Run::direction_of(run.kind), 0};
    request.fetches = 0;
    request.rare.run = &run;
    request.link = last_tried = run.link;
    enter(worker, request, run.epoch);
    ordering_.sent(request);
    run.mutex = &worker.mutex;
    run.posted_at_tick = 0;
    if (run.kind == Run::fetches) has_fetched();
    runs[run.kind] = &run;
    if (run.kind == Run::puts && run.takes(sizeof(std::uint64_t))) word_run = &run;
    worker.open_runs.append(&run);
    worker.rails().posted(*run.link, 0);
    return true;
}

[[gnu::noinline]] void Stream::close_run(Worker& worker, Run& run) {
    runs[run.kind] = nullptr;
    if (run.kind == Run::puts) word_run = Run::none();
    worker.open_runs.remove(&run);
    run_length_ = std::clamp(2 * std::max(run.posted(), run.next == run.end ? run_length_ : 0), tuning::shortest_run,
                             tuning::longest_run);
    if (worker.native.close_run(run, worker.rails()) == NativeTransfers::Progress::delivered)
        delivered(worker, *run.request);
}

void Stream::has_fetched() {
    if (set_.worker.setup.provider.caches_fetches && !std::exchange(needs_flush, true)) set_.unflushed.append(this);
}

void Stream::close_runs(Worker& worker) {
    for (Run* run : runs)
        if (run) close_run(worker, *run);
}

// Sending.

[[gnu::noinline]] void Stream::flush(Worker& worker) {
    close_runs(worker);
    if (worker.native.has_needed_flushes()) worker.native.flush(*destination_.peer, worker.rails());
}

void Stream::advance(Worker& worker) {
    bool has_sent = false;
    bool is_awaited = false;
    while (Request* request = queue_.first()) {
        if (!may_leave(worker, *request)) break;
        const bool awaits_proof =
            request->kind.form == Form::write && (request->rare.signal || request->ticket <= set_.awaited);
        const std::optional<Start> start = send_first(worker, *request);
        if (!start) break;
        if (*start != Start::started) {
            // One that has had its turn lines up again, so that it is set aside behind those that have not.
            has_sent&& worker.has_ready() ? worker.wake(*this) : worker.set_aside(*this, *start, destination_);
            break;
        }
        has_sent = true;
        is_awaited |= awaits_proof;
    }
    if (is_awaited) flush(worker);
}

// What is sent again has passed these checks before.
bool Stream::may_leave(Worker& worker, Request& request) {
    if (request.kind.state == State::filling) return false;
    if (request.kind.form == Form::batch && std::exchange(request.holds_fence, false)) request.phase = ++phase_;
    if (!request.rare.is_repeat) {
        if (held_signals_ > 0 && request.phase > ordering_.phase()) return flush(worker), false;
        // A relayed batch never waits for a direct one, whose PE may be stopped.
        if (has_busy_relay() && !is_relay()) {
            Stream& relay = *node_.relay;
            const Request* earlier =
                relay.oldest(0, request.ticket, 1ULL << worker.job.nodes.place_of(destination_.peer->pe).index);
            if (earlier && earlier->first_epoch != request.epoch) {
                if (earlier->is_open()) relay.hurry(worker);
                return worker.set_aside(*this, Start::blocked, relay.destination_), false;
            }
        }
    }
    ordering_.enter(request.phase);
    // A repeat must not wait for others of its own phase, which the target may refuse until it has come.
    if (request.rare.is_repeat && ordering_.is_fenced() && !has_work_before(request.phase)) ordering_.lift_fence();
    return true;
}

bool Stream::has_work_before(std::uint64_t phase) const {
    for (const Request* other = unfinished_.first(); other; other = other->in_stream.next)
        if (other->phase < phase && other->kind.form != Form::read) return true;
    return false;
}

// A provider that copies one write after another puts no barrier between them.
Admission Stream::judge(Worker& worker, Form form) const {
    const Admission verdict = ordering_.admit(form, worker.rails().limits().can_cut);
    if (verdict != Admission::follow) return verdict;
    const Link& link = *ordering_.link();
    const bool is_at_risk = form == Form::write && !stores_keep_order && !worker.setup.provider.offloads_rma;
    return is_at_risk || !link.is_open() || link.health != Link::Health::up || link.peer != destination_.peer
               ? Admission::wait
               : verdict;
}

// Sends the request, or a stripe of it. Returns nothing if a fence holds it back.
std::optional<Start> Stream::send_first(Worker& worker, Request& request) {
    Peer& peer = *destination_.peer;
    const Form form = request.kind.form;
    const Load load = form == Form::batch ? request.load() : worker.native.next_load(request);
    const Admission verdict = judge(worker, form);
    // A transfer of several stripes does better to wait one round trip, and then have all rails.
    const bool wants_choice =
        request.rare.is_bound || (form != Form::batch && peer.usable_count > 1 && request.size > load.size);
    if (verdict == Admission::wait || (verdict == Admission::follow && wants_choice))
        return flush(worker), std::nullopt;
    if (form == Form::batch && request.number == 0 && destination_.sender.credits_left() == 0) return Start::blocked;

    const bool is_chosen =
        verdict == Admission::anywhere && !request.rare.is_bound && (form != Form::atomic || !peer.home);
    Link* const link = is_chosen                      ? worker.choose_link(*this, load)
                       : verdict == Admission::follow ? ordering_.link()
                       : request.rare.is_bound        ? worker.choose_near_link(*this, request, load)
                                                      : worker.if_open(*this, *peer.home);
    if (!link) return Start::refused;
    const bool is_timed = is_chosen && load.is_small() && worker.balancer.wants_timing(*link, worker.time());
    if (form == Form::batch) {
        if (!send_batch(worker, request, *link, is_timed)) return Start::refused;
        ordering_.sent(request);
        sent_in_full(worker, request);
    } else {
        const auto [start, posted] =
            worker.native.start(request, *link, destination_.stripes, is_timed ? now() : 0, worker.rails());
        if (start == Start::refused) worker.make_room(destination_);
        if (start != Start::started) return start;
        ordering_.sent(*posted);
        if (posted == &request || request.size == 0) sent_in_full(worker, request);
        if (posted->rare.is_silent) worker.native.await_follower(*posted);
    }
    if (is_chosen && peer.usable_count > 1) worker.balancer.chosen(*link, load, worker.time());
    if (request.rare.is_bound) worker.balancer.took_turn(*link, load);
    return Start::started;
}

bool Stream::send_batch(Worker& worker, Request& batch, Link& link, bool is_timed) {
    const Load load = batch.load();
    is_timed |= !load.is_small() && (!batch.is_open() || link.peer->usable_count > 1 || load.direction == inward);
    const bool is_urgent = is_timed || batch.number != 0 || 2 * worker.buffers.available() < worker.buffers.size();
    const Seconds time = is_timed ? now() : 0;
    batch.after = worker.rails().limits().can_cut ? ordering_.predecessor(link) : 0;
    if (!destination_.sender.send(batch, link, is_urgent ? Urgency::now : urgency(worker), worker.rails()))
        return false;
    sent_batch(worker, batch, link, time);
    return true;
}

// `time` is 0 unless it is timed.
void Stream::sent_batch(Worker& worker, Request& batch, Link& link, Seconds time) {
    batch.link = last_tried = &link;
    ++link.batches;
    if (time != 0) link.sent(batch.load(), batch.rare.time = time);
    if (destination_.sender.has_kept_replies()) worker.keep_in_mind(destination_);
    Traffic& traffic = worker.rails().of(link).traffic;
    ++traffic.operations;
    traffic.bytes[outward] += batch.writer.size();
    traffic.bytes[inward] += batch.writer.reply_size();
}

void Stream::sent_in_full(Worker& worker, Request& request) {
    if (&request == open_batch) close_batch(worker);
    request.kind.state = State::sent;
    held_signals_ += !std::exchange(request.rare.is_repeat, false) && request.rare.signal;
    queue_.remove(&request);
}

// Completing.

void Stream::acknowledged(Request& transfer) {
    if (transfer.rare.whole) ++transfer.rare.whole->rare.acknowledged;
}

void Stream::delivered(Worker& worker, Request& transfer) {
    ordering_.left(transfer);
    Request* whole = transfer.rare.whole;
    if (whole) {
        whole->rare.acknowledged -= transfer.kind.state == State::acknowledged;
        worker.native.give_back(transfer, destination_.stripes);
    }
    if (!whole || (--whole->rare.stripes == 0 && whole->kind.state == State::sent))
        finish(worker, whole ? *whole : transfer);
    go_on(worker);
}

[[gnu::always_inline]] inline void Stream::take_off_link(Worker& worker, Request& batch, bool is_delivered) {
    Link& link = *std::exchange(batch.link, nullptr);
    --link.batches;
    if (is_delivered) link.answered();
    if (const Seconds sent = std::exchange(batch.rare.time, 0); batch.kind.state == State::refused)
        worker.refused_batches.remove(&batch);
    else if (sent != 0)
        is_delivered ? link.delivered(batch.load(), sent, now()) : link.lost(batch.load());
    ordering_.left(batch);
}

// An earlier copy of one that is in the queue again may have arrived after all.
void Stream::answered(Worker& worker, Request& batch) {
    destination_.sender.answered(batch);
    batch.link ? take_off_link(worker, batch, true) : queue_.remove(&batch);
    --batches_;
    finish(worker, batch);
    go_on(worker);
}

void Stream::send_again(Worker& worker, Request& request) {
    request.kind.form == Form::batch ? take_off_link(worker, request, false) : ordering_.left(request);
    ordering_.scatter();
    request.kind.state = State::queued;
    request.rare.is_repeat = true;
    // A batch waits for the one that was sent before it, and the last reply buffer is only for the oldest.
    const auto precedes = [&](const Request& other) {
        if (other.phase != request.phase) return other.phase < request.phase;
        return other.kind.form != Form::batch || request.kind.form != Form::batch || other.number < request.number;
    };
    Request* next = queue_.first();
    while (next && next->rare.is_repeat && precedes(*next)) next = next->in_queue.next;
    queue_.insert_before(next, &request);
    worker.wake(*this);
    worker.unblock(destination_);
}

[[gnu::always_inline]] inline void Stream::finish(Worker& worker, Request& request) {
    if (Request* signal = request.rare.signal) [[unlikely]] {
        Request* next = queue_.first();
        while (next && next->rare.is_repeat) next = next->in_queue.next;
        signal->kind.state = State::queued;
        queue_.insert_before(next, signal);
        --held_signals_;
    }
    if (request.rare.buffer) request.rare.buffer->release(), --buffers_;
    if (request.rare.run) worker.native.give_back(*request.rare.run);
    set_.completed[request.kind.direction] += request.kind.calls;
    set_.completed[inward] += request.fetches;
    request.ticket = 0;
    request.rare = {};
    unfinished_.remove(&request);
    worker.requests.give_back(&request);
    --destination_.requests;
    if (--requests_ > 0) return;
    node_.busy -= !is_relay();
    --set_.busy_count;
    set_.busy.remove(this);
    if (waits_in) worker.move(*this, nullptr);
}

// A sparse batch has waited only for those before it.
[[gnu::always_inline]] inline void Stream::go_on(Worker& worker) {
    stalled = 0;
    if (!destination_.blocked.empty()) worker.unblock(destination_);
    Request* waiting = queue_.first();
    if (!waiting) return;
    if (waiting->kind.state == State::filling && batches_ == 1 && waiting->call_count() <= tuning::sparse_calls &&
        !set_.is_in_session())
        waiting->kind.state = State::due;
    if (waiting->kind.state != State::filling) worker.wake(*this);
}

}  // namespace railshmem
