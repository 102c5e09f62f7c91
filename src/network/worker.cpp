// A worker's streams, its polling and its tick. What concerns its connections is in links.cpp.
#include "network/worker.hpp"

#include "base/backoff.hpp"
#include "network/issue.hpp"

namespace railshmem {

using State = Request::State;

Worker::Worker(unsigned its_number, const Job& its_job, const Setup& its_setup, const NodeMemory& memory,
               const Alarm& alarm)
    : number(its_number),
      job(its_job),
      setup(its_setup),
      transport{Rails(job, setup, number == 0), Peers(job), Connector(job, number)},
      payload_limit(rails().payload_limit()),
      largest_record(std::min(tuning::largest_record, payload_limit - 32)),
      requests(setup.capacities.requests),
      buffers(setup.capacities.buffers),
      balancer(setup.settings.policy, setup.local_rank, setup.seed),
      native(setup, rails()),
      // No batch comes to a spare worker.
      receiver(job, memory, number == 0 ? setup.capacities.replies : 1, rails()),
      monitor(job, setup, memory),
      watchdog(job, setup.settings.timeout_seconds),
      host_watch(job, memory, setup.settings.timeout_seconds),
      duty(alarm),
      memory_(memory) {
    rails().register_local(buffers.bytes());
    rails().register_local(requests.bytes());
}

// Streams.

Stream* Worker::add_stream(StreamSet& set, int pe) {
    Peer* peer = peers().target(pe);
    if (!peer) return nullptr;
    Destination*& destination = peer->destinations[0];
    if (!destination) destination = &destinations_.emplace_back(*peer, 0);
    return set.direct[static_cast<std::size_t>(pe)] =
               &set.streams.emplace_back(set, *destination, set.nodes[job.nodes.place_of(pe).node]);
}

Stream* Worker::relay(StreamSet& set, std::uint32_t node) {
    NodeStreams& streams = set.nodes[node];
    if (streams.relay) return streams.relay;
    Destination*& destination = gateways_[node];
    if (!destination) {
        Peer* gateway = peers().target(job.nodes.gateway(node, 0));
        if (!gateway) return nullptr;
        gateway->destinations[1] = destination = &destinations_.emplace_back(*gateway, node);
    }
    return streams.relay = &set.streams.emplace_back(set, *destination, streams);
}

// The old gateway may still apply what it has, and answer: the node's gateways share their duplicate filters.
void Worker::replace_gateway(Destination& destination) {
    const Seconds tenure = time_ - destination.gateway_changed;
    Seconds& trial = destination.gateway_trial;
    Peer* next =
        tenure < trial ? nullptr : peers().target(job.nodes.gateway(destination.node, destination.gateway_changes + 1));
    if (!next) return;
    trial = tenure < 2 * trial ? std::min(2 * trial, 16 * job.gateway_timeout) : job.gateway_timeout;
    ++destination.gateway_changes;
    destination.gateway_changed = time_;
    (destination.peer = next)->destinations[1] = &destination;
    destination.sender.for_each_unanswered([&](Request& batch) {
        if (batch.link) batch.stream->send_again(*this, batch);
    });
}

void Worker::list(StreamSet& set) {
    set.is_listed = true;
    sets_.append(&set);
}

void Worker::unlist(StreamSet& set) {
    if (std::exchange(set.is_listed, false)) sets_.remove(&set);
}

void Worker::move(Stream& stream, StreamLine* line) {
    if (auto* old = static_cast<StreamLine*>(std::exchange(stream.waits_in, line))) old->remove(&stream);
    if (line) line->append(&stream);
}

void Worker::unblock(Destination& destination) {
    while (Stream* stream = destination.blocked.first()) wake(*stream);
}

// Open batches get no more than half of the buffers.
void Worker::opened_batch(Stream& stream) {
    if (2 * ++filling_count_ > buffers.size()) {
        Stream* oldest = filling_.first();
        while (oldest && oldest->open_batch->kind.state == State::due) oldest = oldest->in_filling.next;
        if (oldest) oldest->hurry(*this);
    }
    stream.opener = this_thread();
    stream.ticks_open = stream.calls_at_tick = 0;
    filling_.append(&stream);
}

void Worker::closed_batch(Stream& stream) {
    --filling_count_;
    filling_.remove(&stream);
}

void Worker::close_runs() {
    while (Run* run = open_runs.first()) run->request->stream->close_run(*this, *run);
}

[[gnu::noinline]] void Worker::make_room(const Destination& destination) {
    lacked_room_ = true;
    close_runs();
    if (native.has_needed_flushes()) for_each_busy([&](Stream& stream) { stream.flush(*this); });
    if (destination.buffers == 0) return;
    filling_.for_each([&](Stream& stream) {
        if (&stream.destination() == &destination) stream.hurry(*this);
    });
}

void Worker::keep_in_mind(Destination& destination) {
    if (!std::exchange(destination.is_keeping, true)) keepers_.push_back(&destination);
}

void Worker::release_replies() {
    std::erase_if(keepers_, [](Destination* one) { return !(one->is_keeping = one->sender.has_kept_replies()); });
    for (const Destination* destination : keepers_) {
        if (!destination->sender.needs_empty_batch()) continue;
        Stream& own = *stream(aside(), destination->peer->pe);
        if (!own.is_idle() || !own.has_room(*this, {1, 1})) continue;
        own.add(*this, 0, Form::batch, outward, true);
        own.close_batch(*this);
    }
}

StreamSet& Worker::aside() {
    if (!aside_) aside_ = std::make_unique<StreamSet>(*this, job.nodes, true, Batching::on);
    return *aside_;
}

bool Worker::send_aside(int pe, Location to, std::span<const std::byte> bytes, Location word, std::uint64_t value) {
    return issue::put_signal(aside(), pe, to, bytes.data(), bytes.size(), word, {AtomicOp::write, 8, value}, Wait::no)
        .has_value();
}

// The program's side.

bool Worker::needs_timer() const {
    return !filling_.empty() || !open_runs.empty() || has_chores() || !refused_batches.empty() || receiver.owes_any() ||
           !keepers_.empty() || monitor.needs_timer() || host_watch.needs_timer() || recovery.has_any() ||
           !probed_.empty() || (!is_idle() && (transport.rails.descriptors().empty() || native.has_needed_flushes()));
}

// A program that only streams still has to serve others, and to hear its acknowledgements.
void Worker::issued() {
    run();
    if (std::exchange(has_filled_batch, false)) poll_in_passing();
    duty.worked([&] { return needs_timer(); });
}

void Worker::send_batches(const StreamSet& set) {
    prompt_signals = tuning::prompt_signals;
    filling_.for_each([&](Stream& stream) {
        if (&stream.set() == &set) stream.hurry(*this);
    });
    run();
}

void Worker::send_own_batches(bool is_paced) {
    if (!is_paced) prompt_signals = tuning::prompt_signals;
    if (filling_.empty()) return;
    filling_.for_each([&, me = this_thread()](Stream& stream) {
        if (stream.opener != me || stream.open_batch->kind.state != State::filling || (is_paced && prompt_signals == 0))
            return;
        prompt_signals -= is_paced;
        stream.hurry(*this);
    });
    run();
}

void Worker::prepare_quiet(StreamSet& set) {
    set.awaited = last_ticket;
    send_batches(set);
    // The NIC's counter has to catch up with the puts of all contexts.
    if (rails().limits().counted_write > 0) close_runs();
    if (!open_runs.empty() || native.has_needed_flushes())
        set.busy.for_each([&](Stream& stream) { stream.flush(*this); });
    run();
}

// Polling.

bool Worker::poll(Urgency least_answered) {
    has_bulk_ = false;
    receiver.acknowledge(least_answered, rails());
    const bool is_active = rails().poll(time_, *this);
    if (is_active) receiver.acknowledge(Urgency::now, rails());
    if (!is_active || ++busy_polls_ >= tuning::polls_per_clock) read_clock(is_active);
    if (has_chores()) [[unlikely]]
        do_chores(tuning::retries_per_poll);
    run();
    return is_active;
}

bool Worker::poll_in_passing() {
    const bool is_active = poll();
    for (int round = 0; has_bulk_ && round < 16; ++round) poll();
    duty.polled_in_passing(time_);
    return is_active;
}

void Worker::read_clock(bool is_active) {
    time_ = now();
    if (std::exchange(busy_polls_, 0) > 0) busy_at_ = time_;
    if (!refused_batches.empty()) resend_refused();
    if (time_ >= next_tick()) return tick();
    const bool is_due = events_read_ == 0 || std::min(time_ - busy_at_, time_ - events_read_) > tuning::event_period;
    if (is_due || (!is_active && time_ < connecting_until_)) read_events();
}

// Only a few retries, so that a poll costs the same however many peers are not answering.
void Worker::do_chores(std::size_t most_retries) {
    if (recovery.has_due()) close_due_links();
    rails().send_kept(most_retries);
    native.retry_reads(rails());
    native.collect_counted(rails(), [&](Request& counted) { counted.stream->delivered(*this, counted); });
    for (; most_retries > 0 && !refused_.empty(); --most_retries) wake(*refused_.first());
}

void Worker::resend_refused() {
    refused_batches.for_each([&](Request& batch) {
        if (batch.rare.time > time_ || !batch.link->is_open() ||
            !batch.stream->destination().sender.send(batch, *batch.link, Urgency::now, rails()))
            return;
        refused_batches.remove(&batch);
        batch.kind.state = State::sent;
        batch.rare.time = 0;
    });
}

void Worker::tick() {
    ticked_ = time_;
    // A PE that seldom gets a core serves all that has come before it judges anyone.
    for (int round = 0; wait_rules.crowded && round < 256 && rails().poll(time_, *this);) ++round;
    read_events();
    prompt_signals = tuning::prompt_signals;
    const bool holds_back = native.tick();
    open_runs.for_each([&](Run& run) {
        if (std::exchange(run.posted_at_tick, run.posted()) == run.posted() || holds_back)
            run.request->stream->close_run(*this, run);
    });
    sets_.for_each([&](StreamSet& set) {
        if (set.busy.empty()) unlist(set);
    });
    if (native.has_needed_flushes())
        for_each_busy([&](Stream& stream) { native.flush(*stream.destination().peer, rails()); });

    // With many batches open and still filling, each waits longer.
    filling_.for_each([&](Stream& stream) {
        const unsigned calls = stream.open_batch->call_count();
        if (std::exchange(stream.calls_at_tick, calls) == calls ||
            ++stream.ticks_open * tuning::batches_per_tick >= filling_count_)
            stream.hurry(*this);
    });
    release_replies();

    if (const Seconds elapsed = watchdog.starts_look(time_); elapsed > 0)
        for_each_busy([&](Stream& stream) {
            if (is_aside(stream)) return;
            if (watchdog.look(stream, elapsed, time_) && stream.is_relay()) replace_gateway(stream.destination());
            if (stream.stalled > tuning::call_period) host_watch.note_wait(time_);
        });
    if (number == 0) host_watch.look(*this, time_);
    if (monitor.starts_round(time_, watchdog.slack())) {
        std::vector<Peer*> busy;
        for_each_busy([&](const Stream& stream) { busy.push_back(stream.destination().peer); });
        monitor.hold_round(std::move(busy), transport, recovery);
        monitor.cut_stuck_links(std::exchange(lacked_room_, false) || receiver.lacks_replies(), transport, recovery);
    }
    do_chores(SIZE_MAX);
    // Work first, or probes could take the last room in a queue every time.
    run();
    std::erase_if(probed_, [](const Link* link) { return link->is_open(); });
    for (Link* link : probed_) recovery.connect(*link, transport, time_);
    recovery.tick(transport, time_);
    monitor.send_probes(transport, recovery, time_);
    receiver.acknowledge(Urgency::lazy, rails());
    rails().suspect(any_rail);
}

// What a poll reports.

[[gnu::always_inline]] inline void Worker::completed(void* context) {
    Run::Entry* entry = native.entry_of(context);
    if (!entry) return completed(*static_cast<Request*>(context));
    if (entry->run->complete(*entry)) ended(*entry->run);
}

void Worker::take_proven(Link& link) {
    while (Request* write = native.take_proven(link, rails())) write->stream->delivered(*this, *write);
}

void Worker::completed(Request& request) {
    Link& link = *request.link;
    if (request.kind.form == Form::message) return link.has_sent = true, rails().give_back(request);
    if (request.kind.form == Form::flush) {
        link.proven = std::max(link.proven, request.number);
        link.answered();
        ++rails().of(link).flushes;
        rails().give_back(request);
        return take_proven(link);
    }
    if (native.proves_earlier(request) &&
        std::exchange(link.proven, std::max(link.proven, request.number)) < link.unproven)
        take_proven(link);
    Stream& stream = *request.stream;
    const NativeTransfers::Progress progress = native.completed(request, rails());
    if (progress == NativeTransfers::Progress::delivered) return stream.delivered(*this, request);
    if (progress == NativeTransfers::Progress::none) return;
    Stream::acknowledged(request);
    unblock(stream.destination());
}

// On a connection, what has failed waits for the cut.
void Worker::ended(Run& run) {
    Request& request = *run.request;
    if (run.failed == 0 && native.end_run(run, rails()) == NativeTransfers::Progress::delivered)
        request.stream->delivered(*this, request);
    else if (run.failed > 0 && !rails().limits().can_cut)
        lose(request, {});
}

[[gnu::always_inline]] inline void Worker::hear_answer(Link& link, const MessageHeader& header,
                                                       std::span<const std::byte> payload) {
    Destination* destination = link.peer->destinations[header.is_relayed];
    // An answer to a batch that is no longer here is the answer to a repeat.
    Request* batch = destination ? destination->sender.find(header.number) : nullptr;
    if (!batch) return;
    if (header.kind == MessageKind::reply) [[likely]] {
        if (payload.size() != batch->writer.reply_size()) [[unlikely]]
            fail(job.describe(link.peer->pe),
                 " answered a batch that was not sent to it. Use one RailSHMEM version on all hosts.");
        batch->writer.deliver(payload.data());
        return batch->stream->answered(*this, *batch);
    }
    if (batch->link != &link || batch->kind.state != State::sent) return;
    link.answered();
    if (batch->rare.time != 0) link.lost(batch->load());
    batch->kind.state = State::refused;
    batch->rare.time = now() + tuning::first_resend * (1U << batch->rare.failures);
    refused_batches.append(batch);
    if (batch->rare.failures < tuning::resend_doublings) return void(++batch->rare.failures);
    // It may be waiting for the oldest. Without a connection that can be lost with no word, and the refusals would keep
    // the link from ever seeming silent.
    if (Request& oldest = *destination->sender.oldest();
        !rails().limits().can_cut && oldest.link && oldest.kind.state == State::sent)
        oldest.stream->send_again(*this, oldest);
}

[[gnu::always_inline]] inline void Worker::received(std::size_t rail, const MessageHeader& header,
                                                    std::span<const std::byte> payload) {
    const MessageKind kind = header.kind;
    Link* link = header.token == job.info.token && kind != MessageKind::hello && kind != MessageKind::welcome
                     ? peers().find(header.link)
                     : nullptr;
    if (!link || link->rails.local != rail) [[unlikely]] {
        link = hear_unlinked(rail, header, payload);
        if (!link) return;
    }
    if (kind == MessageKind::batch) {
        receiver.receive(*link, header, payload, rails());
        Load{payload.size()}.is_small() ? balancer.heard(*link, job.me) : void(has_bulk_ = true);
    } else if (kind == MessageKind::reply || kind == MessageKind::refusal) {
        hear_answer(*link, header, payload);
    }
    for (Destination* destination : link->peer->destinations)
        if (destination && destination->sender.has_unanswered())
            destination->sender.for_each_applied(header.acknowledgements,
                                                 [&](Request& batch) { batch.stream->answered(*this, batch); });
    if (kind >= MessageKind::probe) [[unlikely]]
        hear_control(*link, header, payload);
}

void Worker::drain(std::size_t rail) {
    while (rails().poll_one(rail, *this)) {
    }
}

}  // namespace railshmem
