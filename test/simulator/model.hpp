// The standard's rules of order, checked against the PEs' memory while a program runs.
//
// Every operation has words of its own, which are 0 until it lands. So memory alone shows what has happened. A target
// may be waiting for any of them, so it writes over them as soon as all are there, and they must then stay so.
#pragma once

#include <deque>
#include <map>

#include "cluster.hpp"

namespace simulator {

// What word `index` holds of the data that has this name. It is never 0.
constexpr std::uint64_t word_of(std::uint64_t name, std::size_t index) {
    return ((name + 1) * 0x9e3779b97f4a7c15U + 2 * index) | 1;
}

// Words that one operation writes: at its target, or here if it fetches them.
struct Effect {
    enum class Kind { put, atomic, signal, get };

    [[nodiscard]] bool has_landed() const;
    [[nodiscard]] bool has_begun() const;
    void write_over() const;

    Kind kind;
    int target;
    std::uint64_t* words;
    std::size_t count;
    std::size_t stride;
    std::uint64_t name;
    std::size_t first_index = 0;
    const Effect* data = nullptr;  // of a signal

    // The fences on its context when the call began, and when it returned. Another thread's may come between.
    std::uint64_t called = 0;
    std::uint64_t returned = UINT64_MAX;
    mutable bool was_seen = false;
    mutable bool is_written_over = false;
};

// What has been asked of one context.
class History {
public:
    explicit History(int pe) : pe_(pe) {}

    Effect& call(Effect effect);
    void returned(Effect& effect) const { effect.returned = fences_; }
    void fence() { ++fences_; }

    // What a quiet that begins now must complete, toward one PE or toward all if that is negative.
    [[nodiscard]] std::vector<const Effect*> owed(int target) const;
    void require_landed(const Effect& effect, const char* when) const;

    // Nothing has passed a fence, and no signal its data.
    void check_order(int target);

    // Everything has landed, once, and nothing has landed late.
    void check_all();

private:
    [[nodiscard]] std::string describe(const Effect& effect) const;

    int pe_;
    std::uint64_t fences_ = 0;
    std::deque<Effect> effects_;
    std::map<int, std::vector<const Effect*>> pending_;  // by target, in the order of calls; no gets
};

}  // namespace simulator
