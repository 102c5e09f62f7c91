// Keeps this PE's status on its board, where it can be read even once the PE is stopped. When oshtop asks, the thread
// has one PE of each node send the statuses of all of them. It also takes part in collections.
#pragma once

#include <condition_variable>
#include <thread>

#include "runtime/collection.hpp"
#include "runtime/heap.hpp"
#include "runtime/hosts.hpp"
#include "runtime/pe_status.hpp"

namespace railshmem {

class StatusThread {
public:
    // `job` is a number that all its PEs have.
    StatusThread(std::uint64_t job, const Hosts& hosts, const Heap& heap, Collection& collection);
    StatusThread(const StatusThread&) = delete;
    StatusThread& operator=(const StatusThread&) = delete;
    ~StatusThread();

private:
    // PEs that share memory.
    struct Node {
        std::span<const int> pes;
        std::size_t turn;  // of the one to ask
    };

    void run();
    void look();
    void write_status();
    void begin_survey(std::uint64_t tag);
    void answer(int asker, std::uint64_t tag) const;

    const Hosts& hosts_;
    const Heap& heap_;
    Collection& collection_;
    Board& board_ = *board_of(routes.me);
    PeStatus status_;
    std::uint64_t calls_ = 0;
    std::uint64_t calls_at_writing_ = 0;
    std::vector<Node> nodes_;  // from the first survey on
    std::uint64_t surveyed_ = 0;

    std::mutex mutex_;
    std::condition_variable wakeup_;
    bool is_stopping_ = false;
    std::thread thread_;
};

}  // namespace railshmem
