// Counts the program's calls, thread by thread. Its memory is fixed, however long the program runs.
#pragma once

#include <pshmem.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace railshmem::profile {

using Nanoseconds = std::int64_t;
Nanoseconds clock_now();

enum class Kind : std::uint8_t {
    put,
    get,
    blocking_get,
    update,
    blocking_fetch,
    quiet,
    barrier,
    collective,
    wait,
    other
};

// Only its thread writes it, but the job's end may read it from another.
template <class T>
class Tally {
public:
    [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
    void set(T value) { value_.store(value, std::memory_order_relaxed); }
    void add(T more) { set(get() + more); }

private:
    std::atomic<T> value_{};
};

// One call of one routine in the program's code.
struct Site {
    std::atomic<const char*> routine = nullptr;  // null while the entry is free
    const void* address = nullptr;               // that the call returns to; null for all that found no entry
    Kind kind = Kind::other;
    bool is_coarse = false;        // its calls are timed by the kernel's ticks
    std::uint8_t until_timed = 0;  // calls
    std::uint8_t weight = 1;       // how many calls the next timed one stands for
    Tally<std::uint64_t> calls;
    Tally<std::uint64_t> bytes;
    Tally<Nanoseconds> time;
    Tally<std::uint64_t> lone_puts;  // quiets that followed exactly one put
};

struct Traffic {
    Tally<std::uint64_t> calls;
    Tally<std::uint64_t> bytes;
};

struct Event {
    Nanoseconds start;
    Nanoseconds length;
    std::uint32_t site;
    std::uint32_t thread;
};

// What one thread records. A later thread takes it over.
struct ThreadLog {
    static constexpr std::size_t most_sites = 4096;
    static constexpr std::size_t most_targets = 1024;  // a larger job's PEs count in ranges

    Site& find(const void* address, const char* routine);

    std::array<Site, most_sites + 1> sites;
    std::array<Traffic, most_targets> traffic;
    std::size_t used_sites = 0;
    std::uint32_t number = 0;
    std::uint32_t random = 1;
    unsigned puts_since_quiet = 0;
    bool is_taken = false;
};

// When it is full, the shortest calls give way.
class Timeline {
public:
    void reserve(std::size_t events) { capacity_ = events; }
    [[nodiscard]] bool is_on() const { return capacity_ > 0; }
    [[nodiscard]] Nanoseconds shortest() const { return shortest_.load(std::memory_order_relaxed); }
    void add(const Event& event);
    std::vector<Event> events();

private:
    std::size_t capacity_ = 0;
    std::atomic<Nanoseconds> shortest_ = 0;
    std::mutex mutex_;
    std::vector<Event> events_;
};

struct Recorder {
    ThreadLog& take_log();

    std::atomic<bool> is_on = false;
    int pes = 0;
    int pes_per_target = 1;
    Nanoseconds started = 0;
    Nanoseconds clock_cost = 0;
    Timeline timeline;
    std::mutex mutex;  // for the list
    std::vector<std::unique_ptr<ThreadLog>> logs;
};
// It is never destroyed, since the library finalizes after the program's destructors.
Recorder& recorder();

// Lives for as long as a call does.
class Call {
public:
    // `pe` counts in the context's team, and is negative if the call has no single target.
    Call(const void* address, const char* routine, std::size_t bytes = 0, int pe = -1,
         shmem_ctx_t context = SHMEM_CTX_DEFAULT);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
        if (site_) end();
    }

private:
    void end();

    Site* site_ = nullptr;  // if it is timed
    Nanoseconds start_;
};

}  // namespace railshmem::profile
