#include "memory/allocator.hpp"

#include "memory/mapping.hpp"

namespace railshmem {

Allocator::Allocator(std::size_t capacity) : capacity_(capacity / granule * granule) { add_gap(0, capacity_); }

std::optional<std::size_t> Allocator::allocate(std::size_t size, std::size_t alignment) {
    if (size == 0 || size > capacity_ || alignment > capacity_) return {};
    size = round_up(size, granule);
    for (auto gap = gaps_by_size_.lower_bound({size, 0}); gap != gaps_by_size_.end(); ++gap) {
        const auto [length, start] = *gap;
        const std::size_t offset = round_up(start, alignment);
        if (offset + size > start + length) continue;
        remove_gap(start);
        add_gap(start, offset - start);
        add_gap(offset + size, start + length - offset - size);
        blocks_[offset] = size;
        return offset;
    }
    return {};
}

std::optional<std::size_t> Allocator::size_of(std::size_t offset) const {
    const auto block = blocks_.find(offset);
    return block == blocks_.end() ? std::nullopt : std::optional(block->second);
}

bool Allocator::resize(std::size_t offset, std::size_t size) {
    std::size_t& block = blocks_.at(offset);
    const auto gap = gaps_.find(offset + block);
    const std::size_t room = block + (gap == gaps_.end() ? 0 : gap->second);
    if (size > room) return false;
    remove_gap(offset + block);
    block = round_up(size, granule);
    add_gap(offset + block, room - block);
    return true;
}

void Allocator::free(std::size_t offset) {
    std::size_t size = blocks_.extract(offset).mapped();
    size += remove_gap(offset + size);
    if (auto gap = gaps_.lower_bound(offset); gap != gaps_.begin()) {
        const auto [start, length] = *--gap;
        if (start + length == offset) {
            offset = start;
            size += remove_gap(start);
        }
    }
    add_gap(offset, size);
}

void Allocator::add_gap(std::size_t offset, std::size_t size) {
    if (size == 0) return;
    gaps_.emplace(offset, size);
    gaps_by_size_.emplace(size, offset);
    available_ += size;
}

// Returns the size of the gap that started at the offset, or 0 if none did.
std::size_t Allocator::remove_gap(std::size_t offset) {
    const auto gap = gaps_.extract(offset);
    if (!gap) return 0;
    gaps_by_size_.erase({gap.mapped(), offset});
    available_ -= gap.mapped();
    return gap.mapped();
}

}  // namespace railshmem
