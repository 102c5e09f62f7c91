// What transfers and atomics share, once they have left the quick ways.
#pragma once

#include "comm/context.hpp"
#include "memory/executable.hpp"

namespace railshmem {

inline Wait wait_of(Blocking blocking) { return static_cast<Wait>(blocking); }

// For bytes that reach() did not find in this process.
inline Location locate_far(const void* address, std::size_t size, int pe) {
    check_pe(pe);
    const Location location = locate(address, size);
    if (is_mapped(pe) && !routes.bases[location.segment()][pe] && !routes.are_variables_far) [[unlikely]]
        fail_for_other_executable(pe);
    return location;
}

inline Location locate_word(const void* address, std::size_t size, int pe) {
    const Location location = locate_far(address, size, pe);
    check_alignment(address, location, size);
    return location;
}

// Under SHMEM_CHECK.
inline void check_word(const void* target, std::size_t size, int pe) {
    check_pe(pe);
    check_in_blocks(target, size);
    check_alignment(target, locate(target, size), size);
}

}  // namespace railshmem
