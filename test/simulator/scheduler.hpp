// A virtual clock, and threads that take turns on it. This file's source defines all that base/clock.hpp declares.
#pragma once

#include <csetjmp>
#include <functional>
#include <list>
#include <random>

#include "base/clock.hpp"

namespace simulator {

using railshmem::Seconds;

// The source of every choice. Its numbers are the same with every compiler.
class Chance {
public:
    explicit Chance(std::uint64_t seed) : bits_(seed) {}

    std::size_t below(std::size_t limit) { return bits_() % limit; }
    bool one_in(std::size_t count) { return count > 0 && below(count) == 0; }
    double up_to(double limit) { return limit * static_cast<double>(bits_() >> 11) * 0x1p-53; }
    template <class T>
    T among(std::initializer_list<T> items) {
        return items.begin()[below(items.size())];
    }

private:
    std::mt19937_64 bits_;
};

struct Thread;

struct Process {
    std::function<void()> enter{};  // makes the library's global variables this process's
    Seconds stopped_until = 0;
    std::vector<Thread*> threads{};
    std::vector<std::function<bool()>> descriptors{1};  // whether each is readable
    bool is_rung = false;

    // Something has happened that its spinning and sleeping threads may be waiting for.
    void stir();
};

struct Thread {
    enum class Rest { deaf, spinning, watching };

    Process* process = nullptr;
    std::function<void()> body;
    std::jmp_buf place{};
    Rest rest = Rest::deaf;
    std::span<pollfd> watched;
    std::uint64_t rests = 0;  // tells a stale wake-up from the one that counts
    Seconds spin = 0;         // how long its next idle turn lasts
    Seconds debt = 0;         // work that it has done, and not yet waited for
};

// There is one at a time.
class Scheduler {
public:
    explicit Scheduler(std::uint64_t seed);
    Scheduler(const Scheduler&) = delete;
    Scheduler& operator=(const Scheduler&) = delete;
    ~Scheduler();

    static Scheduler& instance();

    [[nodiscard]] Seconds time() const { return time_; }
    void at(Seconds time, std::function<void()> action);
    void start(Process& process, std::function<void()> body);

    // Returns false if that is not so within the time.
    bool run_until(const std::function<bool()>& is_done, Seconds limit);

    // The running thread works for so long. Others get a turn once that adds up to a quantum.
    void spend(Seconds work);
    void rest(Thread::Rest how, Seconds length);
    void wake(Thread& thread, Seconds time);

    Chance chance;
    Seconds quantum = 5e-6;
    Seconds shortest_turn = 1e-6;  // of a thread that spins
    bool naps_grow = false;        // as its turns do, while nothing happens
    Thread* running = nullptr;
    Process* process = nullptr;  // the running thread's, or the one that is being built

private:
    struct Event {
        Seconds time;
        std::uint64_t order;
        Thread* thread;       // to be woken, or null
        std::uint64_t index;  // the thread's rests so far, or else the place of an action

        bool operator<(const Event& other) const {
            return time > other.time || (time == other.time && order > other.order);
        }
    };

    [[noreturn]] static void run_body();
    void push(Seconds time, Thread* thread, std::uint64_t index);
    void resume(Thread& thread);

    Seconds time_ = 1;
    std::uint64_t events_ = 0;
    std::vector<Event> heap_;
    std::vector<std::function<void()>> actions_;
    std::vector<std::size_t> free_actions_;
    std::list<Thread> threads_;
    std::jmp_buf home_{};
};

}  // namespace simulator
