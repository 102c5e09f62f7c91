#include "network/progress.hpp"

#include "base/backoff.hpp"
#include "network/worker_pool.hpp"

namespace railshmem {

using tuning::longest_crowded_nap;
using tuning::shortest_nap;
using tuning::tick;

Progress::Duty::Plan Progress::Duty::plan(Seconds time, bool has_served, bool needs_timer) {
    const bool polled = polled_.exchange(false, std::memory_order_relaxed);
    const unsigned before = grace_.load(std::memory_order_relaxed);
    // A batch that is found between two waits was not left lying.
    const bool has_waited = std::exchange(has_waited_, false);
    unsigned grace = before - (before > 0 && polled);
    if (has_served && time - left_ > tuning::left_lying)
        grace = tuning::looks_of_grace;
    else if (has_served && before > 0 && !has_waited)
        grace = std::min(before + 1, tuning::looks_of_grace);
    grace_.store(grace, std::memory_order_relaxed);
    const bool is_on_duty = grace > 0 || !polled;
    const bool worked = std::exchange(worked_, false);
    // A thread in a wait serves the rails itself. If we are to take over, it tells us when.
    const Plan plan = has_waiter() ? Plan{false, !is_on_duty} : Plan{is_on_duty, polled || worked || needs_timer};
    is_asleep_ = !plan.ticks;
    return plan;
}

void Progress::serve(Worker& worker, Watch& watch) {
    Duty& duty = worker.duty;
    watch.descriptors.clear();
    const Worker::Lock lock(worker.mutex, std::try_to_lock);
    if (!lock) {
        // We may have taken the core from the very thread that holds the lock, so we must not spin.
        // Where PEs outnumber cores, it has probably lost its core, and will not be back soon.
        const Seconds least = duty.is_relied_on() && !wait_rules.crowded ? shortest_nap / 2 : tick;
        watch.locked_out = std::clamp(watch.locked_out * (wait_rules.crowded ? 4 : 1.25), least,
                                      wait_rules.crowded ? longest_crowded_nap : tick);
        watch.deadline = now() + watch.locked_out;
        return;
    }
    watch.locked_out = 0;
    const std::uint64_t batches = worker.receiver.received();
    // A program that is sending will probably answer, and take the acknowledgements along.
    const Urgency answered = duty.has_worked() ? Urgency::now : Urgency::soon;
    bool is_active = false;
    bool was_active = false;
    if (!duty.has_waiter()) {
        for (int round = 0; round < 16 && !worker.mutex.is_wanted() && (is_active = worker.poll(answered)); ++round)
            was_active = true;
        if (std::exchange(watch.was_woken, false) && !was_active) {
            worker.expect_events();
            is_active = worker.poll(answered);
        }
    }

    const Seconds time = now();
    if (was_active) watch.served = time;
    if (duty.has_worked()) watch.program_seen = time;
    const bool has_served = worker.receiver.received() != batches;
    // The program may be spinning on what has come, and answer it.
    if (has_served) worker.prompt_signals = tuning::prompt_signals;
    const Duty::Plan plan = duty.plan(time, has_served, worker.needs_timer());
    // While messages keep waking us, the timer should not: a thread that has only just run is refused the core.
    watch.deadline = !plan.ticks                       ? time + tuning::long_sleep
                     : has_served || duty.has_waiter() ? time + tick
                                                       : std::max(worker.next_tick(), time + shortest_nap);
    // Hundreds of threads that each woke every millisecond would leave no core to the PEs that they wait for.
    if (const Seconds idle = time - std::max(watch.served, watch.program_seen); wait_rules.crowded && idle > 2 * tick) {
        watch.deadline = std::max(watch.deadline, time + std::min(idle, longest_crowded_nap));
        duty.doze();
    }
    if (!plan.watches) return;

    const auto descriptors = worker.rails().descriptors();
    watch.descriptors.assign(descriptors.begin(), descriptors.end());
    if (is_active || !worker.rails().may_sleep()) {
        watch.deadline = time;
    } else if (descriptors.empty() && (worker.number == 0 || !worker.is_idle())) {
        const Seconds nap = std::clamp((time - watch.served) / 4, shortest_nap, 2 * tick);
        watch.deadline = std::min(watch.deadline, time + nap);
    }
}

// Afterwards a deadline of 0 marks the workers that something has happened at.
void Progress::sleep(std::span<Watch> watches) {
    descriptors_.assign(1, {workers_.alarm().descriptor(), POLLIN, 0});
    Seconds deadline = watches.front().deadline;
    for (const Watch& watch : watches) {
        deadline = std::min(deadline, watch.deadline);
        descriptors_.insert(descriptors_.end(), watch.descriptors.begin(), watch.descriptors.end());
    }
    if (!sleep_on(descriptors_, deadline - now())) return;
    const bool was_rung = descriptors_.front().revents != 0;
    if (was_rung) workers_.alarm().clear();
    auto descriptor = descriptors_.begin() + 1;
    for (Watch& watch : watches) {
        for (std::size_t left = watch.descriptors.size(); left > 0; --left)
            watch.was_woken |= descriptor++->revents != 0;
        if (was_rung || (watch.was_woken && !watch.descriptors.empty())) watch.deadline = 0;
    }
}

void Progress::run() {
    for (Seconds checked = now(); !is_stopping_;) {
        const std::span watches(watches_.data(), workers_.size());
        const Seconds time = now();
        for (std::size_t number = 0; number < watches.size(); ++number)
            if (watches[number].deadline <= time) serve(workers_[number], watches[number]);
        if (time - checked > 1) {
            checked = time;
            job_.check_host();
        }
        if (!is_stopping_) sleep(watches);
    }
}

void Progress::stop() {
    is_stopping_ = true;
    workers_.alarm().ring();
}

}  // namespace railshmem
