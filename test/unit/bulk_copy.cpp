// The copy for large transfers on one host.
#include "node/bulk_copy.hpp"

#include <array>
#include <numeric>

#include "unit.hpp"

namespace {

START_TEST(it_agrees_with_memmove_at_any_alignment_and_overlap) {
    for (const std::size_t size : {64, 65, 127, 128, 300})
        for (std::size_t to = 0; to < 700; ++to) {
            constexpr std::size_t from = 351;
            alignas(64) std::array<unsigned short, 512> memory{};
            std::iota(memory.begin(), memory.end(), 1);
            auto model = memory;
            const auto at = [](auto& array, std::size_t offset) { return reinterpret_cast<char*>(&array) + offset; };
            railshmem::copy_uncached(at(memory, to), at(memory, from), size);
            std::memmove(at(model, to), at(model, from), size);
            ck_assert_msg(memory == model, "%zu bytes to offset %zu", size, to);
        }
}

}  // namespace

int main() { return run_tests("bulk copy", {it_agrees_with_memmove_at_any_alignment_and_overlap}); }
