// What the PEs share. It starts as zeros, holds no pointer, and takes memory only where it is touched.
//
// A thread has one component of the clocks. A stream, which is one thread's operations on one context, has two: the
// time until which they are complete, and the time until which a fence has followed them. Others are added on first
// use.
#pragma once

#include <atomic>
#include <mutex>

#include "base/spin_lock.hpp"
#include "races/shadow.hpp"

namespace railshmem::races {

// Contexts and requests are numbered from 1. Beyond so many at a time, several share a number.
constexpr std::size_t most_contexts = 256;
constexpr std::uint8_t default_context_number = 1;

// A point in a thread's run.
struct Moment {
    Component thread = 0;
    Time time = 0;
};

// A thread, as others need it. A later one may take its place.
class History {
public:
    // The clock is the thread's from this time on.
    void add(const VectorClock& clock, Time since);
    // Its clock at that time, but for its own component. If that has been forgotten, a later one.
    void clock_at(Time time, VectorClock& clock);

    std::atomic<Time> now;
    Component component;
    std::array<Component, most_contexts> streams;

private:
    static constexpr std::size_t kept = 64;

    // Clocks lie interleaved, so that short ones touch few pages.
    Time& entry(std::size_t number, std::size_t index) { return times_[index / 8][number % kept][index % 8]; }

    SpinLock lock_;
    std::size_t count_;
    std::array<Time, kept> since_;
    std::array<std::size_t, kept> sizes_;
    std::array<std::array<std::array<Time, 8>, kept>, most_components / 8> times_;
};

struct PeState {
    struct Arrival {
        std::uint64_t collective;
        Moment moment;
        std::size_t bytes;
    };

    struct WrittenWord {
        std::uint64_t start;
        Access write;
    };

    // For the next five. An operation on this PE's memory takes effect under it.
    SpinLock lock;
    std::array<Arrival, 1024> arrivals;
    bool has_forgotten;
    std::array<Time, most_components> forgotten;  // a clock that is later than all that the shadow has lost
    Shadow shadow;
    std::array<WrittenWord, most_components> last_words;  // by the component of the write, or of its signal
    std::atomic<std::uint64_t> words_written;

    // By stream, the components for its operations toward this PE: the writes that have landed, and all that is
    // complete.
    std::array<std::atomic<Component>, most_components> landed;
    std::array<std::atomic<Component>, most_components> completed;
    std::array<std::atomic<Component>, most_components> answered;    // the words that it may have seen, and answered
    std::array<std::atomic<Component>, most_contexts> first_stream;  // of this PE's

    std::array<char, 4 << 20> sites;
};

class JobState {
public:
    struct Meaning {
        std::uint16_t history;  // of the thread whose times it holds
        std::int16_t pe;
        // Of a stream:
        std::uint8_t context;
        std::uint8_t signals_sent;
        Component signals;  // the first of those that its signals take in turn
        Component next;     // on the same context
    };

    static std::size_t size_for(int pes) { return sizeof(JobState) + static_cast<std::size_t>(pes) * sizeof(PeState); }

    PeState& pe(int number) { return reinterpret_cast<PeState*>(this + 1)[number]; }
    Meaning& meaning(Component component) { return meanings_[component]; }
    History& history(Component component) { return histories_[meanings_[component].history]; }

    // These give 0 if there is no room. The first two then also end the check.
    Component add_thread(int pe);
    Component stream(Component thread, std::uint8_t context);
    // For the next put with a signal. An earlier one of the stream may have the same.
    Component signal(Component stream);
    // An entry of PeState::landed or its like, which gets a component if it has none.
    Component toward(std::atomic<Component>& entry, Component stream);

    template <class Visit>
    void for_streams(int of_pe, std::uint8_t context, const Visit& visit) {
        for (Component stream = pe(of_pe).first_stream[context]; stream != 0; stream = meanings_[stream].next)
            visit(stream);
    }

    [[nodiscard]] std::size_t components() const { return components_; }
    // Later than all that has happened.
    VectorClock everything();

    // Whether it is the first time, for a number that stands for a pair of lines.
    bool is_new_race(std::uint64_t pair);
    [[nodiscard]] std::size_t races() const { return race_count_; }

    // There were too many threads and contexts. The clocks mean nothing any more.
    [[nodiscard]] bool has_ended() const { return has_ended_; }
    std::atomic<bool> has_told_of_end;
    std::atomic<bool> has_told_of_forgetting;

private:
    Component add_components(std::size_t count, Meaning meaning, std::size_t limit);

    SpinLock lock_;
    std::atomic<std::size_t> components_;
    std::size_t threads_;
    std::atomic<bool> has_ended_;
    std::atomic<std::size_t> race_count_;
    std::array<std::uint64_t, 4096> races_;
    std::array<Meaning, most_components> meanings_;
    std::array<History, 1024> histories_;  // the first is for threads that found no room
};

}  // namespace railshmem::races
