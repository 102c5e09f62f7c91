// The symmetric heap's routines: the allocator, with the barriers that the standard asks for.
#pragma once

#include <deque>

#include "collective/group.hpp"
#include "memory/allocator.hpp"
#include "memory/block_register.hpp"

namespace railshmem {

class Heap {
public:
    struct Request {
        std::size_t size = 0;
        std::size_t alignment = Allocator::granule;
        bool zeroed = false;
        bool synchronizes = true;
    };

    struct Options {
        bool is_on_device = false;
        // Blocks get margins, and a freed one's place is not used again soon, as long as there is room. All PEs agree.
        bool is_guarded = false;
        bool is_dumped = false;  // in core files
    };

    Heap(Extent memory, std::size_t largest_alignment, Group& world, Options options);

    void* allocate(const Request& request);
    void* reallocate(void* block, std::size_t size);
    void free(void* block);

    [[nodiscard]] bool holds(const void* address) const { return memory_.holds(address, 1); }
    [[nodiscard]] std::size_t capacity() const { return allocator_.capacity(); }
    [[nodiscard]] std::size_t available() const { return allocator_.available() + resting_bytes_; }
    // Any thread may ask this one.
    [[nodiscard]] std::size_t in_use() const { return in_use_; }
    // Null unless it is guarded.
    [[nodiscard]] const BlockRegister* blocks() const { return blocks_ ? &*blocks_ : nullptr; }

private:
    std::optional<std::size_t> find_room(std::size_t size, std::size_t alignment);
    std::byte* take(std::size_t size, std::size_t alignment);
    void note_use(std::size_t offset, std::size_t size);
    void give_back(std::size_t offset);
    void rest(std::size_t offset);
    void wake_beyond(std::size_t most_bytes);
    [[nodiscard]] std::size_t size_of(void* block) const;
    void count() { in_use_.store(capacity() - available(), std::memory_order_relaxed); }
    void barrier();

    Extent memory_;
    std::size_t largest_alignment_;
    Group& world_;
    Options options_;
    Allocator allocator_;
    std::optional<BlockRegister> blocks_;
    std::deque<std::pair<std::size_t, std::size_t>> resting_;  // the offsets and sizes of freed blocks, oldest first
    std::size_t resting_bytes_ = 0;
    std::atomic<std::size_t> in_use_ = 0;
    bool has_hinted_ = false;
};

}  // namespace railshmem
