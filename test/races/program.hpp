// A made-up program, as the sequence in which its threads take their steps.
#pragma once

#include <cstdint>
#include <vector>

namespace races_test {

constexpr int most_pes = 3;
constexpr int threads_per_pe = 2;

// Bytes of one PE, among 64 that straddle two of the detector's lines. They are `count` blocks, 16 bytes apart.
struct Span {
    int pe = 0;
    int first = 0;
    int size = 0;
    int count = 1;

    [[nodiscard]] std::uint64_t mask() const {
        std::uint64_t mask = 0;
        for (int block = 0; block < count; ++block) mask |= ((1ULL << size) - 1) << (first + 16 * block);
        return mask;
    }
};

enum class Op {
    load,
    store,
    flag,
    put,
    put_signal,
    get,
    atomic,
    fetch,
    wait,
    fence,
    quiet,
    pe_quiet,
    release,
    acquire
};
enum class Effect { read, update, write };

struct Step {
    Op op = Op::load;
    int thread = 0;  // of all PEs'
    int context = 1;
    bool is_blocking = true;
    Span local{};
    Span remote{};
    Span word{};  // of an atomic, a signal or a wait
    Effect effect = Effect::write;
    int type = 0;
    int earlier = 0;  // the release that an acquire takes

    [[nodiscard]] int pe() const { return thread / threads_per_pe; }
};
using Program = std::vector<Step>;

}  // namespace races_test
