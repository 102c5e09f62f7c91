// The progress thread, which polls each worker that the program is not polling.
#pragma once

#include <atomic>
#include <vector>

#include "network/link/job.hpp"

namespace railshmem {

class Worker;
class WorkerPool;

class Progress {
public:
    // Whether the program polls one worker itself, and so whether the thread must. The worker's lock guards it.
    //
    // A thread that watches the rails' descriptors serves a message within microseconds, but is woken for nothing, and
    // at some cost, when the program is about to take that message itself. So it watches if the program has not polled
    // since its last look, and for a few looks more whenever it has found a batch that the program left lying.
    class Duty {
    public:
        explicit Duty(const Alarm& alarm) : alarm_(alarm) {}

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
            grace_.store(0, std::memory_order_relaxed);
            rouse();
            mark_polled();
        }
        // This one needs no lock.
        void mark_polled() { polled_.store(true, std::memory_order_relaxed); }
        template <class NeedsTimer>
        void worked(const NeedsTimer& needs_timer) {
            worked_ = true;
            if (is_asleep_ && needs_timer()) rouse();
        }

        // The thread's side.

        struct Plan {
            bool watches;
            bool ticks;  // if not, it may sleep long, and is roused
        };
        Plan plan(Seconds time, bool has_served, bool needs_timer);

        [[nodiscard]] bool has_waiter() const { return waiters_ > 0; }
        [[nodiscard]] bool has_worked() const { return worked_; }
        // It sleeps long in spite of its plan.
        void doze() { is_asleep_ = true; }
        // Whether the program may be counting on the thread. This one needs no lock.
        [[nodiscard]] bool is_relied_on() const { return grace_.load(std::memory_order_relaxed) > 0; }

    private:
        void rouse() {
            if (is_asleep_) is_asleep_ = false, alarm_.ring();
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

    Progress(WorkerPool& workers, const Job& job) : workers_(workers), job_(job) {}

    // Returns after a call of `stop` from another thread.
    void run();
    void stop();

private:
    // When to look at a worker again.
    struct Watch {
        Seconds deadline = 0;
        Seconds served = 0;
        Seconds program_seen = 0;
        Seconds locked_out = 0;  // the length of the last nap, if the worker was locked
        bool was_woken = false;  // by one of the descriptors
        std::vector<pollfd> descriptors;
    };

    static void serve(Worker& worker, Watch& watch);
    void sleep(std::span<Watch> watches);

    WorkerPool& workers_;
    const Job& job_;
    std::array<Watch, max_workers> watches_;
    std::vector<pollfd> descriptors_;
    std::atomic<bool> is_stopping_ = false;
};

}  // namespace railshmem
