// Distributed locks that serve PEs in the order of their arrival.
#pragma once

namespace railshmem {

void set_lock(long* lock);
bool try_lock(long* lock);
void clear_lock(long* lock);

}  // namespace railshmem
