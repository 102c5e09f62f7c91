// The larger and the smaller of two numbers, in a way that no order of the operands changes: a NaN wins, and -0 is
// less than +0.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace railshmem {

template <bool wants_larger, class T>
T extreme_of(T a, T b) {
    const T first = (wants_larger ? a < b : b < a) ? b : a;
    if constexpr (std::is_integral_v<T>) {
        return first;
    } else if constexpr (sizeof(T) > 8) {
        if (std::isunordered(a, b)) return std::numeric_limits<T>::quiet_NaN();
        return a == b && std::signbit(a) == wants_larger ? b : first;
    } else {
        // Without branches, for the vectorizer. The two differ only for zeros and NaNs.
        using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
        const auto one = std::bit_cast<Bits>(first);
        const auto other = std::bit_cast<Bits>((wants_larger ? b < a : a < b) ? a : b);
        const T merged = std::bit_cast<T>(wants_larger ? one & other : one | other);
        return std::isunordered(a, b) ? std::numeric_limits<T>::quiet_NaN() : merged;
    }
}

}  // namespace railshmem
