// A simulated job: PEs on hosts, each with the library's own network route, contexts and collectives.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "collective/group.hpp"
#include "comm/context.hpp"
#include "comm/extra_memory.hpp"
#include "fabric.hpp"
#include "network/network.hpp"

namespace simulator {

struct Blueprint {
    Blueprint();

    std::vector<std::size_t> hosts;  // the number of PEs on each
    std::size_t rails = 1;
    std::size_t heap_size = 64 << 10;
    std::size_t scratch_size = railshmem::Slots::size;
    unsigned spare_workers = 2;
    Seconds gateway_timeout = 0.5;
    Seconds info_delay = 0;            // from the first time that a PE asks for another's
    railshmem::RailSet bad_rails = 0;  // that start-up has left out on the first host
    railshmem::Settings settings;
    railshmem::Provider provider;  // like tcp, unless changed
    railshmem::Capacities capacities;
    Habits habits;

    // Each PE's heap has a second name, as a supplied heap, under which only other hosts are addressed.
    struct Alias {
        bool exists = false;
        bool is_registered = false;
        bool is_on_device = false;
    } alias;
};

struct Pe : Process {
    Pe(int number_in_job, std::size_t host_number, int pes, const Blueprint& plan);

    [[nodiscard]] std::uint64_t* words() const { return reinterpret_cast<std::uint64_t*>(heap.data()); }

    int number;
    std::size_t host;
    railshmem::ZeroedArray<std::byte> heap;
    railshmem::ZeroedArray<std::byte> scratch;
    std::unique_ptr<std::byte[]> alias_addresses;
    railshmem::ExtraHeap alias{railshmem::supplied_segment, {}, nullptr};
    railshmem::ExtraMemory extra;
    std::array<railshmem::ZeroedArray<std::byte*>, railshmem::segment_count> bases;
    std::deque<Nic> nics;
    std::unique_ptr<railshmem::Network> network;
    railshmem::Routes routes;
    std::array<railshmem::Context, 3> contexts;  // the default one, and the library's two
    std::unique_ptr<railshmem::Group> world;
};

class Cluster final : public railshmem::Directory {
public:
    Cluster(Scheduler& scheduler, Blueprint blueprint);

    // Runs the program on every PE. It fails if they have not all returned within the limit.
    void run(const std::function<void(Pe&)>& program, Seconds limit = 60);

    // For a program: runs each function in a thread of its own, and waits for them.
    void in_threads(Pe& pe, const std::vector<std::function<void()>>& bodies);

    [[nodiscard]] bool is_at_hand(int pe) const override;
    [[nodiscard]] railshmem::PeerInfo info(int pe) const override;
    [[nodiscard]] railshmem::RailSet bad_rails(int pe) const override;

    const Blueprint plan;
    Fabric fabric;
    std::vector<std::vector<Cable>> cables;  // by host and rail
    std::vector<std::vector<int>> hosts;
    std::vector<int> node_of;
    std::deque<Pe> pes;

private:
    void open_rails(Pe& pe);
    void start(Pe& pe);
    void add_alias(Pe& pe) const;

    Scheduler& scheduler_;
    mutable std::map<std::pair<const Process*, int>, Seconds> info_comes_;
};

// For a program.
railshmem::Context open_context(railshmem::Purpose purpose);
void barrier(Pe& pe);

}  // namespace simulator
