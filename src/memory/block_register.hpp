// What the program was given of a heap, to the byte, and where it asked. It exists only under SHMEM_CHECK or
// AddressSanitizer. Any thread may use it.
#pragma once

#include <map>
#include <optional>
#include <shared_mutex>

#include "base/caller.hpp"
#include "memory/segments.hpp"

namespace railshmem {

class BlockRegister {
public:
    // Left free behind each block, so that an overrun meets no other at once.
    static constexpr std::size_t margin = 64;

    // `is_poisoned`: AddressSanitizer is to refuse what lies around the blocks.
    BlockRegister(Extent heap, bool is_poisoned) : heap_(heap), is_poisoned_(is_poisoned) {}
    BlockRegister(const BlockRegister&) = delete;
    BlockRegister& operator=(const BlockRegister&) = delete;
    ~BlockRegister();

    // `room` is the size with what is left free behind it.
    void add(std::size_t offset, std::size_t size, std::size_t room);
    void retire(std::size_t offset);

    // The size of the live block that starts there, or 0.
    [[nodiscard]] std::size_t size_of(std::size_t offset) const;

    // Such as "offset 8 of a block of 64 bytes, allocated at halo.c:12 in main", or nothing.
    [[nodiscard]] std::string describe(std::size_t offset) const;

    // Ends the job if the bytes start in the heap, and do not lie within one live block.
    void check(const void* address, std::size_t size) const;

private:
    struct Block {
        std::size_t size;
        std::size_t room;
        Stack allocation;
        std::optional<Stack> release{};
    };

    Extent heap_;
    bool is_poisoned_;
    mutable std::shared_mutex mutex_;
    std::map<std::size_t, Block> blocks_;  // by offset; a freed one stays until its place is used again
    std::size_t poisoned_until_ = 0;
};

}  // namespace railshmem
