// Gives a child of fork the heap as it was at the fork. The kernel does not, since the heap is shared memory.
#pragma once

#include "memory/segments.hpp"

namespace railshmem::heap_snapshot {

// The three handlers of pthread_atfork. `file` holds the heap; it is -1 if there is none.
void before_fork(Extent heap, int file);
void in_parent();
void in_child();

}  // namespace railshmem::heap_snapshot
