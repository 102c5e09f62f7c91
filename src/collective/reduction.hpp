// The arithmetic of reductions, with the type erased so that each algorithm exists once.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

#include "base/extremes.hpp"

namespace railshmem {

using Parts = std::span<const std::byte* const>;
struct Widening;

struct Reduction {
    std::size_t element_size;
    // `out` may be `left` or `right`.
    void (*combine)(void* out, const void* left, const void* right, std::size_t count);
    const Widening* widening = nullptr;  // for a type that is better combined as float

    // Combines what lies at `offset` in each of the parts, in their order. `out` may be that place in one of the first
    // two.
    void combine_parts(std::byte* out, Parts parts, std::size_t offset, std::size_t count) const;
};

struct Widening {
    Reduction of_floats;
    void (*widen)(float* to, const void* from, std::size_t count);
    void (*narrow)(void* to, const float* from, std::size_t count);
    void (*combine_parts)(std::byte* out, Parts parts, std::size_t offset, std::size_t count);
};

inline void Reduction::combine_parts(std::byte* out, Parts parts, std::size_t offset, std::size_t count) const {
    const std::byte* first = parts.front() + offset;
    if (parts.size() == 1) return out == first ? void() : void(std::memcpy(out, first, count * element_size));
    if (widening) return widening->combine_parts(out, parts, offset, count);
    for (std::size_t n = 1; n < parts.size(); ++n) combine(out, n == 1 ? first : out, parts[n] + offset, count);
}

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
struct Max { template <class T> static T of(T a, T b) { return extreme_of<true>(a, b); } };
struct Min { template <class T> static T of(T a, T b) { return extreme_of<false>(a, b); } };
struct Sum { template <class T> static T of(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); } };
struct Product { template <class T> static T of(T a, T b) { return static_cast<T>(wrapping(a) * wrapping(b)); } };
// clang-format on

template <class Operator, class T>
void combine_elements(void* out, const void* left, const void* right, std::size_t count) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i)
        static_cast<T*>(out)[i] = Operator::of(static_cast<const T*>(left)[i], static_cast<const T*>(right)[i]);
    // The x87 format leaves six bytes unwritten, which would differ between PEs.
    if constexpr (std::is_same_v<T, long double> && std::numeric_limits<long double>::digits == 64)
        for (std::size_t i = 0; i < count; ++i)
            std::memset(static_cast<std::byte*>(out) + i * sizeof(T) + 10, 0, sizeof(T) - 10);
}

template <class Operator, class T>
constexpr Reduction reduction_by{sizeof(T), combine_elements<Operator, T>};

}  // namespace railshmem
