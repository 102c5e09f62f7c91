// A job that its scheduler ends gets its profile first. Then the signal does what the program has arranged.
#pragma once

namespace railshmem::profile {

// From now on the program's calls of sigaction and signal for SIGTERM set what follows our handler.
void catch_sigterm();
// For a thread of the profiler's, which must not take signals. Returns after a tenth of a second, or a signal.
void serve_sigterm();

}  // namespace railshmem::profile
