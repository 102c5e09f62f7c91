// Which PEs share a host. Only the first PE of each host publishes, so learning it takes one look-up per host.
#pragma once

#include <string>
#include <vector>

#include "launch/launcher.hpp"

namespace railshmem {

struct Host {
    std::string name;
    std::vector<int> pes;
    bool shares_memory = true;
    std::uint64_t smallest_heap = 0;
    std::uint64_t executable = 0;  // that all its PEs run, if they share memory; else 0

    void fields(auto& visit) { visit(name, pes, shares_memory, smallest_heap, executable); }
};

struct Hosts {
    // Call publish, then Launcher::exchange, then read. A job on one host needs none of them.
    static void publish(Launcher& launcher, const Host& mine);
    static Hosts read(const Launcher& launcher);

    // For each PE, the first PE of those that it shares memory with.
    [[nodiscard]] std::vector<int> nodes(int pes) const;
    [[nodiscard]] std::size_t smallest_heap() const;

    std::vector<Host> all;
    std::size_t mine = 0;
};

}  // namespace railshmem
