// Decides which of its host's NICs a PE uses.
#pragma once

#include <vector>

#include "base/settings.hpp"
#include "fabric/nic.hpp"
#include "topology/topology.hpp"

namespace railshmem {

struct NicRole {
    bool open;
    bool transmit;
    bool is_last_resort;  // when a link has failed
};

// Where a PE sits on its host.
struct Placement {
    int local_rank = 0;
    int local_count = 0;  // 0 if unknown
    Cpus binding = {};    // none if it is unbound
};

// One role for each NIC; at least one transmits. Not all may be down. Pure.
std::vector<NicRole> assign_nics(const std::vector<Nic>& nics, Policy policy, const Placement& placement,
                                 const Topology& topology);

// The same for this process, by its binding.
std::vector<NicRole> assign_nics(const std::vector<Nic>& nics, Policy policy, int local_rank, int local_count = 0);

}  // namespace railshmem
