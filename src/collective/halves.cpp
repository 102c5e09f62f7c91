#include "collective/halves.hpp"

#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace railshmem {
namespace {

using std::bit_cast;
using std::uint16_t;
using std::uint32_t;

struct Brain {
    static float widen(uint16_t bits) { return bit_cast<float>(uint32_t{bits} << 16); }
    // To the nearest, and ties to even. Our NaNs have no low bits that could carry.
    static uint16_t narrow(float value) {
        const auto bits = bit_cast<uint32_t>(value);
        return static_cast<uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
};

struct Ieee {
    static float widen(uint16_t bits) {
        const uint32_t rest = bits & 0x7fffU;
        const uint32_t magnitude = rest < 0x400    ? bit_cast<uint32_t>(static_cast<float>(rest) * 0x1p-24F)
                                   : rest < 0x7c00 ? (rest << 13) + (112U << 23)
                                                   : rest << 13 | 0x7f800000;
        return bit_cast<float>(magnitude | (bits & 0x8000U) << 16);
    }
    static uint16_t narrow(float value) {
        const uint32_t rest = bit_cast<uint32_t>(value) & 0x7fffffff;
        // Adding a half leaves a subnormal's bits at the end of the sum, rounded.
        const uint32_t magnitude = rest < 113U << 23   ? bit_cast<uint32_t>(bit_cast<float>(rest) + 0.5F) - (126U << 23)
                                   : rest < 143U << 23 ? (rest - (112U << 23) + 0xfff + (rest >> 13 & 1)) >> 13
                                   : rest > 0x7f800000 ? 0x7e00
                                                       : 0x7c00;
        return static_cast<uint16_t>(magnitude | (bit_cast<uint32_t>(value) >> 16 & 0x8000));
    }
};

template <class Format>
void widen_all(float* to, const void* from, std::size_t count) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) to[i] = Format::widen(static_cast<const uint16_t*>(from)[i]);
}

template <class Format>
void narrow_all(void* to, const float* from, std::size_t count) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) static_cast<uint16_t*>(to)[i] = Format::narrow(from[i]);
}

template <class Operator, class Format>
void combine_portably(std::byte* out, Parts parts, std::size_t offset, std::size_t count) {
    constexpr std::size_t block = 256;
    std::array<float, block> sums;
    for (std::size_t at = 0; at < count; at += block) {
        const std::size_t length = std::min(block, count - at);
        widen_all<Format>(sums.data(), parts.front() + offset + 2 * at, length);
        for (const std::byte* part : parts.subspan(1)) {
            const auto* more = reinterpret_cast<const uint16_t*>(part + offset) + at;
#pragma omp simd
            for (std::size_t i = 0; i < length; ++i) sums[i] = Operator::of(sums[i], Format::widen(more[i]));
        }
        narrow_all<Format>(out + 2 * at, sums.data(), length);
    }
}

#if defined(__x86_64__)
// NOLINTBEGIN(portability-simd-intrinsics)
#define VECTOR_CODE [[gnu::target("avx2,f16c")]]

bool has_vectors() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("f16c"); }

// Sixteen elements, in an order that suits their format.
struct Floats {
    __m256 some;
    __m256 others;
};

template <class Format>
VECTOR_CODE inline Floats load(const std::byte* from) {
    if constexpr (std::is_same_v<Format, Brain>) {
        const __m256i bits = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
        return {_mm256_castsi256_ps(_mm256_slli_epi32(bits, 16)),
                _mm256_castsi256_ps(_mm256_and_si256(bits, _mm256_set1_epi32(-0x10000)))};
    } else {
        const auto* bits = reinterpret_cast<const __m128i*>(from);
        return {_mm256_cvtph_ps(_mm_loadu_si128(bits)), _mm256_cvtph_ps(_mm_loadu_si128(bits + 1))};
    }
}

