// A put or a get of any shape, and how it is cut up to pass through a buffer.
#pragma once

#include "device/gpu.hpp"
#include "network/link/transfer.hpp"

namespace railshmem {

struct Transfer {
    Direction direction;
    std::byte* local;  // the first block
    Location remote;
    Blocks blocks;
    bool continues = false;  // a block that an earlier piece began

    // The copy that does it, if the first remote block is at `there`.
    [[nodiscard]] Rows rows(std::byte* there) const {
        if (direction == outward)
            return {there, local, blocks.size, blocks.count, blocks.remote_stride, blocks.local_stride};
        return {local, there, blocks.size, blocks.count, blocks.local_stride, blocks.remote_stride};
    }

    // Its two halves, if the blocks pass through a buffer, in which they lie without gaps.
    [[nodiscard]] Rows local_half(std::byte* buffer) const {
        Transfer half = *this;
        half.blocks.remote_stride = static_cast<std::ptrdiff_t>(blocks.size);
        return half.rows(buffer);
    }
    [[nodiscard]] Transfer remote_half(std::byte* buffer) const {
        return {direction,
                buffer,
                remote,
                {blocks.size, blocks.count, static_cast<std::ptrdiff_t>(blocks.size), blocks.remote_stride},
                continues};
    }
};

// Each is several whole blocks, or part of one.
class Pieces {
public:
    Pieces(const Transfer& whole, std::size_t capacity)
        : whole_(whole),
          capacity_(capacity),
          cuts_((whole.blocks.size + capacity - 1) / capacity),
          together_(std::max<std::size_t>(capacity / whole.blocks.size, 1)) {}

    [[nodiscard]] std::size_t size() const { return (whole_.blocks.count + together_ - 1) / together_ * cuts_; }

    Transfer operator[](std::size_t number) const {
        Transfer piece = whole_;
        Blocks& blocks = piece.blocks;
        blocks.skip_to(blocks.count - number / cuts_ * together_, piece.local, piece.remote);
        const std::size_t offset = number % cuts_ * capacity_;
        piece.continues |= offset > 0;
        piece.local += offset;
        piece.remote = piece.remote + offset;
        blocks.size = std::min(blocks.size - offset, capacity_);
        blocks.count = std::min(blocks.count, together_);
        return piece;
    }

private:
    Transfer whole_;
    std::size_t capacity_;
    std::size_t cuts_;      // of each block
    std::size_t together_;  // blocks
};

}  // namespace railshmem
