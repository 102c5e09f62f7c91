// Recognizes a program that sends a flag and then spins on plain memory for the answer, calling nothing.
//
// The progress thread serves such a program, but has to win the core from it for every message, and now and then the
// scheduler says no for milliseconds. So while answers come promptly, the call that sends a flag listens for the answer
// itself before it returns. That would slow a program which had more to send, and from inside the call the two look
// alike. A conversation therefore lasts for a term of flags, after which the program must be seen spinning again.
//
// A program with several parcels under way sends a flag for each that it hears. They share one message, and only the
// last of those listens. To find out whether it has more to send than we know of, a call now and then returns at once,
// on trial.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/clock.hpp"

namespace railshmem {

class Conversation {
public:
    // The longest that a call listens.
    static constexpr Seconds patience = 1.5e-4;

    [[nodiscard]] bool is_on() const { return flags_left_ > 0; }

    // The progress thread has found a flag that the program left lying, `delay` after the program's last batch left.
    // `calls`: all that the program has made so far.
    void flag_found(Seconds delay, std::uint64_t calls) {
        // One late flag among prompt ones is what a refusal by the scheduler looks like.
        const bool was_prompt = std::exchange(was_prompt_, delay < 4 * patience);
        const bool was_spinning = calls - std::exchange(calls_, calls) <= 16 && (was_prompt || was_prompt_);
        fills_ = flags_due_ = 0;
        if (Guess* guess = std::exchange(guess_, nullptr)) guess->refute();
        if (is_on()) {
            if (std::exchange(unanswered_, 0) == 0) miss();
        } else if (!was_spinning) {
            sightings_ /= 2;
            term_ = shortest_term;
        } else if (++sightings_ >= needed_) {
            flags_left_ = term_;
            misses_ = 0;
        }
    }

    // Asked for each flag of a conversation.
    bool should_listen() {
        flags_due_ -= flags_due_ > 0;
        Guess& guess = flags_due_ > 0 ? answers_each_ : has_more_;
        guess_ = guess.rest == 0 ? &guess : nullptr;
        if (guess_ == &has_more_) has_more_.rest = 32;
        return !guess_;
    }

    // Whether that flag waits for the next.
    [[nodiscard]] bool is_holding() const { return guess_ == &answers_each_; }
    void held_in_vain() { std::exchange(guess_, nullptr)->refute(); }

    // `flags`: how many it heard.
    void listened(std::uint64_t flags, std::uint64_t calls) {
        calls_ = calls;
        fills_ = 0;
        flags_due_ = std::min<std::uint64_t>(flags, 8);
        answers_each_.pass_turn();
        if (flags <= 1) has_more_.pass_turn();
        was_prompt_ |= flags > 0;
        unanswered_ = flags > 0 ? 0 : unanswered_ + 1;
        // One stall of the other side is several misses in a row, if there are several parcels.
        if (unanswered_ == 1 || unanswered_ > (term_ > shortest_term ? 8 : 1)) miss();
        if (!is_on() || --flags_left_ > 0) return;
        term_ = std::min(4 * term_, 1024U);
        sightings_ = needed_ = fewest;
    }

    // A batch has filled up. Returns whether so many have, with no answer between, that the program is streaming.
    bool batch_filled() { return ++fills_ > 2; }

    // For a program that streams, waits or tests, and so needs no help.
    void end() {
        flags_left_ = sightings_ = 0;
        guess_ = nullptr;
        term_ = shortest_term;
    }

private:
    // A reason not to listen. It is given a longer rest, of so many turns, each time that it proves wrong.
    struct Guess {
        void refute() { rest = last_rest = std::clamp(4 * last_rest, 32U, 4096U); }
        void pass_turn() { rest > 0 ? --rest : last_rest -= last_rest > 0; }

        unsigned rest = 0;
        unsigned last_rest = 0;
    };

    static constexpr unsigned shortest_term = 16;
    static constexpr unsigned fewest = 4;

    void miss() {
        if (++misses_ <= 1 + (term_ - flags_left_) / 8) return;
        needed_ = std::min(4 * needed_, 64U);
        end();
    }

    std::uint64_t calls_ = 0;
    std::uint64_t fills_ = 0;
    std::uint64_t flags_due_ = 0;  // from the program, in this turn
    unsigned flags_left_ = 0;
    unsigned term_ = shortest_term;
    unsigned misses_ = 0;
    unsigned unanswered_ = 0;  // the last calls that listened
    unsigned sightings_ = 0;
    unsigned needed_ = fewest;
    bool was_prompt_ = false;  // the last flag
    Guess answers_each_;
    Guess has_more_{.rest = 32};
    Guess* guess_ = nullptr;  // on which the last call returned at once
};

}  // namespace railshmem
