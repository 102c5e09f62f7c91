#include "comm/routes.hpp"

#include "base/error.hpp"
#include "memory/executable.hpp"

namespace railshmem {

bool is_constant(const void* address, std::size_t size) {
    const Executable& executable = Executable::instance();
    return Extent{executable.image.base, executable.image.offset_of(executable.data.base)}.holds(address, size);
}

void fail_for_no_init() { fail("called before shmem_init or after shmem_finalize. Call shmem_init first."); }

void fail_for_pe(int pe, int pes) {
    check_initialized();
    fail("PE ", pe, " is out of range. The PEs are numbered 0 to ", pes - 1, '.');
}

void fail_for_address(const void* address, std::size_t size) {
    check_initialized();
    if (is_symmetric(address, 1))
        fail("the ", size, " bytes at address ", address, " are not symmetric: they run past the end of ",
             routes.segments[heap_segment].holds(address, 1) ? "the heap" : "the static variables",
             ". Check the count.");
    fail("address ", address, " is not symmetric. Use memory from shmem_malloc, or a global or static variable of the ",
         "executable that is not const.");
}

}  // namespace railshmem
