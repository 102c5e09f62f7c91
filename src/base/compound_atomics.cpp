// The atomics that are loops of compare-and-swap.
#include "base/extremes.hpp"
#include "base/memory_access.hpp"

namespace railshmem {
namespace {

template <class Word>
Word combined(AtomicOp op, Word old, Word operand) {
    using Real = std::conditional_t<sizeof(Word) == 8, double, float>;
    using Signed = std::make_signed_t<Word>;
    const auto as = [&]<class T>(T (*function)(T, T)) {
        return std::bit_cast<Word>(function(std::bit_cast<T>(old), std::bit_cast<T>(operand)));
    };
    switch (op) {
        case AtomicOp::min_unsigned: return std::min(old, operand);
        case AtomicOp::max_unsigned: return std::max(old, operand);
        case AtomicOp::min_signed: return as(extreme_of<false, Signed>);
        case AtomicOp::max_signed: return as(extreme_of<true, Signed>);
        case AtomicOp::min_real: return as(extreme_of<false, Real>);
        case AtomicOp::max_real: return as(extreme_of<true, Real>);
        default: return std::bit_cast<Word>(std::bit_cast<Real>(old) + std::bit_cast<Real>(operand));
    }
}

template <class Word>
Word apply(Word* word, AtomicOp op, Word operand) {
    for (Word old = load_word(word);;)
        if (const Word next = combined(op, old, operand);
            next == old || __atomic_compare_exchange_n(word, &old, next, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return old;
}

}  // namespace

std::uint64_t result_of_compound(const Atomic& atomic, std::uint64_t old) {
    return atomic.size == 8
               ? combined(atomic.op, old, atomic.operand)
               : combined(atomic.op, static_cast<std::uint32_t>(old), static_cast<std::uint32_t>(atomic.operand));
}

std::uint32_t apply_compound(std::uint32_t* word, AtomicOp op, std::uint32_t operand) {
    return apply(word, op, operand);
}
std::uint64_t apply_compound(std::uint64_t* word, AtomicOp op, std::uint64_t operand) {
    return apply(word, op, operand);
}

}  // namespace railshmem
