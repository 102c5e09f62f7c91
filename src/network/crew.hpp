// A PE's workers. The main one serves other PEs and most contexts. A spare one is opened for a context that only one
// thread uses at a time, and stays for the next such context, with its connections.
#pragma once

#include <list>

#include "network/worker.hpp"

namespace railshmem {

class Crew {
public:
    enum class Purpose { shared, exclusive, notes };

    // Opens the main worker. Throws Error.
    Crew(const Job& job, const Setup& setup, const Neighbourhood& neighbourhood, const Failures& failures);

    [[nodiscard]] std::size_t size() const { return size_.load(std::memory_order_acquire); }
    Worker& operator[](std::size_t number) const { return *workers_[number]; }
    [[nodiscard]] Worker& main_worker() const { return *workers_[0]; }
    [[nodiscard]] Worker& of(const Channel& channel) const { return *workers_[channel.worker]; }
    [[nodiscard]] const Alarm& alarm() const { return alarm_; }

    // No worker polls these rails from now on.
    void retire(RailSet rails);

    // Registers memory with all workers, and with those to come. With a region's index, other PEs may address it.
    // Throws Error.
    void register_memory(Extent memory, Residence residence, std::optional<std::size_t> region = {});

    Channel& open_channel(Purpose purpose);
    // It has no unfinished work.
    void close_channel(const Channel& channel);
    std::vector<Channel*> channels();

    // This thread has left work with the channel's worker.
    void note_user(const Channel& channel) {
        if (channel.worker == 0) return;
        std::atomic<ThreadName>& user = users_[channel.worker].thread;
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
            const Worker::Lock lock(worker.mutex(), std::try_to_lock);
            if (lock) worker.is_idle() ? user.store(nullptr, std::memory_order_relaxed) : action(worker);
        }
    }

private:
    struct alignas(64) User {
        std::atomic<ThreadName> thread = nullptr;
    };

    unsigned find_spare();
    void add_worker();

    const Job& job_;
    const Setup& setup_;
    const Neighbourhood& neighbourhood_;
    const Failures& failures_;
    Alarm alarm_;  // wakes the progress thread
    std::array<std::unique_ptr<Worker>, max_workers> workers_;
    std::atomic<std::size_t> size_ = 0;
    std::array<User, max_workers> users_;

    std::mutex mutex_;  // for the rest
    std::size_t limit_;
    RailSet retired_ = 0;
    std::vector<std::pair<Extent, Residence>> registered_;  // since start-up
    std::list<Channel> channels_;
    std::array<unsigned, max_workers> channel_counts_{};
};

}  // namespace railshmem
