// Whether the program polls a worker itself, and so whether the progress thread must. The worker's lock guards it.
//
// A thread that watches the rails' descriptors serves a message within microseconds, but is woken for nothing, and at
// some cost, when the program is about to take that message itself. So it watches if the program has not polled since
// its last look, and for a few looks more whenever it has found a batch that the program left lying.
#pragma once

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/clock.hpp"

namespace railshmem {

class Attendance {
public:
    explicit Attendance(const Alarm& alarm) : alarm_(alarm) {}

    // The program's side.

    void wait_begins() {
        if (waiters_++ == 0) rouse();
        mark_polled();
    }
    void wait_ends(Seconds time) {
        left_ = time;
        has_waited_ = true;
        --waiters_;
        rouse();
        mark_polled();
    }
    // By a test, or in a stream of operations.
    void polled_in_passing(Seconds time) {
        left_ = time;
        stand_down();
        rouse();
        mark_polled();
    }
    // It will now count on the thread.
    void hand_over() {
        grace_.store(most_grace, std::memory_order_relaxed);
        alarm_.ring();
    }
    // This one needs no lock.
    void mark_polled() {
        if (!polled_.load(std::memory_order_relaxed)) polled_.store(true, std::memory_order_relaxed);
    }
    // `needs_timer`: something is left that no descriptor will announce.
    void worked(bool needs_timer) {
        worked_ = true;
        if (needs_timer) rouse();
    }

    // The progress thread's side.

    struct Plan {
        bool watches;
        bool ticks;  // if not, it may sleep long, and is roused
    };

    [[nodiscard]] bool has_waiter() const { return waiters_ > 0; }
    [[nodiscard]] Seconds last_poll() const { return left_; }
    void stand_down() { grace_.store(0, std::memory_order_relaxed); }
    // It sleeps long in spite of its plan.
    void doze() { is_asleep_ = true; }
    [[nodiscard]] bool has_worked() const { return worked_; }
    // Whether the program may be counting on the thread. This one needs no lock.
    [[nodiscard]] bool is_relied_on() const { return grace_.load(std::memory_order_relaxed) > 0; }

    Plan plan(Seconds time, bool has_served, bool needs_timer) {
        const bool polled = polled_.exchange(false, std::memory_order_relaxed);
        const unsigned before = grace_.load(std::memory_order_relaxed);
        // A batch that is found between two waits was not left lying.
        const bool has_waited = std::exchange(has_waited_, false);
        unsigned grace = before - (before > 0 && polled);
        if (has_served && time - left_ > 1e-4)
            grace = most_grace;
        else if (has_served && before > 0 && !has_waited)
            grace = std::min(before + 1, most_grace);
        grace_.store(grace, std::memory_order_relaxed);
        const bool is_on_duty = grace > 0 || !polled;
        const bool worked = std::exchange(worked_, false);
        // A thread in a wait serves the rails itself. If we are to take over, it tells us when.
        const Plan plan = has_waiter() ? Plan{false, !is_on_duty} : Plan{is_on_duty, polled || worked || needs_timer};
        is_asleep_ = !plan.ticks;
        return plan;
    }

private:
    static constexpr unsigned most_grace = 4;

    void rouse() {
        if (std::exchange(is_asleep_, false)) alarm_.ring();
    }

    const Alarm& alarm_;
    unsigned waiters_ = 0;
    Seconds left_ = 0;  // when the program last polled
    bool has_waited_ = false;
    bool worked_ = false;
    bool is_asleep_ = true;
    std::atomic<bool> polled_ = false;
    std::atomic<unsigned> grace_ = 0;
};

}  // namespace railshmem
