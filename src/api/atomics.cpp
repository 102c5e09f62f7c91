// Atomics, and the signal updates that are atomics by another name.
#include <bit>

#include "api/define.hpp"
#include "comm/polling.hpp"

using namespace railshmem;

namespace {

template <class T>
using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
Word<T>* word_at(const T* address) {
    return reinterpret_cast<Word<T>*>(const_cast<T*>(address));
}

template <class T>
Word<T> bits(T value) {
    return std::bit_cast<Word<T>>(value);
}

// An operation in its three forms: with no result, with one now, and with one after a quiet. The parameters between the
// target and the PE are what the operation needs: nothing, a value, or the expected value and the new one.
template <AtomicOp op, bool fetches>
struct Now {
    template <class T>
    [[gnu::always_inline]] auto operator()(Context& context, const T* target, T expected, T value, int pe) const {
        pe = world_pe(context, pe);
        if constexpr (!fetches) {
            update(context, word_at(target), op, bits(value), pe);
        } else if (std::byte* there = reach(target, sizeof(T), pe, routes.pes_for_atomics)) [[likely]] {
            return note_atomic<op>(target, apply_atomic(there, op, true, bits(value), bits(expected)), bits(value),
                                   bits(expected), pe);
        } else {
            return from_afar(context, target, expected, value, pe);
        }
    }
    template <class T>
    [[gnu::noinline]] static T from_afar(Context& context, const T* target, T expected, T value, int pe) {
        return note_atomic<op>(target, fetch_word_far(context, word_at(target), op, bits(value), bits(expected), pe),
                               bits(value), bits(expected), pe);
    }
    template <class T>
    [[gnu::always_inline]] auto operator()(Context& context, const T* target, T value, int pe) const {
        return (*this)(context, target, T{}, value, pe);
    }
    // A fetch ignores the value, and an increment adds it.
    template <class T>
    [[gnu::always_inline]] auto operator()(Context& context, const T* target, int pe) const {
        return (*this)(context, target, T{}, T{1}, pe);
    }
};

template <AtomicOp op>
struct Later {
    template <class T>
    void operator()(Context& context, T* result, const T* target, T expected, T value, int pe) const {
        if constexpr (sizeof(T) == 8 && op != AtomicOp::compare_swap)
            fetch_word_later(context, result, word_at(target), bits(value), world_pe(context, pe), op);
        else
            fetch_later(context, result, word_at(target), {op, sizeof(T), bits(value), bits(expected)},
                        world_pe(context, pe));
    }
    template <class T>
    void operator()(Context& context, T* result, const T* target, T value, int pe) const {
        (*this)(context, result, target, T{}, value, pe);
    }
    template <class T>
    void operator()(Context& context, T* result, const T* target, int pe) const {
        (*this)(context, result, target, T{}, T{1}, pe);
    }
};

// An atomic of shmemx.h in its three forms, with the operation for each kind of type.
template <bool fetches, AtomicOp for_reals, AtomicOp for_signed = for_reals, AtomicOp for_unsigned = for_reals>
struct Compound {
    template <class T>
    [[gnu::noinline]] static void apply(Context& context, T* result, T* target, T value, int pe, Blocking blocking) {
        constexpr AtomicOp op = std::is_floating_point_v<T> ? for_reals
                                : std::is_signed_v<T>       ? for_signed
                                                            : for_unsigned;
        const Atomic atomic{op, sizeof value, bits(value)};
        if (std::byte* there = reach(target, sizeof value, pe, routes.pes_for_atomics))
            return apply_atomic(there, atomic, result);
        compound_far(context, target, atomic, result, pe, blocking);
    }
    template <class T>
    auto operator()(Context& context, T* target, T value, int pe) const {
        T old{};
        apply(context, fetches ? &old : nullptr, target, value, world_pe(context, pe), static_cast<Blocking>(fetches));
        if constexpr (fetches) return old;
    }
    template <class T>
    void operator()(Context& context, T* result, T* target, T value, int pe) const {
        check_on_host(given(result));
        apply(context, result, target, value, world_pe(context, pe), Blocking::no);
    }
};
template <bool fetches>
using Least = Compound<fetches, AtomicOp::min_real, AtomicOp::min_signed, AtomicOp::min_unsigned>;
template <bool fetches>
using Most = Compound<fetches, AtomicOp::max_real, AtomicOp::max_signed, AtomicOp::max_unsigned>;

constexpr Least<false> do_atomic_min;
constexpr Least<true> do_atomic_fetch_min, do_atomic_fetch_min_nbi;
constexpr Most<false> do_atomic_max;
constexpr Most<true> do_atomic_fetch_max, do_atomic_fetch_max_nbi;

template <AtomicOp op>
void signal(Context& context, uint64_t* target, uint64_t value, int pe) {
    send_signal(context, target, op, value, world_pe(context, pe));
}
constexpr auto do_signal_set = signal<AtomicOp::write>, do_signal_add = signal<AtomicOp::add>;

constexpr Now<AtomicOp::write, false> do_atomic_set, do_set;
constexpr Now<AtomicOp::add, false> do_atomic_add, do_atomic_inc, do_add, do_inc;
constexpr Now<AtomicOp::bit_and, false> do_atomic_and;
constexpr Now<AtomicOp::bit_or, false> do_atomic_or;
constexpr Now<AtomicOp::bit_xor, false> do_atomic_xor;

constexpr Now<AtomicOp::read, true> do_atomic_fetch, do_fetch;
constexpr Now<AtomicOp::write, true> do_atomic_swap, do_swap;
constexpr Now<AtomicOp::compare_swap, true> do_atomic_compare_swap, do_cswap;
constexpr Now<AtomicOp::add, true> do_atomic_fetch_add, do_atomic_fetch_inc, do_fadd, do_finc;
constexpr Now<AtomicOp::bit_and, true> do_atomic_fetch_and;
constexpr Now<AtomicOp::bit_or, true> do_atomic_fetch_or;
constexpr Now<AtomicOp::bit_xor, true> do_atomic_fetch_xor;

constexpr Later<AtomicOp::read> do_atomic_fetch_nbi;
constexpr Later<AtomicOp::write> do_atomic_swap_nbi;
constexpr Later<AtomicOp::compare_swap> do_atomic_compare_swap_nbi;
constexpr Later<AtomicOp::add> do_atomic_fetch_add_nbi, do_atomic_fetch_inc_nbi;
constexpr Later<AtomicOp::bit_and> do_atomic_fetch_and_nbi;
constexpr Later<AtomicOp::bit_or> do_atomic_fetch_or_nbi;
constexpr Later<AtomicOp::bit_xor> do_atomic_fetch_xor_nbi;

}  // namespace

