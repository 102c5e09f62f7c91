// One round of the memory-model test: a random program for each PE, and all that the standard says about its results.
// Every PE makes the same plan from the seed.
//
// A slot is a piece of one PE's memory that one PE writes, whole or only in its hot word. Two writes to a slot are
// always separated by the least that orders them. A notice sets a flag on some PE, which may then rely on slots.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "../random.hpp"

namespace model {

constexpr int context_count = 3;
constexpr std::size_t arena_size = 4 << 20;  // of slots in the heap, and of those in static memory
constexpr std::size_t flag_count = 1024;
constexpr std::size_t guard_size = 8;  // bytes on both sides of a slot that nothing may change

using strict::Random;

enum class Memory { heap, data, stack, allocated };

struct Contents {
    std::uint64_t pattern = 0;  // seeds all bytes but the hot word
    std::uint64_t hot_word = 0;
};

struct Slot {
    int writer = 0;
    int owner = 0;
    Memory memory = Memory::heap;
    std::size_t offset = 0;
    std::size_t size = 0;
    std::size_t hot_offset = 0;  // within the slot; the word is aligned in memory
    Contents first, last;
};

enum class Call {
    put,
    put_signal,
    p,
    get,
    set,
    add,
    bitwise_xor,
    swap,
    fetch_add,
    compare_swap,
    fetch,
    signal_set,
    signal_add,
    fence,
    quiet,
    pe_quiet,
    session_start,
    session_stop,
};

struct Step {
    Call call = Call::fence;
    int context = 0;
    int pe = 0;
    int slot = -1;  // if there is none, the call acts on the flag
    int flag = -1;
    bool nbi = false;
    bool adds = false;  // put_signal's operator
    Memory buffer = Memory::heap;
    std::uint64_t operand = 0;
    Contents before = {}, after = {};
};

struct Notice {
    int writer = 0;
    int watcher = 0;
    int flag = 0;
    std::uint64_t value = 0;
    std::vector<int> slots;  // they hold their last contents once the flag shows
};

struct Plan {
    std::vector<Slot> slots;
    std::vector<Notice> notices;
    std::vector<std::vector<Step>> programs;  // by PE; each ends with a quiet of all contexts

    // What a slot's writer did in this round, one call a line.
    [[nodiscard]] std::string listing(int writer) const;
};

Plan make_plan(Random& random, int pes, std::size_t largest);

}  // namespace model
