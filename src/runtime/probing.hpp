// Finds the rails that do not work, at start-up. Each PE tries each of its rails with one PE of the host before and
// of the host after its own, so the cost does not grow with the job.
#pragma once

#include "network/network.hpp"
#include "runtime/descriptors.hpp"
#include "runtime/directory.hpp"
#include "runtime/hosts.hpp"

namespace railshmem {

// Collective over the job. Throws Error if this PE has no rail left.
void leave_out_bad_rails(Network& network, Launcher& launcher, LauncherDirectory& directory, const Hosts& hosts,
                         Seconds timeout, const DescriptorBudget& descriptors);

}  // namespace railshmem
