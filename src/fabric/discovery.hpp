// Finds the provider and the NICs that a job will use. It opens nothing.
#pragma once

#include <string>
#include <vector>

#include "base/settings.hpp"
#include "fabric/nic.hpp"
#include "fabric/providers.hpp"
#include "fabric/selection.hpp"

namespace railshmem {

struct Selection {
    const Provider* provider = nullptr;
    std::vector<Nic> nics;  // at least one, in an order that does not depend on libfabric's
    std::vector<std::string> warnings;
};

// Throws Error, with the reasons, if no NIC will do. `with_standby` adds those that are down but may come up.
Selection select_nics(const Settings& settings, bool several_hosts, bool with_standby = false);

// Lets the NICs reach GPU memory, if all of them can. Providers may then start the GPU's driver, and check each buffer,
// so this is not asked of them for every program.
void ask_for_device_memory(Selection& selection);

// The same choice among all that libfabric has, with the NICs that no job could use. It takes longer.
Survey survey_host(const Settings& settings, bool several_hosts);

}  // namespace railshmem
