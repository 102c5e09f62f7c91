// Seeded random numbers for tests (SplitMix64). <random> would double the time that these files take to compile.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace strict {

class Random {
public:
    explicit Random(std::uint64_t seed) : state_(seed) {}

    std::uint64_t bits() {
        std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
        mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
        return mixed ^ mixed >> 31;
    }
    template <class Number>
    Number below(Number limit) {
        return static_cast<Number>(bits() % static_cast<std::uint64_t>(limit));
    }
    bool one_in(int times) { return below(times) == 0; }
    template <class Choice>
    Choice one_of(std::initializer_list<Choice> choices) {
        return choices.begin()[below(choices.size())];
    }

private:
    std::uint64_t state_;
};

}  // namespace strict
