// Symmetric memory is a few segments. PEs name a place by segment and offset, so their addresses need not agree.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace railshmem {

enum Segment : std::uint8_t {
    heap_segment,
    data_segment,     // the executable's static variables
    scratch_segment,  // the library's own; never registered with a NIC
    // The extra heaps, which a program may add after start-up. Neighbours cannot load from them.
    device_segment,    // the library's, on a GPU
    supplied_segment,  // the program's, on a GPU or on the host
};
constexpr std::size_t segment_count = 3;  // that every PE starts with
constexpr std::size_t extra_count = 2;

struct Extent {
    std::byte* base = nullptr;
    std::size_t size = 0;

    [[nodiscard]] std::size_t offset_of(const void* address) const {
        return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(base);
    }
    [[nodiscard]] bool covers(std::size_t offset, std::size_t length) const {
        return offset < size && length <= size - offset;
    }
    [[nodiscard]] bool holds(const void* address, std::size_t length) const {
        return covers(offset_of(address), length);
    }
};
using Segments = std::array<Extent, segment_count>;

// A segment and an offset in one word.
struct Location {
    static constexpr unsigned offset_bits = 42;
    static constexpr unsigned width = offset_bits + 3;

    std::uint64_t bits = 0;

    static Location at(std::size_t segment, std::size_t offset) { return {segment << offset_bits | offset}; }
    [[nodiscard]] std::size_t segment() const { return bits >> offset_bits; }
    [[nodiscard]] std::size_t offset() const { return bits & ((1ULL << offset_bits) - 1); }
    [[nodiscard]] bool is_extra() const { return segment() >= segment_count; }
    [[nodiscard]] std::size_t extra() const { return segment() - segment_count; }  // which of them
    // Such as "heap+64".
    [[nodiscard]] std::string text() const {
        constexpr std::array names{"heap+", "static+", "scratch+", "device+", "supplied+"};
        return names.at(segment()) + std::to_string(offset());
    }
    Location operator+(std::size_t bytes) const { return {bits + bytes}; }
};

}  // namespace railshmem
