// Sets of CPUs, by the kernel's numbers.
#pragma once

#include <bitset>

namespace railshmem {

using Cpus = std::bitset<8192>;  // as many as Linux can have

inline bool within(const Cpus& part, const Cpus& whole) { return (part & ~whole).none(); }

// The CPUs that this thread is bound to; none if it may run anywhere. It does not load the topology.
Cpus own_binding();

}  // namespace railshmem
