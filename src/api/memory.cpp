// The symmetric heap.
#include "api/define.hpp"
#include "runtime/lifetime.hpp"

using namespace railshmem;

namespace {

void* allocate(const Heap::Request& request) {
    refuse_in_handler();
    return ending_job_on_error([&] { return runtime().heap().allocate(request); });
}

void* reallocate(void* block, size_t size) {
    refuse_in_handler();
    return ending_job_on_error([&] { return runtime().heap_of(block).reallocate(block, size); });
}

void release(void* block) {
    refuse_in_handler();
    ending_job_on_error([&] { runtime().heap_of(block).free(block); });
}

}  // namespace

ROUTINE(void*, shmem_malloc, (size_t size)) { return ENTER(), allocate({size}); }
ROUTINE(void*, shmalloc, (size_t size)) { return ENTER(), allocate({size}); }
ROUTINE(void*, shmem_align, (size_t alignment, size_t size)) { return ENTER(), allocate({size, alignment}); }
ROUTINE(void*, shmemalign, (size_t alignment, size_t size)) { return ENTER(), allocate({size, alignment}); }
ROUTINE(void*, shmem_realloc, (void* block, size_t size)) { return ENTER(), reallocate(block, size); }
ROUTINE(void*, shrealloc, (void* block, size_t size)) { return ENTER(), reallocate(block, size); }
ROUTINE(void, shmem_free, (void* block)) { ENTER(), release(block); }
ROUTINE(void, shfree, (void* block)) { ENTER(), release(block); }

ROUTINE(void*, shmem_calloc, (size_t count, size_t size)) {
    ENTER();
    return allocate({.size = times(count, size), .zeroed = true});
}

ROUTINE(void*, shmem_malloc_with_hints, (size_t size, long hints)) {
    ENTER();
    const Heap::Request request{.size = size, .synchronizes = !(hints & SHMEMX_MALLOC_NO_BARRIER)};
    // Programs pass all sorts of bits to see that unknown hints are ignored, and then touch the block.
    const bool is_for_device =
        (hints & SHMEMX_MALLOC_DEVICE) && static_cast<unsigned long>(hints) < 2 * SHMEMX_MALLOC_DEVICE;
    if (!is_for_device) return allocate(request);
    refuse_in_handler();
    return ending_job_on_error([&] { return runtime().extra_heaps().allocate_on_device(request); });
}
