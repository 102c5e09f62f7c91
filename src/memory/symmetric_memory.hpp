// This PE's three segments.
#pragma once

#include <optional>

#include "memory/mapping.hpp"

namespace railshmem {

class SymmetricMemory {
public:
    static constexpr std::size_t scratch_size = 256 << 20;

    // Throws Error if the host cannot give the heap that was asked for. The scratch segment is `annex_size` bytes
    // longer than scratch_size, for the network route's own use.
    SymmetricMemory(std::optional<std::size_t> heap_size, std::size_t local_pes, std::size_t annex_size);

    // Gives up the end of the heap. Nothing may be allocated yet.
    void limit_heap(std::size_t size);

    // For a heap that will be committed whole anyway.
    void prefer_huge_pages() const;

    // Offsets that are multiples of this are addresses that are, on every PE with at least this heap.
    [[nodiscard]] std::size_t heap_alignment() const;

    [[nodiscard]] const Segments& segments() const { return segments_; }
    [[nodiscard]] int heap_file() const { return heap_file_.get(); }
    [[nodiscard]] int scratch_file() const { return scratch_file_.get(); }

private:
    Segments segments_;
    Descriptor heap_file_;
    Descriptor scratch_file_;
    Mapping heap_;
    Mapping scratch_;
};

}  // namespace railshmem