RAILSHMEM_EXTENDED_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ATOMIC_ACCESS, FORWARD_WITH_CONTEXT, shmem)
RAILSHMEM_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ATOMIC_ARITHMETIC, FORWARD_WITH_CONTEXT, shmem)
RAILSHMEM_BITWISE_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ATOMIC_BITWISE, FORWARD_WITH_CONTEXT, shmem)
RAILSHMEM_EXTENDED_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_OLD_ATOMIC_ACCESS, FORWARD_ON_DEFAULT_CONTEXT, shmem)
RAILSHMEM_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_OLD_ATOMIC_ARITHMETIC, FORWARD_ON_DEFAULT_CONTEXT, shmem)
FORWARD_ON_DEFAULT_CONTEXT(shmem, , _swap, long, long*, long, int)
FORWARD_WITH_CONTEXT(shmem, , _signal_set, void, uint64_t*, uint64_t, int)
FORWARD_WITH_CONTEXT(shmem, , _signal_add, void, uint64_t*, uint64_t, int)

RAILSHMEM_EXTENDED_AMO_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ATOMIC_EXTREMES, FORWARD_WITH_CONTEXT, shmemx)
namespace of_reals {
constexpr Compound<false, AtomicOp::add_real> do_atomic_add;
constexpr Compound<true, AtomicOp::add_real> do_atomic_fetch_add, do_atomic_fetch_add_nbi;
RAILSHMEM_FLOAT_TYPES(RAILSHMEM_TYPED, RAILSHMEM_ATOMIC_REAL_SUM, FORWARD_WITH_CONTEXT, shmemx)
}  // namespace of_reals
