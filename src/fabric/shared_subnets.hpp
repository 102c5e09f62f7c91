// NICs of one host on one subnet. Unless Linux is told to keep them apart, one of them carries the traffic of all.
#pragma once

#include "fabric/host_interfaces.hpp"

namespace railshmem {

// A warning with the commands that separate those of the interfaces that need it, or nothing if none does. Pure.
std::string advice_on_shared_subnets(const std::vector<HostInterface>& used, const std::string& host);

}  // namespace railshmem
