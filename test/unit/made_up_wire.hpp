// Two PEs with one rail each on the simulator's fabric, for the parts that post.
#pragma once

#include "../simulator/fabric.hpp"
#include "made_up_island.hpp"
#include "network/link/ports.hpp"

struct MadeUpWire : railshmem::Directory {
    struct End {
        End(MadeUpWire& wire, int pe)
            : nic{{}, &process, &cable},
              job{pe, 2, wire, {railshmem::concat("host", pe), "made up", 1, 0, false, {{"nic", {}, {}}}}},
              ports(std::array<const railshmem::Nic*, 1>{&nic}, railshmem::provider_row("tcp"), 256, failures),
              peers(job, false,
                    [this](std::size_t, const std::string& endpoint) { return ports[0].rail().insert(endpoint); }) {
            railshmem::RailCard& rail = job.card.rails[0];
            rail.endpoint = ports[0].rail().endpoint_name();
            rail.keys = {{}, ports[0].rail().expose({island.neighbourhood.members[0][0], MadeUpIsland::heap_size})};
        }

        railshmem::Link& link() { return *peers.target(1 - job.me).links[0]; }

        simulator::Process process;
        simulator::Cable cable;
        simulator::Nic nic;
        MadeUpIsland island{1, 2};
        railshmem::Job job;
        railshmem::Failures failures{job, {}};
        railshmem::Ports ports;
        railshmem::Peers peers;
    };

    explicit MadeUpWire(const simulator::Habits& habits = {}) : fabric(habits) {}

    [[nodiscard]] railshmem::Card card(int pe) const override { return ends.at(pe).job.card; }
    [[nodiscard]] railshmem::RailSet bad_rails(int /*pe*/) const override { return 0; }

    void pass_time() {
        scheduler.run_until([] { return false; }, 1e-3);
    }

    simulator::Scheduler scheduler{1};
    simulator::Fabric fabric;
    std::array<End, 2> ends{{{*this, 0}, {*this, 1}}};
};
