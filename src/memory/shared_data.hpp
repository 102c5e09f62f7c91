// Moves the executable's static variables onto shared memory, at the same addresses, so that the other PEs of the
// host reach them by loads and stores. They stay there until the process ends.
#pragma once

#include "base/descriptor.hpp"

namespace railshmem {

// Returns the file that holds the variables. Throws Error, and leaves them as they were, if it cannot.
// What another thread writes to a static variable during the first call may be lost.
const Descriptor& share_static_data();

}  // namespace railshmem
