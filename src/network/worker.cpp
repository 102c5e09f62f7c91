#include "network/worker.hpp"

#include "base/backoff.hpp"

namespace railshmem {

Worker::Worker(unsigned number, const Job& job, const Setup& setup, const Neighbourhood& neighbourhood,
               const Failures& failures, const Alarm& alarm)
    : number_(number),
      failures_(failures),
      ports_(setup.nics, setup.provider, setup.settings.queue_depth, failures),
      peers_(job, number > 0 || setup.provider.needs_initiator_address,
             [this](std::size_t rail, const std::string& endpoint) { return ports_[rail].rail().insert(endpoint); }),
      buffers_(setup.capacities.buffers),
      streams_(job.islands, setup.capacities.operations, buffers_),
      balancer_(setup.settings.policy, setup.local_rank, setup.seed),
      // No batch comes to a spare worker.
      messenger_(job, number, ports_, peers_, neighbourhood, buffers_, number == 0 ? setup.capacities.replies : 1),
      flusher_(ports_, setup.provider.proof == Proof::read),
      volleys_(job, setup, ports_, peers_, balancer_, streams_, flusher_),
      issuer_(job, setup, ports_, peers_, streams_, flusher_, volleys_, conversation_),
      engine_(ports_, setup.settings.stripe_size, setup.capacities.bounces),
      dispatcher_(job, setup, ports_, peers_, balancer_, streams_, messenger_, engine_, flusher_, volleys_),
      watchdog_(job, failures, setup.settings.timeout_seconds, peers_, streams_, messenger_.sender()),
      medic_(job, setup, neighbourhood, failures, ports_, peers_, messenger_, engine_, streams_, flusher_, volleys_),
      attendance_(alarm) {
    ports_.register_local(buffers_.bytes());
    ports_.register_local(streams_.memory_to_register());
}

bool Worker::needs_timer() const {
    if (volleys_.has_any() || messenger_.has_unsent() || streams_.has_refused() || medic_.needs_timer() ||
        flusher_.has_work() || engine_.has_refused() || ports_.has_parked() ||
        (ports_.descriptors().empty() && !is_idle()))
        return true;
    for (const Channel* channel = streams_.busy_channels().first(); channel; channel = channel->in_busy.next)
        if (channel->aggregator.open_count() > 0) return true;
    return false;
}

void Worker::issued() {
    dispatcher_.run();
    // A program that only streams still has to serve others, and to hear its receipts.
    if (issuer_.take_filled()) conversation_.batch_filled() ? poll_in_passing() : poll();
    attendance_.worked(needs_timer());
}

std::uint64_t Worker::calls() const {
    std::uint64_t calls = dispatcher_.calls_sent();
    streams_.busy_channels().for_each([&](const Channel& channel) {
        channel.aggregator.open_batches().for_each([&](const Batch& batch) { calls += batch.call_count(); });
    });
    return calls;
}

void Worker::prepare_finish(Channel& channel) {
    flush(channel);
    volleys_.close(channel);
    channel.awaited = streams_.last_ticket();
    flusher_.flush_all();
    dispatcher_.run();
}

void Worker::flush(Channel& channel) {
    channel.aggregator.note_wait();
    channel.aggregator.open_batches().for_each([&](Batch& batch) { streams_.hurry(static_cast<Operation&>(batch)); });
    dispatcher_.run();
}

void Worker::flush_own(bool is_paced) {
    streams_.busy_channels().for_each([&, me = this_thread()](Channel& channel) {
        channel.aggregator.open_batches().for_each([&](Batch& open) {
            auto& batch = static_cast<Operation&>(open);
            if (batch.opener == me && batch.state == Operation::State::filling &&
                (!is_paced || channel.aggregator.may_hurry(batch)))
                streams_.hurry(batch);
        });
    });
    dispatcher_.run();
}

bool Worker::poll(Urgency least_answered) {
    time_ = now();
    has_bulk_ = false;
    messenger_.answer(least_answered);
    bool is_active = ports_.poll(time_, *this);
    if (patience.crowded && time_ >= next_tick()) [[unlikely]]
        is_active |= ports_.drain(time_, *this);
    if (is_active) {
        messenger_.answer(Urgency::now);
        medic_.advance(time_);
    }
    volleys_.collect();
    flusher_.retry();
    engine_.retry();
    if (time_ >= next_tick()) on_tick();
    // Only a few, so that a poll costs the same however many peers are not answering.
    streams_.retry(4);
    dispatcher_.run();
    return is_active;
}

bool Worker::poll_in_passing() {
    const bool is_active = poll();
    for (int round = 0; has_bulk_ && round < 16; ++round) poll();
    attendance_.polled_in_passing(time_);
    conversation_.end();
    return is_active;
}

void Worker::on_tick() {
    ticked_ = time_;
    volleys_.close_idle();
    flusher_.flush_all();
    watchdog_.look(time_);
    // First, or probes could take the last room in a queue every time.
    messenger_.sender().resend(time_);
    medic_.look(time_, watchdog_.slack());
    streams_.busy_channels().for_each([&](Channel& channel) {
        channel.aggregator.open_batches().for_each([&](Batch& batch) {
            if (!channel.aggregator.has_lingered(batch, time_)) return;
            streams_.hurry(static_cast<Operation&>(batch));
            // No flag came for it.
            if (conversation_.is_on() && time_ - batch.opened > Conversation::patience) conversation_.end();
        });
    });
    streams_.retry(SIZE_MAX);
    dispatcher_.run();
    messenger_.answer(Urgency::lazy);
    ports_.suspect_all();
}

bool Worker::completed_in_full(Flight& flight) {
    if (flight.cargo == Flight::Cargo::flush)
        flusher_.completed(flight, [&](Transfer& write) { streams_.confirmed(static_cast<Operation&>(write)); });
    else if (flight.cargo != Flight::Cargo::transfer)
        messenger_.sent(flight);
    else if (engine_.reads_back(flight))
        return false;
    else
        transferred(flight);
    return true;
}

void Worker::transferred(const Flight& flight) {
    engine_.complete(flight, time_);
    if (flight.is_repeat) medic_.repeated(flight);
    auto& transfer = static_cast<Operation&>(*static_cast<Transfer*>(flight.owner));
    const bool is_unproven = transfer.form == Form::write && flusher_.is_needed() && !transfer.writes_device &&
                             flusher_.keeps(*flight.link, {&transfer, flight.stamp, flight.generation});
    if (is_unproven && flight.is_repeat) transfer.stream->ordering.scatter();
    is_unproven ? streams_.acknowledged(transfer) : streams_.delivered(transfer);
}

bool Worker::received(std::uint8_t rail, const MessageBuffer& message, std::size_t size) {
    if (!messenger_.can_answer(message.header, size)) [[unlikely]]
        return false;
    has_bulk_ |= !Load{size}.is_small();
    Link* link = messenger_.receive(rail, message, size, time_);
    if (link && message.header.kind == MessageKind::notice) [[unlikely]]
        medic_.hear(*link, {message.payload.data(), size - sizeof message.header}, time_);
    while (Batch* batch = messenger_.sender().take_applied()) streams_.delivered(static_cast<Operation&>(*batch));
    return true;
}

void Worker::failed(Flight& flight, const std::string& reason) {
    using Cargo = Flight::Cargo;
    watchdog_.note_failure(*flight.link, reason);
    volleys_.close_all();
    if (flight.cargo == Cargo::shot) volleys_.failed(flight);
    if (failures_.are_survived()) return medic_.failed(flight, reason, time_);
    const bool is_start_up_probe = flight.cargo == Cargo::greeting && number_ == 0 && flight.link->peer->worker == 0;
    if (!failures_.are_expected() && !is_start_up_probe) {
        if (flight.cargo == Cargo::transfer)
            current_routine = static_cast<Operation*>(static_cast<Transfer*>(flight.owner))->routine;
        else if (flight.cargo == Cargo::batch && flight.owner)
            current_routine = static_cast<Operation*>(static_cast<Batch*>(flight.owner))->routine;
        failures_.report(*flight.link, reason);
    }
    if (flight.cargo == Cargo::transfer)
        engine_.strand(flight);
    else if (flight.cargo != Cargo::flush)
        messenger_.sent(flight);
}

}  // namespace railshmem
