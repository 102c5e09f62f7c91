// The conditions of the wait and test routines.
#pragma once

#include <cstdint>

#include "base/memory_access.hpp"
#include "base/random.hpp"
#include "comm/observer.hpp"

namespace railshmem {

// The values of SHMEM_CMP_*.
enum class Comparison { equal = 1, not_equal, greater, at_least, less, at_most };

template <class T>
bool compare(T value, Comparison comparison, T other) {
    switch (comparison) {
        case Comparison::equal: return value == other;
        case Comparison::not_equal: return value != other;
        case Comparison::greater: return value > other;
        case Comparison::at_least: return value >= other;
        case Comparison::less: return value < other;
        default: return value <= other;
    }
}

template <class T>
Awaited describe_condition(const T* word, Comparison comparison, T other) {
    constexpr std::array signs{"==", "!=", ">", ">=", "<", "<="};
    return {
        concat("to be ", signs.at(static_cast<std::size_t>(comparison) - 1), ' ', other, "; it is ", load_word(word)),
        -1, Awaited::Kind::word, name_word(word)};
}

// Some words, each with a condition.
template <class T>
struct Watch {
    const T* words;
    std::size_t count;
    const int* excluded;  // null, or nonzero for each word that does not count
    Comparison comparison;
    const T* values;
    bool has_value_for_each;
    Blocking blocking;

    [[nodiscard]] bool includes(std::size_t i) const { return !excluded || excluded[i] == 0; }
    [[nodiscard]] T value_for(std::size_t i) const { return values[has_value_for_each ? i : 0]; }
    [[nodiscard]] bool holds(std::size_t i) const {
        return includes(i) &&
               load_observed(words + i, blocking, [&](T value) { return compare(value, comparison, value_for(i)); });
    }

    // The first word from `i` on that counts and does not meet its condition, or `count`.
    [[nodiscard]] std::size_t first_unmet(std::size_t i = 0) const {
        while (i < count && (!includes(i) || holds(i))) ++i;
        return i;
    }

    [[nodiscard]] bool is_empty() const {
        for (std::size_t i = 0; i < count; ++i)
            if (includes(i)) return false;
        return true;
    }

    // The search starts at random, so that repeated calls find every word that meets its condition.
    [[nodiscard]] std::size_t any() const {
        thread_local QuickRandom random;
        std::size_t i = random.below(static_cast<std::uint32_t>(std::min<std::size_t>(count, UINT32_MAX)));
        for (std::size_t left = count; left > 0; --left, i = i + 1 == count ? 0 : i + 1)
            if (holds(i)) return i;
        return SIZE_MAX;
    }

    std::size_t some(std::size_t* indices) const {
        std::size_t found = 0;
        for (std::size_t i = 0; i < count; ++i)
            if (holds(i)) indices[found++] = i;
        return found;
    }

    [[nodiscard]] Awaited describe() const {
        const std::size_t i = std::min(first_unmet(), count - 1);
        Awaited awaited = describe_condition(words + i, comparison, value_for(i));
        if (count > 1) awaited.detail += concat(" (element ", i, " of ", count, ')');
        return awaited;
    }
};

}  // namespace railshmem
