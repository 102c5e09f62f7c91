// The arithmetic of reductions, with the type erased so that each algorithm exists once.
#pragma once

#include <cstddef>
#include <type_traits>

namespace railshmem {

struct Reduction {
    std::size_t element_size;
    // `out` may be `left` or `right`.
    void (*combine)(void* out, const void* left, const void* right, std::size_t count);
};

// Integers wrap around, and small ones are not promoted to a signed type that could overflow.
template <class T>
auto wrapping(T value) {
    if constexpr (std::is_integral_v<T>)
        return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
    else
        return value;
}

// clang-format off
struct And { template <class T> static T of(T a, T b) { return static_cast<T>(a & b); } };
struct Or { template <class T> static T of(T a, T b) { return static_cast<T>(a | b); } };
struct Xor { template <class T> static T of(T a, T b) { return static_cast<T>(a ^ b); } };
struct Max { template <class T> static T of(T a, T b) { return a < b ? b : a; } };
struct Min { template <class T> static T of(T a, T b) { return b < a ? b : a; } };
struct Sum { template <class T> static T of(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); } };
struct Product { template <class T> static T of(T a, T b) { return static_cast<T>(wrapping(a) * wrapping(b)); } };
// clang-format on

template <class Operator, class T>
void combine_elements(void* out, const void* left, const void* right, std::size_t count) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i)
        static_cast<T*>(out)[i] = Operator::of(static_cast<const T*>(left)[i], static_cast<const T*>(right)[i]);
}

template <class Operator, class T>
constexpr Reduction reduction_by{sizeof(T), combine_elements<Operator, T>};

}  // namespace railshmem
