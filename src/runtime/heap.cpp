#include "runtime/heap.hpp"

#include <bit>

#include "base/error.hpp"
#include "collective/check.hpp"
#include "comm/context.hpp"
#include "comm/extra_memory.hpp"

namespace railshmem {

void Heap::barrier() {
    quiet(default_context);
    world_.sync();
}

std::byte* Heap::take(std::size_t size, std::size_t alignment) {
    const bool is_device = place_ == Place::device;
    // Kernels count on the alignment of cudaMalloc.
    if (const auto offset = allocator_.allocate(size, is_device ? 256 : alignment)) return memory_.base + *offset;
    if (routes.me == 0 && !std::exchange(has_hinted_, true))
        warn(current_routine, " of ", size_text(size), " returns NULL: the ", is_device ? "device" : "symmetric",
             " heap has ", size_text(allocator_.available()), " free of ", size_text(allocator_.capacity()), ". Raise ",
             is_device ? "SHMEM_DEVICE_SIZE." : "SHMEM_SYMMETRIC_SIZE.");
    return nullptr;
}

std::size_t Heap::size_of(void* block) const {
    const auto size = allocator_.size_of(memory_.offset_of(block));
    if (!size)
        fail("address ", block,
             " is not a block of the symmetric heap. It did not come from shmem_malloc, or was freed before.");
    return *size;
}

void* Heap::allocate(const Request& request) {
    if (request.size == 0) return nullptr;
    if (request.synchronizes) check_call(world_, "size ", request.size, ", alignment ", request.alignment);
    const bool can_align = std::has_single_bit(request.alignment) && request.alignment <= largest_alignment_;
    std::byte* block = can_align ? take(request.size, request.alignment) : nullptr;
    if (block && request.zeroed) std::memset(block, 0, request.size);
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
    void* result = allocator_.resize(memory_.offset_of(block), size) ? block : take(size, Allocator::granule);
    if (result && result != block) {
        copy_anywhere(result, block, old_size);
        allocator_.free(memory_.offset_of(block));
    }
    barrier();
    return result;
}

void Heap::free(void* block) {
    if (!block) return;
    (void)size_of(block);
    check_call(world_, "block ", Object{block});
    barrier();
    allocator_.free(memory_.offset_of(block));
}

}  // namespace railshmem
