// Collectives on memory that neighbours cannot load from: the extra heaps, and GPUs. Large data moves by puts and gets,
// straight between all members, and arithmetic is done on the host.
#pragma once

#include "collective/group.hpp"
#include "comm/extra_memory.hpp"

namespace railshmem {

// It ends the job unless the bytes are symmetric.
inline bool is_in_extra_heap(const void* address, std::size_t size) {
    return !is_symmetric(address, size) && locate_anywhere(address, size).is_extra();
}

inline bool is_foreign(const void* address) {
    return !is_symmetric(address, 1) && (extra_heap_of(address) || gpu_of_buffer(address));
}

// These return the source, or `dest` with a copy of it. The first is for algorithms that load from the source, and the
// second for those that get from it.
inline const void* on_host(const void* source, void* dest, std::size_t size) {
    return is_foreign(source) ? (copy_anywhere(dest, source, size), dest) : source;
}
inline const void* symmetric_copy(const void* source, void* dest, std::size_t size) {
    return is_symmetric(source, 1) || extra_heap_of(source) ? source : (copy_anywhere(dest, source, size), dest);
}

Task reduce_extra(Group& group, std::byte* dest, const void* source, std::size_t count, const Reduction& reduction);
Task broadcast_extra(Group& group, std::byte* dest, const void* source, std::size_t size, int root, bool writes_root);
// `place` is where this member's block goes.
Task concatenate_extra(Group& group, std::byte* place, const void* source, std::size_t size);

}  // namespace railshmem
