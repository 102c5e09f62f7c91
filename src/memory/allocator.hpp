// Deals out offsets in the heap. PEs that make the same calls get the same answers, with no communication.
// The books are kept outside the heap, so all of it can be allocated and no stray put can corrupt them.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace railshmem {

class Allocator {
public:
    // Blocks never share a cache line, so a flag is not slowed by traffic to its neighbour.
    static constexpr std::size_t granule = 64;

    explicit Allocator(std::size_t capacity);

    // Takes the smallest gap that fits. `alignment` is a power of two.
    std::optional<std::size_t> allocate(std::size_t size, std::size_t alignment = granule);

    // The size of the block that starts at the offset, if one does.
    [[nodiscard]] std::optional<std::size_t> size_of(std::size_t offset) const;

    // Shrinks or grows a block where it is. Returns false, and changes nothing, if there is no room after it.
    bool resize(std::size_t offset, std::size_t size);

    void free(std::size_t offset);

    [[nodiscard]] std::size_t capacity() const { return capacity_; }
    [[nodiscard]] std::size_t available() const { return available_; }

private:
    void add_gap(std::size_t offset, std::size_t size);
    std::size_t remove_gap(std::size_t offset);

    std::size_t capacity_;
    std::size_t available_ = 0;
    std::map<std::size_t, std::size_t> blocks_;  // offset to size
    std::map<std::size_t, std::size_t> gaps_;
    std::set<std::pair<std::size_t, std::size_t>> gaps_by_size_;
};

}  // namespace railshmem
