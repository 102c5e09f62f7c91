// Non-blocking collectives. Those of a group run in their order, each as far as it can without waiting. Any wait or
// test of the program advances all groups, and one thread of the library does so while the program computes.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <thread>

#include "collective/group.hpp"

namespace railshmem {

class Requests {
public:
    using Number = std::uintptr_t;  // never 0, and never used twice
    enum class State : std::uint8_t { done, failed, pending, unknown };
    // It clears the flag if it fails.
    using Collective = std::function<Task(bool& succeeds)>;

    Requests();
    Requests(const Requests&) = delete;
    Requests& operator=(const Requests&) = delete;
    ~Requests();

    // `call` is the address in the program that the routine returns to.
    Number start(Group& group, const void* call, Collective collective);

    // These forget a request once they have said that it has ended.
    State test(Number number);
    State wait(Number number);

    // Waits for all of a group.
    void finish(Group& group);
    void finish_all();

private:
    struct Outcome {
        const Group* group;
        std::atomic<State> state = State::pending;
    };
    struct Job {
        const char* routine;
        const void* call;
        Collective collective;
        std::shared_ptr<Outcome> outcome;
        bool succeeds = true;
        bool has_begun = false;
        Task task{};
    };
    struct Queue {
        std::deque<Job> jobs;
        bool is_running = false;  // a thread has its first job
    };
    using Lock = std::unique_lock<std::mutex>;

    // Returns whether any has moved.
    bool advance();
    static bool advance(Group& group, Job& job);
    State claim(Number number);
    void help_until(FunctionRef<bool> done, const Group* group);
    Awaited describe(const Group* group, bool adopts_call);
    void serve();

    std::mutex mutex_;
    std::condition_variable has_work_;
    std::map<Group*, Queue> queues_;  // none is empty
    std::map<Number, std::shared_ptr<Outcome>> unclaimed_;
    Number latest_ = 0;
    std::atomic<std::uint64_t> moves_ = 0;
    std::atomic<unsigned> helpers_ = 0;  // threads of the program that wait for requests
    std::atomic<bool> is_stopping_ = false;
    std::thread thread_;
};

inline constinit Requests* requests = nullptr;

}  // namespace railshmem
