// A job under a PMIx server.
#pragma once

#include "launch/launcher.hpp"

namespace railshmem {

// The connection is made on first use, and stays until the process ends: PMIx does not reliably survive a finalize that
// is followed by an init, ours or MPI's. Throws Error.
std::unique_ptr<Launcher> join_pmix();
void disconnect_pmix(bool for_all);

}  // namespace railshmem
