// The race detector of one PE. It turns calls, addresses and threads into the terms of `Thread`.
#pragma once

#include <unordered_map>

#include "comm/observer.hpp"
#include "memory/mapping.hpp"
#include "races/instrumentation.hpp"
#include "races/report.hpp"
#include "races/sites.hpp"
#include "races/thread.hpp"

namespace railshmem::races {

// What the instrumented code has told us before the start.
struct Instrumentation {
    Watched* watched = nullptr;
    std::atomic<bool> sees_threads = false;
};
inline constinit Instrumentation instrumentation;

class Detector final : public Observer {
public:
    // A thread of the program. It keeps its detector alive, since it may be in the middle of an access at finalize.
    struct Local {
        // Accesses that were checked since the thread's time last changed, and need not be again.
        struct Recent {
            std::uintptr_t line;
            Time time;
            std::array<std::uint64_t, 2> masks;  // read or written; written
        };

        std::shared_ptr<Detector> detector;
        Thread own;
        Thread* thread = &own;
        const void* polled = nullptr;  // a volatile load that follows its hook, and is observed at the next event
        std::size_t polled_size = 0;
        std::array<Recent, 64> recent{};
        std::array<std::pair<const void*, std::uint32_t>, 256> sites{};  // by caller
        int rounds_of_ending = 0;
    };
    // Null before the start, after the end, and in a forked child.
    static Local* local();

    // The calling thread's state, for one call or access.
    class Event {
    public:
        Event(Local& local, const char* routine);
        explicit Event(Local& local = *Detector::local()) : Event(local, current_call.routine) {}
        Event(const Event&) = delete;
        Event& operator=(const Event&) = delete;
        ~Event() { is_unobserved = was_unobserved_; }

        Thread* operator->() const { return local_.thread; }

    private:
        Local& local_;
        bool was_unobserved_ = std::exchange(is_unobserved, true);
        std::unique_lock<SpinLock> lock_;
    };

    explicit Detector(const Descriptor& file);
    static std::shared_ptr<Detector> start(const Descriptor& file);

    void adopt(Context& context) override;
    void drop(const Context& context) override;
    void put(const Context& context, const Region& to, const Region& from, int pe, Blocking blocking, Act act,
             const void* signal, AtomicOp update) override;
    void get(const Context& context, const Region& to, const Region& from, int pe, Blocking blocking) override;
    void atomic(const Context& context, const void* word, const Atomic& atomic, const void* result, int pe,
                Blocking blocking, Act act) override;
    void look(const void* word, std::size_t size, FunctionRef<bool> load) override;
    void fence(const Context& context) override;
    void quiet(const Context& context, int pe) override;
    void took_lock(const long* lock) override;
    void clears_lock(const long* lock) override;
    void sends_item(const Region& item, int pe) override;
    void handles_items(int sender) override;
    void collective(const Members& members, std::uint32_t slot, FunctionRef<CollectiveCall> describe, Act act) override;
    void start_request(const Members& members, std::uint32_t slot, const CollectiveCall& call,
                       FunctionRef<std::uintptr_t> start) override;
    void end_request(std::uintptr_t request) override;
    void lends_pointers() override;
    [[nodiscard]] std::size_t races() const override { return job_.races(); }
    void stop() override;

    // For the program's own accesses and threads. The first two are for an event.
    [[nodiscard]] Bytes here(const Region& region) const;
    std::uint32_t site(const char* routine, const Stack& stack) { return sites_.number(routine, stack); }
    // Under `objects_lock`. It is null if the object has never been released, and `adds` is false.
    VectorClock* object(const void* address, bool adds);
    SpinLock objects_lock;
    // The PE's threads count as one, in the order in which they happen to come.
    std::atomic<bool> are_threads_merged = !instrumentation.sees_threads;

private:
    // A member's part in one collective.
    struct Part {
        Members members;
        std::uint64_t collective;
        CollectiveCall::Needs needs;
        int root;
        std::uint8_t context = 0;  // of a request
    };

    [[gnu::noinline]] static Local* begin_thread();
    static void end_thread(void* local);
    Thread::Call call_on(std::uint8_t context, Blocking blocking);
    std::uint8_t take_context();
    void watch_others();
    Part arrive(const Event& event, const Members& members, std::uint32_t slot, const CollectiveCall& call);
    std::size_t leave(const Event& event, const Part& part);
    void touch_all(const Event& event, const Thread::Call& call, const std::vector<Region>& regions, Kind kind);

    Mapping shared_;
    Mapping private_;
    JobState& job_;
    ProcessState process_;
    Sites sites_;
    Reporter reporter_;
    const Routes routes_ = routes;
    std::atomic<bool> has_lent_pointers_ = false;
    bool is_stopped_ = false;  // under the buffers' lock

    SpinLock merged_lock_;
    Thread merged_{process_};

    std::unordered_map<const void*, VectorClock> objects_;
    std::array<VectorClock, 256> further_objects_;

    SpinLock lock_;  // for the rest
    std::array<std::size_t, most_contexts> context_users_{};
    std::map<std::array<int, 4>, std::uint64_t> collectives_;  // so far, by group
    std::map<std::uintptr_t, Part> requests_;
};

}  // namespace railshmem::races
