// How a PE's symmetric memory is cut up for registration: the static variables, and then the heap in equal parts. Each
// extra heap is one region, with an index beyond those.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "memory/segments.hpp"

namespace railshmem {

class Regions {
public:
    static constexpr std::size_t most = 9;
    static constexpr std::size_t most_with_extras = most + extra_count;
    // No region starts or ends within an aligned block of this size, by offset or by address.
    static constexpr std::size_t grain = 1 << 30;

    Regions() = default;
    // For NICs that pin. Some take no region of 4 GiB.
    explicit Regions(std::size_t heap_size)
        : bits_(
              static_cast<std::uint8_t>(std::countr_zero(std::max(2 * grain, std::bit_ceil(heap_size) / (most - 1))))) {
    }

    [[nodiscard]] std::vector<Extent> of(const Segments& segments) const {
        std::vector regions{segments[data_segment]};
        const Extent heap = segments[heap_segment];
        for (std::size_t at = 0; at < heap.size; at += span({}))
            regions.push_back({heap.base + at, std::min(span({}), heap.size - at)});
        return regions;
    }

    // Of the region that holds the place.
    [[nodiscard]] std::size_t index(Location place) const {
        return is_heap(place) ? 1 + (place.bits >> bits_) : place.is_extra() ? most + place.extra() : 0;
    }
    [[nodiscard]] std::size_t span(Location place) const {
        return 1ULL << (is_heap(place) ? bits_ : Location::offset_bits);
    }
    [[nodiscard]] std::size_t offset(Location place) const { return place.bits & (span(place) - 1); }

    // How many of so many bytes lie in the same grain as the first.
    static std::size_t in_grain(std::uintptr_t first, std::size_t size) {
        return std::min(size, grain - first % grain);
    }

private:
    static bool is_heap(Location place) { return place.segment() == heap_segment; }

    std::uint8_t bits_ = Location::offset_bits;
};

}  // namespace railshmem
