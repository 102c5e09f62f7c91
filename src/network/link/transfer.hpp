// The terms in which the layers above describe a transfer.
#pragma once

#include <utility>

#include "memory/segments.hpp"

namespace railshmem {

// Data flows out of this PE with a put, and in with a get. A link carries both at once.
enum Direction : std::uint8_t { outward, inward };

// Whether a call returns only when its local buffer is done with, or leaves that to a quiet.
enum class Wait : bool { no, yes };

// Bit n stands for a PE's rail n.
using RailSet = std::uint64_t;
constexpr std::size_t max_rails = 64;
constexpr RailSet any_rail = ~RailSet{0};

// Blocks of `size` bytes, whose starts lie the given numbers of bytes apart.
struct Blocks {
    void step(std::byte*& local, Location& remote) {
        --count;
        local += local_stride;
        remote = remote + static_cast<std::size_t>(remote_stride);
    }
    void skip_to(std::size_t left, std::byte*& local, Location& remote) {
        const auto skipped = static_cast<std::ptrdiff_t>(std::exchange(count, left) - left);
        local += skipped * local_stride;
        remote = remote + static_cast<std::size_t>(skipped * remote_stride);
    }

    std::size_t size;
    std::size_t count = 1;
    std::ptrdiff_t local_stride = 0;
    std::ptrdiff_t remote_stride = 0;
};

// Bytes that move to or from a GPU or an extra heap, or that have to go as batches although they are many.
struct DeviceTransfer {
    Direction direction;
    std::byte* local;
    Location remote;
    std::size_t size;
    RailSet near = any_rail;          // ours, to the GPU that the bytes are from or for
    bool is_local_on_device = false;  // so that only a NIC may touch it
    bool is_remote_on_device = false;
    bool needs_target = false;  // no NIC is to reach the remote bytes
    bool continues = false;     // a block of which an earlier piece had the start, and so counts as no call
};

}  // namespace railshmem
