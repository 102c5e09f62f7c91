#include "runtime/heap.hpp"

#include <sys/mman.h>

#include <bit>

#include "base/error.hpp"
#include "collective/check.hpp"
#include "comm/context.hpp"
#include "comm/extra_memory.hpp"

namespace railshmem {

// Trials of a link read the heap's first bytes, so those must never be poisoned, and are taken only in need.
Heap::Heap(Extent memory, std::size_t largest_alignment, Group& world, Options options)
    : memory_(memory),
      largest_alignment_(largest_alignment),
      world_(world),
      options_(options),
      allocator_(memory.size) {
    if (!options.is_guarded) return;
    blocks_.emplace(memory, !options.is_on_device);
    if (const auto first = allocator_.allocate(sizeof Buffer::message)) rest(*first);
}

void Heap::barrier() {
    quiet(default_context);
    observe_as_sync(world_, [&] { world_.sync(); });
}

void Heap::rest(std::size_t offset) {
    resting_bytes_ += resting_.emplace_back(offset, allocator_.size_of(offset).value_or(0)).second;
}

// With a limit of 0 it takes the heap's first bytes too.
void Heap::wake_beyond(std::size_t most_bytes) {
    const auto first = static_cast<std::size_t>(most_bytes > 0 && !resting_.empty() && resting_.front().first == 0);
    while (resting_bytes_ > most_bytes && resting_.size() > first + (most_bytes > 0)) {
        const auto oldest = resting_.begin() + static_cast<std::ptrdiff_t>(first);
        allocator_.free(oldest->first);
        resting_bytes_ -= oldest->second;
        resting_.erase(oldest);
    }
}

std::optional<std::size_t> Heap::find_room(std::size_t size, std::size_t alignment) {
    if (blocks_ && size < capacity()) {
        if (const auto offset = allocator_.allocate(size + BlockRegister::margin, alignment)) return offset;
        wake_beyond(0);
        if (const auto offset = allocator_.allocate(size + BlockRegister::margin, alignment)) return offset;
    }
    wake_beyond(0);
    return allocator_.allocate(size, alignment);
}

void Heap::note_use(std::size_t offset, std::size_t size) {
    if (blocks_) blocks_->add(offset, size, allocator_.size_of(offset).value_or(size));
    if (options_.is_dumped) madvise(memory_.base, round_up(offset + size, page_size()), MADV_DODUMP);
}

void Heap::give_back(std::size_t offset) {
    if (!blocks_) return allocator_.free(offset);
    blocks_->retire(offset);
    rest(offset);
    wake_beyond(16 << 20);
}

std::byte* Heap::take(std::size_t size, std::size_t alignment) {
    const bool is_device = options_.is_on_device;
    // Kernels count on the alignment of cudaMalloc.
    if (const auto offset = find_room(size, is_device ? 256 : alignment)) {
        note_use(*offset, size);
        return memory_.base + *offset;
    }
    if (routes.me == 0 && !std::exchange(has_hinted_, true))
        warn(current_call.routine, " of ", size_text(size), " returns NULL: the ", is_device ? "device" : "symmetric",
             " heap has ", size_text(allocator_.available()), " free of ", size_text(allocator_.capacity()), ". Raise ",
             is_device ? "SHMEM_DEVICE_SIZE." : "SHMEM_SYMMETRIC_SIZE.");
    return nullptr;
}

std::size_t Heap::size_of(void* block) const {
    const std::size_t offset = memory_.offset_of(block);
    const std::size_t size = blocks_ ? blocks_->size_of(offset) : allocator_.size_of(offset).value_or(0);
    if (size == 0)
        fail("address ", Address{block},
             " is not a block of the symmetric heap. It did not come from shmem_malloc, or was freed before.");
    return size;
}

void* Heap::allocate(const Request& request) {
    if (request.size == 0) return nullptr;
    if (request.synchronizes) check_call(world_, "size ", request.size, ", alignment ", request.alignment);
    const bool can_align = std::has_single_bit(request.alignment) && request.alignment <= largest_alignment_;
    std::byte* block = can_align ? take(request.size, request.alignment) : nullptr;
    if (block && request.zeroed) std::memset(block, 0, request.size);
    count();
    if (request.synchronizes) barrier();
    return block;
}

void* Heap::reallocate(void* block, std::size_t size) {
    if (!block) return allocate({size});
    if (size == 0) {
        free(block);
        return nullptr;
    }
    const std::size_t old_size = size_of(block);
    check_call(world_, "block ", Object{block}, ", size ", size);
    barrier();
    // In a guarded heap it moves if it can, which shows up old pointers.
    const std::size_t offset = memory_.offset_of(block);
    void* result = nullptr;
    if (const auto other =
            blocks_ && size < capacity() ? allocator_.allocate(size + BlockRegister::margin, 256) : std::nullopt) {
        note_use(*other, size);
        result = memory_.base + *other;
    } else if (wake_beyond(0); allocator_.resize(offset, size)) {
        if (blocks_) blocks_->retire(offset);
        note_use(offset, size);
        result = block;
    } else {
        result = take(size, Allocator::granule);
    }
    if (result && result != block) {
        copy_anywhere(result, block, std::min(size, old_size));
        give_back(offset);
    }
    count();
    barrier();
    return result;
}

void Heap::free(void* block) {
    if (!block) return;
    (void)size_of(block);
    check_call(world_, "block ", Object{block});
    barrier();
    give_back(memory_.offset_of(block));
    count();
}

}  // namespace railshmem
