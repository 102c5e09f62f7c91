// Non-blocking collectives. Each is the blocking algorithm, run in its group's order by a thread of the library's, or
// by one that waits for it. Members may start those of different groups in any order, so each busy group has a thread.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <thread>

#include "collective/group.hpp"

namespace railshmem {

class Requests {
public:
    using Number = std::uintptr_t;  // never 0, and never used twice
    enum class State : std::uint8_t { done, pending, unknown };

    Requests() = default;
    Requests(const Requests&) = delete;
    Requests& operator=(const Requests&) = delete;
    ~Requests();

    // `call` is the address in the program that the routine returns to.
    Number start(Group& group, const void* call, std::function<void()> collective);

    // These forget a request once they have said that it is done.
    State test(Number number);
    State wait(Number number);

    // Waits for all of a group, unless the caller is running one of them.
    void finish(Group& group);
    void finish_all();

private:
    struct Job {
        Number number;
        const char* routine;
        const void* call;
        std::function<void()> collective;
    };
    struct Queue {
        explicit Queue(Group& owner) : group(owner) {}

        Group& group;
        std::deque<Job> jobs;
        bool is_running = false;  // its first job
        std::atomic<unsigned> waiters = 0;
    };
    using Lock = std::unique_lock<std::mutex>;

    std::list<Queue>::iterator queue_of(const Group* group);
    void run_first(Lock& lock, Queue& queue, bool is_in_background);
    void help_until(Lock& lock, const Group* group, Number last);
    void serve();

    std::mutex mutex_;
    std::condition_variable has_work_;
    std::condition_variable has_ended_;
    std::list<Queue> queues_;                   // none is empty
    std::map<Number, const Group*> unclaimed_;  // with null for those that are done
    Number latest_ = 0;
    bool is_stopping_ = false;
    std::vector<std::thread> threads_;
};

inline constinit Requests* requests = nullptr;

}  // namespace railshmem
