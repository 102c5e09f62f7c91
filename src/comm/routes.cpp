#include "comm/routes.hpp"

#include "base/error.hpp"
#include "comm/extra_memory.hpp"
#include "memory/block_register.hpp"
#include "memory/executable.hpp"

namespace railshmem {

bool is_constant(const void* address, std::size_t size) {
    const Executable& executable = Executable::instance();
    return Extent{executable.image.base, executable.image.offset_of(executable.data.base)}.holds(address, size);
}

void fail_for_no_init() { fail("called before shmem_init or after shmem_finalize. Call shmem_init first."); }

void fail_for_null(const char* what) { fail(what, " is NULL. Check the arguments, and whether an allocation failed."); }

SymmetricWord name_word(const void* address) {
    const Location location = locate_anywhere(address, 1);
    return {location.bits, location.text(), location.segment() == data_segment ? place_of(address) : Place{}};
}

void check_in_blocks(const void* address, std::size_t size) {
    for (const BlockRegister* blocks : routes.blocks)
        if (blocks) blocks->check(address, size);
}

void fail_for_destroyed_context() {
    check_initialized();
    fail("the context was destroyed, by shmem_ctx_destroy or with its team. Destroy it only after its last use.");
}

void fail_for_pe(int pe, int pes) {
    check_initialized();
    if (pes == 0) fail_for_destroyed_context();
    fail("PE ", pe, " is out of range. The PEs are numbered 0 to ", pes - 1, '.');
}

void fail_for_address(const void* address, std::size_t size) {
    check_initialized();
    if (const ExtraHeap* heap = extra_heap_of(address))
        fail("the ", size, " bytes at address ", Address{address}, " are not symmetric: they run past the end of the ",
             heap->segment == device_segment ? "device heap" : "supplied heap", ". Check the count.");
    if (gpu_holding(address))
        fail("address ", Address{address},
             " is GPU memory that is not symmetric. Use memory from shmem_malloc_with_hints with ",
             "SHMEMX_MALLOC_DEVICE, or from the heap given to shmemx_heap_create.");
    if (is_symmetric(address, 1))
        fail("the ", size, " bytes at address ", Address{address}, " are not symmetric: they run past the end of ",
             routes.segments[heap_segment].holds(address, 1) ? "the heap" : "the static variables",
             ". Check the count.");
    fail("address ", Address{address},
         " is not symmetric. Use memory from shmem_malloc, or a global or static variable of the ",
         "executable that is not const.");
}

void refuse_device_memory(const void* address) {
    if (gpu_of_buffer(address))
        fail("address ", Address{address},
             " is GPU memory, where atomics, signals, waits and locks do not work. Keep that ",
             "word in memory from shmem_malloc.");
}

Location locate_extra(const void* address, std::size_t size) {
    refuse_device_memory(address);
    return locate_anywhere(address, size);
}

Location locate_anywhere(const void* address, std::size_t size) {
    if (is_symmetric(address, size)) return locate(address, size);
    const ExtraHeap* heap = extra_heap_of(address);
    if (!heap || !heap->memory.holds(address, size)) fail_for_address(address, size);
    return Location::at(heap->segment, heap->memory.offset_of(address));
}

}  // namespace railshmem
