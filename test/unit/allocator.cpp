// The heap's allocator.
#include "memory/allocator.hpp"

#include <algorithm>
#include <random>

#include "unit.hpp"

namespace {

using namespace railshmem;

constexpr std::size_t granule = Allocator::granule;

START_TEST(all_of_the_heap_can_be_allocated_and_no_more) {
    Allocator allocator(4096);
    for (const std::size_t size : {0UL, 4097UL, SIZE_MAX}) ck_assert(!allocator.allocate(size));
    ck_assert(allocator.allocate(4096) == 0);
    ck_assert(!allocator.allocate(1));
    ck_assert(!allocator.size_of(granule));
    ck_assert(!allocator.resize(0, SIZE_MAX));
}

START_TEST(the_smallest_gap_that_fits_is_taken) {
    Allocator allocator(16 * granule);
    for (const std::size_t granules : {3, 1, 2, 1}) allocator.allocate(granules * granule);
    allocator.free(0);
    allocator.free(4 * granule);
    ck_assert(allocator.allocate(granule + 1) == 4 * granule);
}

// One letter for each granule: u is used, and a space is free.
struct Model {
    [[nodiscard]] bool is_free(std::size_t offset, std::size_t size) const {
        return offset + size <= map.size() * granule && map.find('u', offset / granule) >= end(offset, size);
    }
    [[nodiscard]] bool has_room(std::size_t size, std::size_t alignment) const {
        for (std::size_t offset = 0; offset < map.size() * granule; offset += alignment)
            if (is_free(offset, size)) return true;
        return false;
    }
    void mark(std::size_t offset, std::size_t size, char letter) {
        for (std::size_t i = offset / granule; i < end(offset, size); ++i) map.at(i) = letter;
    }
    static std::size_t end(std::size_t offset, std::size_t size) { return (offset + size + granule - 1) / granule; }

    std::string map = std::string(256, ' ');
};

START_TEST(random_calls_agree_with_a_map_of_the_heap) {
    std::mt19937 random(1);
    Model model;
    Allocator allocator(model.map.size() * granule);
    std::vector<std::pair<std::size_t, std::size_t>> blocks;
    for (int step = 0; step < 20'000; ++step) {
        const std::size_t size = 1 + random() % 1500;
        if (const auto action = random() % 4; action < 2 || blocks.empty()) {
            const std::size_t alignment = granule << random() % 4;
            const auto offset = allocator.allocate(size, alignment);
            ck_assert(offset.has_value() == model.has_room(size, alignment));
            if (!offset) continue;
            ck_assert(*offset % alignment == 0 && model.is_free(*offset, size));
            model.mark(*offset, size, 'u');
            blocks.emplace_back(*offset, size);
        } else {
            std::swap(blocks[random() % blocks.size()], blocks.back());
            auto& [offset, length] = blocks.back();
            model.mark(offset, length, ' ');
            if (action == 2) {
                allocator.free(offset);
                blocks.pop_back();
            } else {
                ck_assert(allocator.resize(offset, size) == model.is_free(offset, size));
                model.mark(offset, length = model.is_free(offset, size) ? size : length, 'u');
            }
        }
        ck_assert_uint_eq(allocator.available(), granule * std::count(model.map.begin(), model.map.end(), ' '));
    }
}

}  // namespace

int main() {
    return run_tests("allocator", {all_of_the_heap_can_be_allocated_and_no_more, the_smallest_gap_that_fits_is_taken,
                                   random_calls_agree_with_a_map_of_the_heap});
}
