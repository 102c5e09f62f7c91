// What GCC and Clang call for each load, store and atomic under -fsanitize=thread.
#include "races/instrumentation/library.hpp"

namespace railshmem::races {
namespace {

[[gnu::always_inline]] inline bool is_watched(const void* address) {
    const auto holds = [at = reinterpret_cast<std::uintptr_t>(address)](const WatchedRange& range) {
        return at - range.start < range.size;
    };
    return holds(watched.variables) || holds(watched.heap) || holds(watched.others);
}

template <class Act>
auto atomically(const volatile void* address, std::size_t size, bool writes, const void* caller, const Act& act) {
    decltype(act()) result{};
    library->atomic(const_cast<const void*>(address), size, writes, caller, [&] { result = act(); });
    return result;
}

}  // namespace
}  // namespace railshmem::races

using namespace railshmem::races;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define ACCESS(prefix, name, size, writes)                             \
    EXPORTED void prefix##name##size(const void* address) {            \
        if (is_watched(address)) [[unlikely]]                          \
            library->access(address, size, writes, CALLER);            \
    }                                                                  \
    EXPORTED void prefix##volatile_##name##size(const void* address) { \
        library->volatile_access(address, size, writes, CALLER);       \
    }
#define ACCESSES(size)                           \
    ACCESS(__tsan_, read, size, false)           \
    ACCESS(__tsan_, write, size, true)           \
    ACCESS(__tsan_unaligned_, read, size, false) \
    ACCESS(__tsan_unaligned_, write, size, true)

#define UPDATE(bits, T, name, builtin)                                                                            \
    EXPORTED T __tsan_atomic##bits##_##name(volatile T* word, T value, int /*order*/) {                           \
        return atomically(word, sizeof(T), true, CALLER, [=] { return builtin(word, value, __ATOMIC_SEQ_CST); }); \
    }
#define EXCHANGE(bits, T, strength)                                                                                    \
    EXPORTED int __tsan_atomic##bits##_compare_exchange_##strength(volatile T* word, T* expected, T value, int, int) { \
        return atomically(word, sizeof(T), true, CALLER, [=] {                                                         \
            return __atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);      \
        });                                                                                                            \
    }
#define ATOMICS(bits, T)                                                                                            \
    EXPORTED T __tsan_atomic##bits##_load(const volatile T* word, int /*order*/) {                                  \
        return atomically(word, sizeof(T), false, CALLER, [=] { return __atomic_load_n(word, __ATOMIC_SEQ_CST); }); \
    }                                                                                                               \
    EXPORTED T __tsan_atomic##bits##_compare_exchange_val(volatile T* word, T expected, T value, int, int) {        \
        return atomically(word, sizeof(T), true, CALLER, [&] {                                                      \
            return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST),  \
                   expected;                                                                                        \
        });                                                                                                         \
    }                                                                                                               \
    EXCHANGE(bits, T, strong)                                                                                       \
    EXCHANGE(bits, T, weak)                                                                                         \
    UPDATE(bits, T, store, __atomic_exchange_n)                                                                     \
    UPDATE(bits, T, exchange, __atomic_exchange_n)                                                                  \
    UPDATE(bits, T, fetch_add, __atomic_fetch_add)                                                                  \
    UPDATE(bits, T, fetch_sub, __atomic_fetch_sub)                                                                  \
    UPDATE(bits, T, fetch_and, __atomic_fetch_and)                                                                  \
    UPDATE(bits, T, fetch_or, __atomic_fetch_or)                                                                    \
    UPDATE(bits, T, fetch_xor, __atomic_fetch_xor)                                                                  \
    UPDATE(bits, T, fetch_nand, __atomic_fetch_nand)
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)
ATOMICS(8, std::uint8_t) ATOMICS(16, std::uint16_t) ATOMICS(32, std::uint32_t) ATOMICS(64, std::uint64_t) ATOMICS(128, __uint128_t)
    // clang-format on

    EXPORTED void __tsan_read_range(const void* address, std::size_t size) {
    if (is_watched(address)) library->access(address, size, false, CALLER);
}
EXPORTED void __tsan_write_range(const void* address, std::size_t size) {
    if (is_watched(address)) library->access(address, size, true, CALLER);
}

EXPORTED void __tsan_atomic_thread_fence(int /*order*/) { __sync_synchronize(); }
EXPORTED void __tsan_atomic_signal_fence(int /*order*/) {}

// The compilers call these too, and the check has no use for them.
EXPORTED void __tsan_init() {}
EXPORTED void __tsan_func_entry(const void* /*caller*/) {}
EXPORTED void __tsan_func_exit() {}
EXPORTED void __tsan_vptr_read(const void* /*address*/) {}
EXPORTED void __tsan_vptr_update(const void* /*address*/, const void* /*value*/) {}
EXPORTED void __tsan_ignore_thread_begin() {}
EXPORTED void __tsan_ignore_thread_end() {}
