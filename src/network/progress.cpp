#include "network/progress.hpp"

#include "base/backoff.hpp"

namespace railshmem {
namespace {

constexpr Seconds shortest_nap = 5e-5;
constexpr Seconds longest_crowded_nap = 2e-2;
constexpr Seconds long_sleep = 0.1;

}  // namespace

void Progress::serve(Worker& worker, bool is_main, Watch& watch) {
    Attendance& attendance = worker.attendance();
    watch.descriptors.clear();
    const Worker::Lock lock(worker.mutex(), std::try_to_lock);
    if (!lock) {
        // We may have taken the core from the very thread that holds the lock, so we must not spin.
        // Where PEs outnumber cores, it has probably lost its core, and will not be back soon.
        const Seconds least = attendance.is_relied_on() && !patience.crowded ? shortest_nap / 2 : Worker::tick;
        watch.locked_out = std::clamp(watch.locked_out * (patience.crowded ? 4 : 1.25), least,
                                      patience.crowded ? longest_crowded_nap : Worker::tick);
        watch.deadline = now() + watch.locked_out;
        return;
    }
    watch.locked_out = 0;
    Conversation& conversation = worker.conversation();
    if (conversation.is_holding() && now() - attendance.last_poll() > Conversation::patience) {
        conversation.held_in_vain();
        worker.streams().busy_channels().for_each([&](Channel& channel) { worker.flush(channel); });
    }
    const Responder& responder = worker.messenger().responder();
    const std::uint64_t batches = responder.served();
    const std::uint64_t flags = responder.flags();
    // A program that is sending will probably answer, and take the receipts along.
    const Urgency answered = attendance.has_worked() ? Urgency::now : Urgency::soon;
    bool is_active = false;
    bool was_active = false;
    if (!attendance.has_waiter())
        for (int round = 0; round < 16 && !worker.mutex().is_wanted() && (is_active = worker.poll(answered)); ++round)
            was_active = true;

    const Seconds time = now();
    if (was_active) watch.served = time;
    if (attendance.has_worked()) watch.program_seen = time;
    if (responder.flags() != flags && time - attendance.last_poll() > 5e-6)
        conversation.flag_found(time - worker.dispatcher().last_sent(), worker.calls());
    if (conversation.is_on()) attendance.stand_down();
    const bool has_served = responder.served() != batches && !conversation.is_on();
    const Attendance::Plan plan = attendance.plan(time, has_served, worker.needs_timer());
    // While messages keep waking us, the timer should not: a thread that has only just run is refused the core.
    watch.deadline = !plan.ticks                             ? time + long_sleep
                     : conversation.is_on()                  ? time + 2 * Conversation::patience
                     : has_served || attendance.has_waiter() ? time + Worker::tick
                                                             : std::max(worker.next_tick(), time + shortest_nap);
    // Hundreds of threads that each woke every millisecond would leave no core to the PEs that they wait for.
    if (const Seconds idle = time - std::max(watch.served, watch.program_seen);
        patience.crowded && idle > 2 * Worker::tick) {
        watch.deadline = std::max(watch.deadline, time + std::min(idle, longest_crowded_nap));
        attendance.doze();
    }
    if (!plan.watches) return;

    const auto descriptors = worker.ports().descriptors();
    watch.descriptors.assign(descriptors.begin(), descriptors.end());
    if (is_active || !worker.ports().may_sleep()) {
        watch.deadline = time;
    } else if (descriptors.empty() && (is_main || !worker.is_idle())) {
        const Seconds nap = std::clamp((time - watch.served) / 4, shortest_nap, 2 * Worker::tick);
        watch.deadline = std::min(watch.deadline, time + nap);
    }
}

// Afterwards a deadline of 0 marks the workers that something has happened at.
void Progress::sleep(std::span<Watch> watches) {
    descriptors_.assign(1, {crew_.alarm().descriptor(), POLLIN, 0});
    Seconds deadline = watches.front().deadline;
    for (const Watch& watch : watches) {
        deadline = std::min(deadline, watch.deadline);
        descriptors_.insert(descriptors_.end(), watch.descriptors.begin(), watch.descriptors.end());
    }
    if (!sleep_on(descriptors_, deadline - now())) return;
    const bool was_rung = descriptors_.front().revents != 0;
    if (was_rung) crew_.alarm().clear();
    auto descriptor = descriptors_.begin() + 1;
    for (Watch& watch : watches) {
        if (was_rung) watch.deadline = 0;
        for (std::size_t left = watch.descriptors.size(); left > 0; --left)
            if (descriptor++->revents != 0) watch.deadline = 0;
    }
}

void Progress::run() {
    for (Seconds checked = now(); !is_stopping_;) {
        const std::span watches(watches_.data(), crew_.size());
        const Seconds time = now();
        for (std::size_t number = 0; number < watches.size(); ++number)
            if (watches[number].deadline <= time) serve(crew_[number], number == 0, watches[number]);
        if (time - checked > 1) {
            checked = time;
            failures_.check_host();
        }
        if (!is_stopping_) sleep(watches);
    }
}

void Progress::stop() {
    is_stopping_ = true;
    crew_.alarm().ring();
}

}  // namespace railshmem
