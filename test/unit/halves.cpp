// The arithmetic on 16-bit floating-point numbers.
#include "collective/halves.hpp"

#include <numeric>
#include <vector>

#include "unit.hpp"

namespace {

using railshmem::HalfFormat;

// From the formats' definitions, with no trick on bits.
double value_of_half(HalfFormat format, unsigned bits) {
    const int digits = format == HalfFormat::brain ? 7 : 10;
    const int top = (1 << (15 - digits)) - 1;
    const int exponent = static_cast<int>(bits & 0x7fff) >> digits;
    const int fraction = static_cast<int>(bits) & ((1 << digits) - 1);
    const double magnitude = exponent == top ? (fraction == 0 ? HUGE_VAL : NAN)
                                             : std::ldexp(fraction + (exponent > 0 ? 1 << digits : 0),
                                                          std::max(exponent, 1) - top / 2 - digits);
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

bool is_nearest(HalfFormat format, unsigned bits, double exact) {
    const double value = value_of_half(format, bits);
    if (std::isnan(exact) || std::isnan(value)) return std::isnan(exact) && std::isnan(value);
    if (value == exact) return std::signbit(value) == std::signbit(exact);
    const double below = (bits & 0x7fff) == 0 ? 0 : value_of_half(format, bits - 1);
    if (std::isinf(value)) return exact / (below + (below - value_of_half(format, bits - 2)) / 2) >= 1;
    const double above = value_of_half(format, bits + 1);
    const double error = std::abs(value - exact);
    const double others = std::min((bits & 0x7fff) == 0 ? HUGE_VAL : std::abs(below - exact),
                                   std::abs((std::isinf(above) ? 2 * value - below : above) - exact));
    return error < others || (error == others && bits % 2 == 0);
}

// Every number meets near ones, far ones, its negative and itself.
template <class Operator>
void check_halves() {
    std::vector<std::uint16_t> left(65536 + 5);
    std::iota(left.begin(), left.end(), 0);
    auto right = left;
    auto out = left;
    for (const HalfFormat format : {HalfFormat::ieee, HalfFormat::brain})
        for (const unsigned step : {0U, 1U, 0x181U, 0x800U, 0x2c03U, 0x8000U, 0x8001U})
            for (const bool is_portable : {false, true}) {
                for (std::size_t i = 0; i < left.size(); ++i) right[i] = static_cast<std::uint16_t>(left[i] + step);
                railshmem::reduction_of_halves<Operator>(format, is_portable)
                    .combine(out.data(), left.data(), right.data(), left.size());
                for (std::size_t i = 0; i < left.size(); ++i)
                    if (!is_nearest(format, out[i],
                                    Operator::of(value_of_half(format, left[i]), value_of_half(format, right[i]))))
                        ck_abort_msg("%#x and %#x gave %#x", left[i], right[i], out[i]);
            }
}

START_TEST(sums_round_to_the_nearest) { check_halves<railshmem::Sum>(); }
START_TEST(extremes_are_those_of_doubles) { check_halves<railshmem::Min>(), check_halves<railshmem::Max>(); }

}  // namespace

int main() { return run_tests("halves", {sums_round_to_the_nearest, extremes_are_those_of_doubles}); }
