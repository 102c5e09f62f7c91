// Polls the rails, for waiting threads and for the progress thread, and notices what has failed or stalled.
#include <sys/eventfd.h>

#include "network/network.hpp"

namespace railshmem {

bool Network::poll() {
    send_answers(Urgency::soon);
    bool active = false;
    // Stop at the first rail with news, which someone may be waiting for, and start with the next one next time.
    for (std::size_t left = rails_.size(); left > 0 && !active; --left) {
        const std::size_t index = next_rail_;
        if (++next_rail_ == rails_.size()) next_rail_ = 0;
        active = poll_rail(index);
    }
    if (!active) time_ = now();
    if (time_ - last_tick_ > tick) {
        check_stalls(time_ - std::exchange(last_tick_, time_));
        close_batches();
        send_answers(Urgency::lazy);
    }
    for (Stream *stream = backlog_.first(), *next = nullptr; stream; stream = next) {
        next = stream->in_backlog.next;
        advance(*stream);
    }
    return active;
}

bool Network::poll_rail(std::size_t index) {
    OpenRail& rail = *rails_[index];
    if (rail.retired) return false;
    post_inboxes(rail);
    std::array<Completion, 32> completions;
    const long count = rail.rail.poll(completions);
    if (count == 0) return false;
    if (count < 0) {
        handle_failure(index);
        return true;
    }
    time_ = now();
    for (const Completion& completion : std::span(completions.data(), static_cast<std::size_t>(count))) {
        if (rail.flights.holds(completion.op_context)) {
            complete(rail, *static_cast<Flight*>(completion.op_context));
        } else if (rail.inboxes.holds(completion.op_context)) {
            auto* inbox = static_cast<Inbox*>(completion.op_context);
            receive(static_cast<std::uint8_t>(index), inbox->message, completion.len);
            rail.inboxes.give_back(inbox);
        }
    }
    send_answers(Urgency::now);
    return true;
}

void Network::handle_failure(std::size_t index) {
    OpenRail& rail = *rails_[index];
    const Rail::Failure failure = rail.rail.take_failure();
    if (rail.inboxes.holds(failure.context)) {
        // A message that broke off. If it came from this job, its sender reports it.
        rail.inboxes.give_back(static_cast<Inbox*>(failure.context));
    } else if (rail.flights.holds(failure.context)) {
        Flight& flight = *static_cast<Flight*>(failure.context);
        const bool is_probe = !flight.operation && flight.buffer->header.kind >= MessageKind::probe;
        if (flight.operation && !expecting_failures_) current_routine = flight.operation->routine;
        if (!is_probe) report_failure(index, flight.pe, failure.text);
        release(rail, flight);
    } else if (!probing_ && !expecting_failures_) {
        fail("NIC ", card_.rails[index].nic, " reports an error: ", failure.text, ". FI_LOG_LEVEL=warn tells more.");
    }
}

void Network::report_failure(std::size_t rail, int pe, const std::string& reason) const {
    if (probing_ || expecting_failures_) return;
    fail("a transfer to ", peers_.describe(pe), " failed on rail ", card_.rails[rail].nic, " of provider ",
         card_.provider, ": ", reason, ". That PE may have ended; look for an earlier message, or check the link.");
}

bool Network::check_post(long status, std::size_t rail, int pe) const {
    if (status != 0 && status != Rail::busy) report_failure(rail, pe, Rail::error_text(status));
    return status == 0;
}

std::string Network::describe(const Stream& stream) const {
    const Peer& peer = *stream.peer;
    std::vector<std::string> names;
    for (const Link& link : peer.links)
        if (link.in_flight > 0) names.push_back(card_.rails[link.rails.local].nic);
    if (names.empty()) names.push_back(card_.rails[peer.links[stream.last_tried].rails.local].nic);
    return concat(stream.operations, stream.operations == 1 ? " operation" : " operations", " to ",
                  peers_.describe(peer.pe), " over rail ", joined(names));
}

void Network::check_stalls(Seconds elapsed) {
    if (timeout_ == 0 || expecting_failures_) return;
    for (Stream* stream = active_.first(); stream; stream = stream->in_active.next) {
        // Time during which this PE itself stood still, as under a debugger, is not the network's fault.
        stream->stalled += std::min(elapsed, 0.25);
        if (stream->stalled <= timeout_) continue;
        const Operation* oldest = stream->channel->unfinished.first();
        while (oldest->stream != stream) oldest = oldest->in_channel.next;
        current_routine = oldest->routine;
        fail("no progress for ", timeout_, " s on ", describe(*stream),
             ". Check that link and that PE, or raise SHMEM_OFI_TIMEOUT.");
    }
}

void Network::flush() {
    const Lock lock(lock_);
    close_batches();
}

bool Network::progress() {
    const Lock lock(lock_, std::try_to_lock);
    if (!lock) return false;
    quiet_expected_ = false;
    close_batches();
    note_activity();
    return poll();
}

void Network::pause(Lock& lock, Backoff& backoff) {
    lock.unlock();
    const Seconds nap = backoff.pause();
    if (lock_.is_wanted()) sched_yield();
    lock.lock();
    if (nap == 0) return;
    // Native puts and gets from others bring no completion, but they do wake the descriptors.
    Sleep next;
    prepare_sleep(next, provider_.wakeup == Wakeup::none ? std::min(nap, 1e-4) : nap);
    lock.unlock();
    if (sleep(next)) backoff.restart();
    lock.lock();
}

void Network::note_activity() {
    program_active_ = true;
    if (std::exchange(thread_asleep_, false)) wake_progress_thread();
}

void Network::wake_progress_thread() const { eventfd_write(alarm_.get(), 1); }

void Network::prepare_sleep(Sleep& sleep, Seconds limit) {
    sleep.limit = limit;
    for (const auto& open : rails_) {
        if (open->retired || open->rail.wakeup_descriptor() < 0) continue;
        if (!open->rail.may_sleep()) sleep.limit = 0;
        sleep.watch(open->rail.wakeup_descriptor());
    }
}

bool Network::sleep(Sleep& sleep) {
    const timespec limit = to_timespec(sleep.limit);
    return ppoll(sleep.descriptors.data(), sleep.count, &limit, nullptr) > 0;
}

Network::Sleep Network::serve() {
    eventfd_t rings = 0;
    Sleep next{.limit = tick};
    next.watch(alarm_.get());
    eventfd_read(alarm_.get(), &rings);
    const Lock lock(lock_, std::try_to_lock);
    if (!lock) return next;
    thread_asleep_ = false;
    if (waiting_threads_ > 0) {
        // A thread in a long wait serves the rails itself, and wakes us when it is done.
        thread_asleep_ = !std::exchange(program_active_, false);
        if (thread_asleep_) next.limit = long_sleep;
        return next;
    }

    close_batches();
    bool active = false;
    for (int round = 0; round < 16 && !lock_.is_wanted() && (active = poll()); ++round) last_served_ = time_;
    send_answers(Urgency::lazy);
    // While the program keeps calling, descriptors would wake us for messages that it is about to take itself.
    if (std::exchange(program_active_, false)) return next;

    const bool has_unsent = !backlog_.empty() || !answers_.empty() || !receipts_.empty();
    if (active)
        next.limit = 0;
    else if (provider_.wakeup == Wakeup::none)
        next.limit = has_unsent ? 5e-5 : std::clamp((time_ - last_served_) / 4, 5e-5, 2 * tick);
    else if (!has_unsent)
        next.limit = long_sleep;
    thread_asleep_ = next.limit > tick;
    prepare_sleep(next, next.limit);
    return next;
}

}  // namespace railshmem
