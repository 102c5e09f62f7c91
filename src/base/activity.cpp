#include "base/activity.hpp"

#include <pthread.h>

#include <list>
#include <mutex>
#include <optional>

#include "base/containers.hpp"
#include "base/error.hpp"

namespace railshmem {

struct ListedThread {
    // A loop that polls one word in vain.
    struct Loop {
        Poll kind = Poll::failed;
        int pe = 0;
        Seconds seen = 0;         // when it was last sampled
        unsigned others = 0;      // samples since then, within one look
        std::uint64_t calls = 0;  // the thread's, then
        bool is_reported = false;
    };

    Activity& activity;
    const CurrentCall& call;
    Hook<ListedThread> in_list{};
    std::uint64_t calls_at_look = 0;
    Loop loop{};
    std::optional<WaitReport> polling{};
    std::optional<WaitReport> waiting{};
};

namespace {

constexpr Seconds shown_after = 0.1;
constexpr Seconds shown_anew = 0.25;
// A loop that is not seen for so long has ended.
constexpr Seconds longest_turn = 1.5;
// A loop may poll so many words in turn. One of reads is taken for work unless it keeps to few.
constexpr unsigned samples_per_look = 4096;
constexpr unsigned most_other_reads = 7;

constinit std::mutex threads_mutex;  // for the list, and for all that a look reads of its entries
constinit List<ListedThread, &ListedThread::in_list> listed_threads;
constinit std::uint64_t calls_of_ended_threads = 0;

// The thread's own accesses are plain, to keep its calls quick.
template <class T>
[[gnu::no_sanitize("thread"), gnu::noinline]] T peek(const T& value) {
    return *static_cast<const volatile T*>(&value);
}

void want_samples(Activity& of, unsigned count) { __atomic_store_n(&of.samples_wanted, count, __ATOMIC_RELAXED); }

void unlist_thread(void* entry) {
    const std::unique_ptr<ListedThread> thread(static_cast<ListedThread*>(entry));
    const std::lock_guard lock(threads_mutex);
    listed_threads.remove(thread.get());
    calls_of_ended_threads += std::exchange(current_call.number, 0);
    activity = {};
}

WaitReport report_of(Awaited awaited, Seconds since, bool is_polling) {
    return {std::move(awaited), current_call.routine ? current_call.routine : "", Stack::here().path(), since,
            is_polling};
}

bool is_stall(Seconds length) { return wait_rules.report_after > 0 && length >= wait_rules.report_after; }

void write_stall(const Awaited& awaited) {
    write_line_with_caller(concat("blocked for ", wait_rules.report_after, " s in ", current_call.routine,
                                  ", waiting for ", awaited.text()));
}

}  // namespace

// A thread_local's destructor would also run at the exit of a forked child, where the mutex may be held for good.
void list_new_thread() {
    static const pthread_key_t key = [] {
        pthread_key_t made = 0;
        pthread_key_create(&made, unlist_thread);
        return made;
    }();
    pthread_setspecific(key, activity.listed = new ListedThread{activity, current_call});
    const std::lock_guard lock(threads_mutex);
    listed_threads.append(activity.listed);
}

void ShownWait::goes_on(FunctionRef<Awaited> describe) {
    if (!wait_rules.are_shown) return;
    const Seconds time = now();
    if (since_ == 0) since_ = time;
    if (is_stall(time - since_) && !std::exchange(is_reported_, true)) write_stall(describe());
    if (time - since_ < shown_after || time - shown_at_ < shown_anew) return;
    list_thread();
    std::optional<WaitReport>& shown = activity.listed->waiting;
    const bool is_new = std::exchange(shown_at_, time) == 0 || !shown;
    WaitReport report = is_new ? report_of(describe(), since_, false) : *shown;
    if (!is_new) report.awaited = describe();
    report.is_in_background = is_background_thread;
    const std::lock_guard lock(threads_mutex);
    shown = std::move(report);
}

void ShownWait::withdraw() {
    const std::lock_guard lock(threads_mutex);
    activity.listed->waiting.reset();
}

// The first word that is sampled is followed until a poll of it succeeds. A look's samples end when it has come twice.
void sample_poll(Poll kind, const void* address, int pe, std::uint64_t value, FunctionRef<Awaited> describe) {
    if (!wait_rules.are_shown) return want_samples(activity, 0);
    list_thread();
    ListedThread& thread = *activity.listed;
    ListedThread::Loop& loop = thread.loop;
    const Seconds time = now();
    const unsigned left = __atomic_fetch_sub(&activity.samples_wanted, 1, __ATOMIC_RELAXED);
    const bool was_seen = left < samples_per_look - loop.others && activity.polled;
    const auto end_loop = [] { poll_succeeded(activity.polled), want_samples(activity, 0); };
    if (left == samples_per_look) loop.others = 0;
    const bool is_new = !activity.polled || time - loop.seen > std::max(longest_turn, wait_rules.report_after);
    if (!is_new && (address != activity.polled || pe != loop.pe)) {
        if (++loop.others > (loop.kind == Poll::read ? most_other_reads : samples_per_look - 2)) end_loop();
        return;
    }
    if (!is_new && was_seen)
        return kind == Poll::read && current_call.number - loop.calls > loop.others + 1 ? end_loop()
                                                                                        : want_samples(activity, 0);

    WaitReport report = is_new ? report_of(describe(), time, true) : thread.polling.value_or(WaitReport{});
    if (!is_new) report.awaited = describe();
    const bool was_reported = loop.is_reported && !is_new;
    const bool is_long = is_stall(time - report.since);
    if (is_long && !was_reported) write_stall(report.awaited);
    const std::lock_guard lock(threads_mutex);
    loop = {kind, pe, time, 0, current_call.number, is_long};
    thread.polling = std::move(report);
    __atomic_store_n(&activity.polled, address, __ATOMIC_RELAXED);
    activity.polled_value = value;
}

ThreadsReport look_at_threads() {
    const Seconds time = now();
    const std::lock_guard lock(threads_mutex);
    ThreadsReport report{calls_of_ended_threads};
    std::uint64_t most = 0;
    listed_threads.for_each([&](ListedThread& thread) {
        const std::uint64_t calls = peek(thread.call.number);
        report.calls += calls;
        report.threads += calls > 0;
        if (const std::uint64_t more = calls - std::exchange(thread.calls_at_look, calls); more > most)
            most = more, report.routine = peek(thread.call.routine);
        if (thread.waiting)
            report.waits.push_back(*thread.waiting);
        else if (thread.polling && peek(thread.activity.polled) && time - thread.loop.seen < longest_turn &&
                 thread.loop.seen > thread.polling->since)
            report.waits.push_back(*thread.polling);
        want_samples(thread.activity, samples_per_look);
    });
    return report;
}

}  // namespace railshmem
