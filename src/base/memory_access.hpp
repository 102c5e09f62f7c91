// How the CPU touches symmetric memory, for its own PE and on behalf of others.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace railshmem {

// Orders the CPU's accesses. ThreadSanitizer does not model fences, and GCC refuses to compile them for it.
template <std::memory_order order>
void order_stores() {
#if defined(__SANITIZE_THREAD__)
    __sync_synchronize();
#else
    std::atomic_thread_fence(order);
#endif
}

// Whether other cores see a core's stores in its order, with no barrier.
#if defined(__x86_64__)
constexpr bool stores_keep_order = true;
#else
constexpr bool stores_keep_order = false;
#endif

// Programs wait on words that plain puts write, so a word is loaded and stored whole, and after what came before.
template <class T>
T load_word(const T* from) {
    if constexpr (sizeof(T) > 8) {
        return *from;
    } else {
        T value;
        __atomic_load(from, &value, __ATOMIC_ACQUIRE);
        return value;
    }
}

template <class T>
void store_word(T* to, T value) {
    if constexpr (sizeof(T) > 8)
        *to = value;
    else
        __atomic_store(to, &value, __ATOMIC_RELEASE);
}

template <class Word>
bool copy_as_word(void* to, const void* from, std::size_t size) {
    using Alias [[gnu::may_alias]] = Word;
    const auto addresses = reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
    if (size != sizeof(Word) || addresses % sizeof(Word) != 0) return false;
    __atomic_store_n(static_cast<Alias*>(to), __atomic_load_n(static_cast<const Alias*>(from), __ATOMIC_ACQUIRE),
                     __ATOMIC_RELEASE);
    return true;
}

inline void copy_bytes(void* to, const void* from, std::size_t size) {
    if (!copy_as_word<std::uint64_t>(to, from, size) && !copy_as_word<std::uint32_t>(to, from, size) &&
        !copy_as_word<std::uint16_t>(to, from, size))
        std::memmove(to, from, size);
}

// Atomics work on unsigned words of 4 or 8 bytes; the C interface casts the bits of other types.
enum class AtomicOp : std::uint8_t {
    read,
    write,
    add,
    bit_and,
    bit_or,
    bit_xor,
    compare_swap,
    // Compound ones, which no NIC is asked to do.
    min_unsigned,
    max_unsigned,
    min_signed,
    max_signed,
    min_real,
    max_real,
    add_real
};

struct Atomic {
    AtomicOp op = AtomicOp::read;
    std::uint8_t size = 8;
    std::uint64_t operand = 0;
    std::uint64_t expected = 0;  // for compare_swap
};

std::uint64_t result_of_compound(const Atomic& atomic, std::uint64_t old);
std::uint32_t apply_compound(std::uint32_t* word, AtomicOp op, std::uint32_t operand);
std::uint64_t apply_compound(std::uint64_t* word, AtomicOp op, std::uint64_t operand);

// Returns the old value if `fetches`.
template <class Word>
[[gnu::always_inline]] inline Word apply_atomic(void* target, AtomicOp op, bool fetches, Word operand, Word expected) {
    auto* word = static_cast<Word*>(target);
    switch (op) {
        case AtomicOp::read: return load_word(word);
        case AtomicOp::write:
            if (fetches) return __atomic_exchange_n(word, operand, __ATOMIC_ACQ_REL);
            store_word(word, operand);
            return 0;
        case AtomicOp::add: return __atomic_fetch_add(word, operand, __ATOMIC_ACQ_REL);
        case AtomicOp::bit_and: return __atomic_fetch_and(word, operand, __ATOMIC_ACQ_REL);
        case AtomicOp::bit_or: return __atomic_fetch_or(word, operand, __ATOMIC_ACQ_REL);
        case AtomicOp::bit_xor: return __atomic_fetch_xor(word, operand, __ATOMIC_ACQ_REL);
        case AtomicOp::compare_swap:
            __atomic_compare_exchange_n(word, &expected, operand, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
            return expected;
        default: return apply_compound(word, op, operand);
    }
}

// Stores the old value in `result`, unless that is null.
inline void apply_atomic(void* target, const Atomic& atomic, void* result) {
    const auto apply = [&]<class Word>(Word operand) {
        const Word old = apply_atomic(target, atomic.op, result, operand, static_cast<Word>(atomic.expected));
        if (result) std::memcpy(result, &old, sizeof old);
    };
    atomic.size == 8 ? apply(atomic.operand) : apply(static_cast<std::uint32_t>(atomic.operand));
}

}  // namespace railshmem
