// Shows a loop of atomics that change nothing as a wait.
#pragma once

#include <bit>

#include "base/activity.hpp"
#include "comm/context.hpp"

namespace railshmem {

template <AtomicOp op, class T>
[[gnu::cold, gnu::noinline]] T sample_atomic(const T* target, T found, T expected, int pe) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &found, sizeof found);
    sample_poll(op == AtomicOp::read ? Poll::read : Poll::failed, target, pe, bits, [&] {
        const std::string wanted = op == AtomicOp::compare_swap ? concat("be == ", expected) : "change";
        return Awaited{concat("on PE ", pe, " to ", wanted, "; it is ", found), -1, Awaited::Kind::word,
                       name_word(target)};
    });
    return found;
}

// Returns `found`, which the atomic has fetched.
template <AtomicOp op, class T, class Word>
[[gnu::always_inline]] inline T note_atomic(const T* target, Word found, Word operand, Word expected, int pe) {
    const auto value = std::bit_cast<T>(found);
    if constexpr (op == AtomicOp::read) {
        if (activity.polled == target && found != activity.polled_value) [[unlikely]]
            poll_succeeded(target);
    } else if constexpr (op == AtomicOp::compare_swap || op == AtomicOp::write || op == AtomicOp::bit_or) {
        if (op == AtomicOp::compare_swap ? found == expected
            : op == AtomicOp::write      ? found != operand
                                         : (found | operand) != found)
            return poll_succeeded(target), value;
    } else {
        return value;
    }
    if (wants_sample()) [[unlikely]]
        return sample_atomic<op>(target, value, std::bit_cast<T>(expected), pe);
    return value;
}

}  // namespace railshmem
