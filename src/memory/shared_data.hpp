// Moves the executable's static variables onto shared memory, at the same addresses, so that the other PEs of the
// host reach them by loads and stores. They stay there until the process ends.
#pragma once

namespace railshmem {

// Does nothing if they have been moved, or if another thread is running: what that wrote meanwhile would be lost. They
// stay as they are if anything fails.
void share_static_data();

// The file that holds them, or -1.
int static_data_file();

}  // namespace railshmem
