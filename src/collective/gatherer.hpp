// Fetches the same bytes from several PEs, as much at a time as keeps the buffer small.
#pragma once

#include <memory>

#include "comm/context.hpp"
#include "memory/mapping.hpp"

namespace railshmem {

class Gatherer {
public:
    Gatherer(std::size_t pes, std::size_t size)
        : block_(round_up(std::min(size, std::max<std::size_t>((8 << 20) / pes, 4096)), 64)),
          buffer_(std::make_unique_for_overwrite<std::byte[]>(pes * block_)) {}

    [[nodiscard]] std::size_t block() const { return block_; }
    [[nodiscard]] std::byte* of(std::size_t index) const { return buffer_.get() + index * block_; }
    void fetch(std::size_t index, const std::byte* from, std::size_t size, int pe) const {
        get(bulk_context, of(index), from, size, pe, Blocking::no);
    }

private:
    std::size_t block_;
    std::unique_ptr<std::byte[]> buffer_;
};

}  // namespace railshmem
