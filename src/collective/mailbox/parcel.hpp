// What one member sends to one node at a time: items for any of the members there, which each read their own.
//
// A header is followed by where each reader's part starts, and one more for the end. A part is a series of runs: the
// size and the count of some items, and then those, padded to a whole word.
#pragma once

#include <cstddef>
#include <cstdint>

#include "memory/mapping.hpp"

namespace railshmem::parcel {

constexpr std::size_t largest_item = 64 << 10;
// With its index and a few credits, it fits one message on TCP.
constexpr std::size_t usual_size = 31 << 10;

struct Header {
    std::uint32_t round;    // of drains
    std::uint32_t readers;  // that have a part
};
using Start = std::uint32_t;

struct Run {
    [[nodiscard]] std::size_t bytes() const { return std::size_t{size} * count; }
    [[nodiscard]] const std::byte* items() const { return reinterpret_cast<const std::byte*>(this + 1); }
    [[nodiscard]] const Run* next() const { return reinterpret_cast<const Run*>(items() + round_up(bytes(), 8)); }

    std::uint32_t size;
    std::uint32_t count;
};

constexpr std::size_t index_size(std::size_t readers) {
    return round_up(sizeof(Header) + (readers + 1) * sizeof(Start), 8);
}
constexpr std::size_t largest(std::size_t readers) { return index_size(readers) + sizeof(Run) + largest_item; }

}  // namespace railshmem::parcel