template <class Format>
VECTOR_CODE inline void store(std::byte* to, Floats values) {
    if constexpr (std::is_same_v<Format, Brain>) {
        const __m256i even = _mm256_castps_si256(values.some);
        const __m256i odd = _mm256_castps_si256(values.others);
        const __m256i kept = _mm256_blend_epi16(_mm256_srli_epi32(even, 16), odd, 0xaa);
        const __m256i lost = _mm256_blend_epi16(even, _mm256_slli_epi32(odd, 16), 0xaa);
        // It rounds up if what is lost exceeds a half, once an odd last bit has been added to that.
        const __m256i tipped = _mm256_or_si256(lost, _mm256_and_si256(kept, _mm256_set1_epi16(1)));
        const __m256i up = _mm256_cmpgt_epi16(_mm256_xor_si256(tipped, _mm256_set1_epi16(-0x8000)), __m256i{});
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_sub_epi16(kept, up));
    } else {
        auto* bits = reinterpret_cast<__m128i*>(to);
        _mm_storeu_si128(bits, _mm256_cvtps_ph(values.some, _MM_FROUND_TO_NEAREST_INT));
        _mm_storeu_si128(bits + 1, _mm256_cvtps_ph(values.others, _MM_FROUND_TO_NEAREST_INT));
    }
}

template <class Operator>
VECTOR_CODE inline __m256 apply(__m256 a, __m256 b) {
    if constexpr (std::is_same_v<Operator, Sum>) return _mm256_add_ps(a, b);
    const __m256 merged = std::is_same_v<Operator, Max> ? _mm256_and_ps(_mm256_max_ps(a, b), _mm256_max_ps(b, a))
                                                        : _mm256_or_ps(_mm256_min_ps(a, b), _mm256_min_ps(b, a));
    return _mm256_blendv_ps(merged, _mm256_set1_ps(NAN), _mm256_cmp_ps(a, b, _CMP_UNORD_Q));
}

template <class Operator, class Format>
VECTOR_CODE void combine_in_vectors(std::byte* out, Parts parts, std::size_t offset, std::size_t count) {
    const std::size_t end = count / 16 * 32;
    if (parts.size() < 2) return combine_portably<Operator, Format>(out, parts, offset, count);
    const std::byte* const first = parts[0] + offset;
    const std::byte* const second = parts[1] + offset;
    for (std::size_t at = 0; at < end; at += 32) {
        Floats sums = load<Format>(first + at);
        Floats more = load<Format>(second + at);
        for (std::size_t n = 2;; ++n) {
            sums = {apply<Operator>(sums.some, more.some), apply<Operator>(sums.others, more.others)};
            if (n == parts.size()) [[likely]]
                break;
            more = load<Format>(parts[n] + offset + at);
        }
        store<Format>(out + at, sums);
    }
    combine_portably<Operator, Format>(out + end, parts, offset + end, count % 16);
}
// NOLINTEND(portability-simd-intrinsics)
#else
bool has_vectors() { return false; }

// The compiler vectorizes this for the baseline of other CPUs.
template <class Operator, class Format>
void combine_in_vectors(std::byte* out, Parts parts, std::size_t offset, std::size_t count) {
    combine_portably<Operator, Format>(out, parts, offset, count);
}
#endif

template <auto combine_parts>
void combine_two(void* out, const void* left, const void* right, std::size_t count) {
    const std::array parts{static_cast<const std::byte*>(left), static_cast<const std::byte*>(right)};
    combine_parts(static_cast<std::byte*>(out), parts, 0, count);
}

template <class Operator, class Format, auto combine_parts>
constexpr Widening widening{reduction_by<Operator, float>, widen_all<Format>, narrow_all<Format>, combine_parts};

template <class Operator, class Format, auto combine_parts>
constexpr Reduction reduction_with{2, combine_two<combine_parts>, &widening<Operator, Format, combine_parts>};

template <class Operator, class Format>
const Reduction& choose(bool is_portable) {
    return is_portable || !has_vectors() ? reduction_with<Operator, Format, combine_portably<Operator, Format>>
                                         : reduction_with<Operator, Format, combine_in_vectors<Operator, Format>>;
}

}  // namespace

template <class Operator>
const Reduction& reduction_of_halves(HalfFormat format, bool is_portable) {
    return format == HalfFormat::brain ? choose<Operator, Brain>(is_portable) : choose<Operator, Ieee>(is_portable);
}

template const Reduction& reduction_of_halves<Sum>(HalfFormat, bool);
template const Reduction& reduction_of_halves<Min>(HalfFormat, bool);
template const Reduction& reduction_of_halves<Max>(HalfFormat, bool);

}  // namespace railshmem
