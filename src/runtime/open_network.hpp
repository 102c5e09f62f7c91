// The network route's part of start-up, and the owner of all that the route needs while the job runs.
#pragma once

#include "device/gpu.hpp"
#include "fabric/discovery.hpp"
#include "fabric/routing_table.hpp"
#include "network/assignment.hpp"
#include "network/network.hpp"
#include "node/neighbours.hpp"
#include "runtime/descriptors.hpp"
#include "runtime/directory.hpp"
#include "runtime/hosts.hpp"
#include "runtime/progress_thread.hpp"
#include "topology/topology.hpp"

namespace railshmem {

class OpenNetwork {
public:
    // Collective over the job. It may shorten the heap. Which GPU a PE will use is not known yet, so with
    // `expects_devices` the NICs of all are opened. Throws Error.
    OpenNetwork(Launcher& launcher, const Settings& settings, SymmetricMemory& memory, const Neighbours& neighbours,
                Host host, bool expects_devices);

    // Ours. It warns, once, if they cannot be told or are not open.
    RailSet rails_near(const Gpu& gpu);

    Network& network() { return *network_; }
    [[nodiscard]] const Hosts& hosts() const { return hosts_; }
    [[nodiscard]] const Directory& directory() const { return directory_; }

private:
    [[nodiscard]] PinBudget::Demand pinning_demand(const Segments& segments, std::size_t rails,
                                                   std::size_t local_pes) const;
    std::vector<std::string> open_working_rails(const Launcher& launcher, const Settings& settings,
                                                const Segments& segments, const Host& host);
    void open_rails(const Launcher& launcher, const Settings& settings, const Segments& segments, const Host& host);

    LauncherDirectory directory_;
    Selection selection_;
    std::optional<Topology> topology_;  // if the NICs are prepared for GPUs
    bool may_warn_;                     // it has yet to warn about GPUs, for the job
    NicSharing sharing_{};
    RoutingTable routes_;
    std::optional<PinBudget> pin_budget_;  // where the NICs pin
    Hosts hosts_;
    std::unique_ptr<DescriptorBudget> descriptors_;
    std::unique_ptr<Network> network_;
    std::unique_ptr<ProgressThread> progress_thread_;
};

}  // namespace railshmem
