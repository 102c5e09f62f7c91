// Counts the program's calls, thread by thread. Its memory is fixed, however long the program runs.
#pragma once

#include <pshmem.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "profile/locks.hpp"
#include "profile/rails.hpp"

namespace railshmem::profile {

// Whether this thread is in a routine of the library.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local volatile bool is_in_call = false;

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
    send,  // to a mailbox, which now and then waits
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
    bool is_from_python = false;   // it only leads to other sites
    bool is_python_line = false;   // and `address` is that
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

// A wait for a word, or the time between two signals to one.
struct WordEvent {
    Nanoseconds end;
    Nanoseconds length;
    const void* word;
    const Site* site;
    int target;
};

// What one thread records. A later thread takes it over.
struct ThreadLog {
    static constexpr std::size_t most_sites = 4096;
    static constexpr std::size_t most_targets = 1024;  // a larger job's PEs count in ranges

    Site& find(const void* address, const char* routine, bool is_python_line = false);

    std::array<Site, most_sites + 1> sites;
    std::array<Traffic, most_targets> traffic;
    std::array<Nanoseconds, 1024> last_signals{};  // by a hash of the word and the PE
    Tally<const Site*> open_site;                  // of the timed call that the thread is in
    Tally<Nanoseconds> open_since;
    std::size_t used_sites = 0;
    std::uint32_t number = 0;
    std::uint32_t random = 1;
    unsigned puts_since_quiet = 0;
    bool is_taken = false;
};

struct Recorder {
    ThreadLog& take_log();

    std::atomic<bool> is_on = false;
    int pes = 0;
    int pes_per_target = 1;
    Nanoseconds started = 0;
    Nanoseconds clock_cost = 0;
    Longest<Event> timeline;
    Longest<WordEvent> waits;
    Longest<WordEvent> signals;
    LockLog locks;
    RailLog rails;
    std::mutex mutex;  // for the list
    std::vector<std::unique_ptr<ThreadLog>> logs;
};
// It is never destroyed, since the library finalizes after the program's destructors.
Recorder& recorder();

// Lives for as long as a call does.
class Call {
public:
    // `pe` counts in the context's team, and is negative if the call has no single target. `word` is the signal that it
    // sends, or what it waits for.
    Call(const void* address, const char* routine, std::size_t bytes = 0, int pe = -1,
         shmem_ctx_t context = SHMEM_CTX_DEFAULT, const void* word = nullptr);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
        if (is_timed_) end();
        is_in_call = was_in_call_;
    }

    // Null while nothing is recorded.
    [[nodiscard]] const Site* site() const { return site_; }
    // `pe` counts in the job.
    static void add_traffic(int pe, std::size_t bytes);

private:
    void end();

    Site* site_ = nullptr;
    const void* word_ = nullptr;  // that it waits for
    bool is_timed_ = false;
    bool was_in_call_ = is_in_call;
    Nanoseconds start_;
};

}  // namespace railshmem::profile
