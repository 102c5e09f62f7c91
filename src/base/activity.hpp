// What the program's threads are doing, for stall reports and oshtop.
//
// A thread counts its calls. A wait that lasts describes itself now and then. A loop of polls cannot afford to read the
// clock, so at each look of another thread it is asked for a few samples.
#pragma once

#include <atomic>

#include "base/function_ref.hpp"
#include "base/wait_report.hpp"

namespace railshmem {

// Set once at start-up.
struct WaitRules {
    bool crowded = false;      // the host has more PEs than cores
    Seconds report_after = 0;  // SHMEM_STALL_REPORT
    bool are_shown = false;
};
inline constinit WaitRules wait_rules;

// This thread works beside the program's own.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool is_background_thread = false;

struct ListedThread;

struct Activity {
    const void* polled = nullptr;  // in vain, of late
    std::uint64_t polled_value = 0;
    unsigned samples_wanted = 1;
    ListedThread* listed = nullptr;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Activity activity;

// The quickest calls cannot afford to ask whether their thread is known, so the others do.
void list_new_thread();
inline void list_thread() {
    if (!activity.listed) [[unlikely]]
        list_new_thread();
}

// One wait of this thread.
class ShownWait {
public:
    ShownWait() = default;
    ShownWait(const ShownWait&) = delete;
    ShownWait& operator=(const ShownWait&) = delete;
    ~ShownWait() {
        if (shown_at_ != 0) [[unlikely]]
            withdraw();
    }

    // Call it every few milliseconds at least.
    void goes_on(FunctionRef<Awaited> describe);

private:
    static void withdraw();

    Seconds since_ = 0;
    Seconds shown_at_ = 0;
    bool is_reported_ = false;
};

// A test or an atomic that found nothing new, or a plain read of an atomic, which may be a poll or not.
enum class Poll : bool { failed, read };

inline bool wants_sample() { return __atomic_load_n(&activity.samples_wanted, __ATOMIC_RELAXED) != 0; }
void sample_poll(Poll kind, const void* address, int pe, std::uint64_t value, FunctionRef<Awaited> describe);
inline void poll_succeeded(const void* address) {
    if (activity.polled == address) [[unlikely]]
        __atomic_store_n(&activity.polled, nullptr, __ATOMIC_RELAXED);
}

struct ThreadsReport {
    std::uint64_t calls = 0;   // so far
    const char* routine = "";  // the latest of the busiest thread
    unsigned threads = 0;
    std::vector<WaitReport> waits{};
};
// For one thread, about ten times a second.
ThreadsReport look_at_threads();

}  // namespace railshmem
