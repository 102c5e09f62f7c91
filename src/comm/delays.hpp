// SHMEM_CHECK=strict: holds a context's operations back for as long as the standard allows, and lets them go in the
// worst order. They are then carried out on a twin of the context that has no delays.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <thread>

#include "base/clock.hpp"
#include "base/random.hpp"
#include "comm/context.hpp"

namespace railshmem {

class Delays {
public:
    Delays(const Context& context, std::uint64_t seed);

    // `put` gets the source, which is read when it lands unless the call is blocking.
    void hold_put(int pe, const void* source, std::size_t size, Blocking blocking,
                  std::function<void(Context&, const void*)> put);
    void hold_until_quiet(int pe, std::function<void(Context&)> action);
    // `atomic` gets the place for the old value, or null.
    void apply(int pe, void* result, std::size_t size, Blocking blocking,
               const std::function<void(Context&, void*)>& atomic);

    void fence();
    // For a blocking get, which passes no fence on either route.
    void release_fenced(int pe);
    // Toward all PEs if `pe` is negative.
    void quiet(int pe);

    // The program waits, perhaps for an answer to the last thing that it sent to some PE.
    void release_newest();
    // For a program that neither waits nor quiets.
    void release_overdue();

private:
    struct Held {
        std::function<void(Context&)> action;
        std::uint64_t epoch;
        std::size_t bytes;
    };
    struct Target {
        std::deque<Held> held;    // oldest first
        bool has_newest = false;  // the last operation toward it is among them
        Seconds due = 0;
        std::uint64_t meetings = 0;  // when the oldest was held
    };

    void hold(int pe, Held held);
    void release_before(Target& target, std::uint64_t epoch);
    void release_one(Target& target, std::size_t index);
    void release_newest(Target& target);
    void release_all(int pe, bool pauses);

    std::mutex mutex_;
    Context plain_;
    QuickRandom random_;
    std::map<int, Target> targets_;
    std::list<std::pair<int, std::function<void(Context&)>>> until_quiet_;
    std::uint64_t epoch_ = 0;
    std::size_t bytes_ = 0;
    Seconds delay_;
};

// All contexts' delays, and the thread that ends them in time.
class Delayer {
public:
    explicit Delayer(std::uint64_t seed);
    Delayer(const Delayer&) = delete;
    Delayer& operator=(const Delayer&) = delete;
    ~Delayer();

    void adopt(Context& context);
    // It has been quieted.
    void drop(Context& context);

    void quiet_all();
    void release_newest();

    // The program may store to neighbours itself, which a fence must order too.
    std::atomic<bool> has_lent_pointers = false;
    std::atomic<std::uint64_t> meetings = 0;  // collectives so far

private:
    std::vector<std::shared_ptr<Delays>> all();

    std::mutex mutex_;
    std::condition_variable wakeup_;
    std::vector<std::shared_ptr<Delays>> delays_;
    std::uint64_t seed_;
    bool is_stopping_ = false;
    std::thread thread_;
};

}  // namespace railshmem
