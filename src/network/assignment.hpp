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

// How the PEs of a host share its NICs, if they are spread evenly. Half of a NIC's endpoints are left to others, such
// as MPI.
struct NicSharing {
    bool has_reserves;          // under single, a PE opens a second NIC
    std::size_t pes;            // that open one NIC
    std::size_t spare_workers;  // that each of those has room for
};
// `opens_all`: whatever the policy, as for GPUs.
NicSharing sharing_of(const std::vector<Nic>& nics, Policy policy, std::size_t local_pes, bool opens_all = false);

// One role for each NIC; at least one transmits. Not all may be down. Pure.
std::vector<NicRole> assign_nics(const std::vector<Nic>& nics, Policy policy, const Placement& placement,
                                 const Topology& topology);

// The same for this process, by its binding.
std::vector<NicRole> assign_nics(const std::vector<Nic>& nics, Policy policy, int local_rank, int local_count = 0);

}  // namespace railshmem
