// The rules of order, as one thread of the program follows them.
//
// An access that outlasts its call is booked with its stream and the time of the call, and precedes whatever knows that
// time to be complete. Any write may be a flag: who sees its value gains the clock that it started with, and knows that
// those bytes have landed. Wherever room runs out, more is taken to be ordered, so no race is made up.
#pragma once

#include "base/function_ref.hpp"
#include "races/process_state.hpp"

namespace railshmem::races {

class Thread {
public:
    using Act = FunctionRef<void>;
    struct Call {
        std::uint32_t site;
        std::uint8_t context = default_context_number;
        bool is_blocking = true;
    };
    struct Word {
        Bytes bytes;
        Kind kind;
        std::uint8_t type;
    };

    explicit Thread(ProcessState& process) : process_(process), job_(process.job) {}
    Thread(const Thread&) = delete;
    Thread& operator=(const Thread&) = delete;
    ~Thread();

    // A load, or a buffer of a collective. Those of one request are followed by a release.
    void touch(const Call& call, const Bytes& bytes, Kind kind);
    void store(std::uint32_t site, const Bytes& bytes);
    // One that is meant to be seen. What follows it is not.
    void store_flag(std::uint32_t site, const Bytes& bytes);

    void put(const Call& call, const Bytes& to, const Bytes& from, Act act, const Word* signal = nullptr);
    void get(const Call& call, const Bytes& to, const Bytes& from);
    // It fetches unless `result` is null.
    void atomic(const Call& call, const Word& word, const Bytes* result, Act act);

    // `load` returns whether the value counts.
    void look(const Bytes& word, FunctionRef<bool> load);
    // For a load at some moment since the last event. It may have seen any of the word's values.
    void looked(const Bytes& word);

    void fence(std::uint8_t context);
    // Toward all PEs if `pe` is negative.
    void quiet(std::uint8_t context, int pe = -1);

    // What this thread has done so far precedes what the one that acquires does afterwards.
    Moment release();
    void acquire(Moment moment);
    void release(VectorClock& object);
    void acquire(const VectorClock& object);
    // Whoever looks at the word acquires. An update adds to what it holds, and a write replaces that.
    void release(const Bytes& word, Kind kind);

    // For a program that is not instrumented. `answers`: it is about to write to another PE.
    void may_have_polled(bool answers);
    void may_store_flags();

    // It changes with every release, acquire and operation that outlasts its call. Any thread may ask.
    [[nodiscard]] Time now() const { return now_.load(std::memory_order_relaxed); }

    // For reports: the routine that is running.
    const char* routine = nullptr;

private:
    void begin();
    void tick();
    void changed();
    void publish();
    Access access_for(const Call& call, Kind kind, int peer, bool is_over);

    [[nodiscard]] bool is_complete(const Access& access, const VectorClock& clock) const;
    [[nodiscard]] bool is_fenced_before(const Access& earlier, const Access& later) const;
    [[nodiscard]] std::uint64_t unseen(const Shadow& shadow, const Shadow::Record& record, std::uint64_t mask) const;
    void check_line(Shadow& shadow, int owner, std::uint64_t line, std::uint64_t mask, const Access& access,
                    bool is_kept);
    void check_locked(const Bytes& bytes, const Access& access, bool is_kept = true);
    void check(const Bytes& bytes, const Access& access);
    void check_private(const Bytes& bytes, const Access& access);

    bool pass_fences(const VectorClock& fences, int pe, std::uint8_t context, int target);
    void acquire_start(const Access& write);
    void observe_locked(const Bytes& word, bool sees_overwritten);

    void note_word(const Bytes& word, const Access& write);
    [[nodiscard]] bool is_answered_before(const Access& earlier, const Access& later) const;
    // It holds the word's start plus 1 if the library has lately been asked to watch it.
    std::uint64_t& watched_word(std::uint64_t start) { return watched_words_[start / 4 % watched_words_.size()]; }

    ProcessState& process_;
    JobState& job_;
    History* history_ = nullptr;  // from its first access on
    Component own_ = 0;
    std::atomic<Time> now_ = 0;
    VectorClock clock_;
    VectorClock scratch_;
    bool is_published_ = false;
    const char* last_order_ = nullptr;
    VectorClock flags_seen_;  // indexed as PeState::last_words
    std::array<std::uint64_t, 2> words_polled_{};
    std::array<std::uint64_t, 251> watched_words_{};
};

}  // namespace railshmem::races
