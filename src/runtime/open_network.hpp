// The network route's part of start-up, and the owner of all that the route needs while the job runs.
#pragma once

#include "device/gpu.hpp"
#include "fabric/discovery.hpp"
#include "fabric/routing_table.hpp"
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
    // Collective over the job. It may shorten the heap. `expects_devices`: the program has said that it may use them.
    // Throws Error.
    OpenNetwork(Launcher& launcher, const Settings& settings, SymmetricMemory& memory, const Neighbours& neighbours,
                Host host, bool expects_devices);

    // Ours. It warns, once, if they cannot be told or are not open.
    RailSet rails_near(const Gpu& gpu);

    Network& network() { return *network_; }
    [[nodiscard]] const Hosts& hosts() const { return hosts_; }
    [[nodiscard]] const Directory& directory() const { return directory_; }

private:
    void prepare_for_devices(const Settings& settings, std::size_t local_pes, bool is_expected);
    std::vector<std::string> open_working_rails(const Launcher& launcher, const Settings& settings,
                                                const Segments& segments, const Host& host);
    void open_rails(const Launcher& launcher, const Settings& settings, const Segments& segments, const Host& host);

    LauncherDirectory directory_;
    Selection selection_;
    std::optional<Topology> topology_;  // if the NICs are prepared for GPUs
    bool may_warn_;                     // it has yet to warn about GPUs, for the job
    RoutingTable routes_;
    std::optional<PinBudget> pin_budget_;  // where the NICs pin
    Hosts hosts_;
    std::unique_ptr<DescriptorBudget> descriptors_;
    std::unique_ptr<Network> network_;
    std::unique_ptr<ProgressThread> progress_thread_;
};

}  // namespace railshmem
