// A PE's workers. The main one serves other PEs and most contexts. A spare one is opened for a context that only one
// thread uses at a time, and stays for the next such context, with its connections.
#pragma once

#include <map>

#include "base/backoff.hpp"
#include "network/worker.hpp"

namespace railshmem {

enum class Purpose { shared, exclusive, control, mail };

class WorkerPool {
public:
    // Opens the main worker. Throws Error.
    WorkerPool(const Job& job, const Setup& setup, const NodeMemory& memory);

    [[nodiscard]] std::size_t size() const { return size_.load(std::memory_order_acquire); }
    Worker& operator[](std::size_t number) const { return *workers_[number]; }
    [[nodiscard]] Worker& main_worker() const { return *workers_[0]; }
    [[nodiscard]] const Alarm& alarm() const { return alarm_; }

    // No worker polls these rails from now on.
    void retire(RailSet rails);

    // Registers memory with all workers, and with those to come. Other PEs may address an extra heap. Throws Error.
    void register_memory(Extent memory, const Residence& residence, std::optional<std::size_t> extra = {});

    StreamSet& open_streams(Purpose purpose);
    // They have no unfinished work.
    void close_streams(StreamSet& streams);
    std::vector<StreamSet*> stream_sets();

    // This thread has left work with the worker.
    void note_user(const Worker& worker) {
        if (worker.number == 0) return;
        std::atomic<ThreadName>& user = users_[worker.number].thread;
        if (const ThreadName me = this_thread(); user.load(std::memory_order_relaxed) != me)
            user.store(me, std::memory_order_relaxed);
    }

    // Calls the action for each spare worker, but one, where this thread has left work and which is free to be locked.
    template <class Action>
    void visit_own(const Worker* except, const Action& action) {
        for (std::size_t number = 1, count = size(); number < count; ++number) {
            Worker& worker = *workers_[number];
            std::atomic<ThreadName>& user = users_[number].thread;
            if (&worker == except || user.load(std::memory_order_relaxed) != this_thread()) continue;
            const Worker::Lock lock(worker.mutex, std::try_to_lock);
            if (lock) worker.is_idle() ? user.store(nullptr, std::memory_order_relaxed) : action(worker);
        }
    }

    // Polls the worker until `done`, and lets go of the lock between polls. `describe` says what it waits for.
    // Both are called with the lock held.
    //
    // With nothing else to do, a thread that `helps` also serves the main worker, and those where it has left work. The
    // progress thread would, but later.
    template <class Done, class Describe>
    void wait_until(Worker& worker, Worker::Lock& lock, bool helps, const Done& done, const Describe& describe,
                    bool advances_requests = false) {
        if (done()) return;
        worker.duty.wait_begins();
        const Seconds began = worker.time();
        for (Backoff backoff(256, advances_requests);;) {
            if (worker.poll()) backoff.restart();
            if (done()) break;
            backoff.show(describe);
            if (worker.time() - began > tuning::call_period) worker.host_watch.note_wait(worker.time());
            pause(worker, lock, helps, backoff);
            if (done()) break;
        }
        worker.duty.wait_ends(worker.time());
    }

private:
    struct alignas(64) User {
        std::atomic<ThreadName> thread = nullptr;
    };

    unsigned find_spare();
    void add_worker();
    void pause(Worker& worker, Worker::Lock& lock, bool helps, Backoff& backoff);
    bool help(const Worker& waited_at);

    const Job& job_;
    const Setup& setup_;
    const NodeMemory& memory_;
    Alarm alarm_;  // wakes the progress thread
    std::array<std::unique_ptr<Worker>, max_workers> workers_;
    std::atomic<std::size_t> size_ = 0;
    std::array<User, max_workers> users_;

    std::mutex mutex_;  // for the rest
    std::size_t limit_;
    RailSet retired_ = 0;
    std::vector<std::pair<Extent, Residence>> registered_;  // since start-up
    std::map<std::uint64_t, StreamSet> sets_;               // in the order of their opening
    std::uint64_t sets_opened_ = 0;
    std::array<unsigned, max_workers> set_counts_{};
};

}  // namespace railshmem
