#include "runtime/probing.hpp"

#include <map>
#include <set>

namespace railshmem {
namespace {

// Once one rail has answered, the others are evidently not waiting for a slow PE.
constexpr Seconds after_first_echo = 3;
constexpr Seconds longest_silence = 20;
// How far to look for a host that is on a rail's subnet.
constexpr std::size_t hosts_to_search = 4;

struct Probes {
    RailSet sent = 0;
    RailSet hopeless = 0;
};

RailSet down_rails(const PeerInfo& info) {
    RailSet down = 0;
    for (std::size_t rail = 0; rail < info.rails.size(); ++rail) down |= RailSet{info.rails[rail].is_down} << rail;
    return down;
}

Probes send_probes(Network& network, const Directory& directory, const Hosts& hosts, int local_rank) {
    const PeerInfo& mine = network.info();
    const std::size_t count = hosts.all.size();
    Probes probes{.hopeless = down_rails(mine)};
    for (const std::size_t direction : std::set<std::size_t>{1, count - 1}) {
        RailSet sent = 0;
        for (std::size_t step = 1; step < std::min(count, hosts_to_search + 1); ++step) {
            const std::vector<int>& pes = hosts.all[(hosts.mine + step * direction) % count].pes;
            const int pe = pes[static_cast<std::size_t>(local_rank) % pes.size()];
            const PeerInfo theirs = directory.info(pe);
            probes.hopeless |= duplicate_addresses(mine, theirs);
            for (const RailPair pair :
                 pair_every_rail({mine.rails, probes.hopeless, network.job().is_routed},
                                 {theirs.rails, duplicate_addresses(theirs, mine) | down_rails(theirs)}))
                if (!(std::exchange(sent, sent | RailSet{1} << pair.local) >> pair.local & 1))
                    network.send_probe(pe, pair);
            if (static_cast<std::size_t>(std::popcount(sent | probes.hopeless)) == mine.rails.size()) break;
        }
        probes.sent |= sent;
    }
    return probes;
}

RailSet silent_rails(Network& network, RailSet probed, Seconds timeout) {
    const Seconds patience = std::max(after_first_echo, network.provider().connect_seconds);
    Seconds deadline = now() + (timeout == 0 ? 1e9 : std::min(timeout, longest_silence));
    network.wait_for_memory(
        [&] {
            if (network.good_rails() != 0) deadline = std::min(deadline, now() + patience);
            return (probed & ~network.good_rails()) == 0 || now() > deadline;
        },
        [] { return Awaited{"other hosts to answer on all rails"}; }, false);
    return probed & ~network.good_rails();
}

void warn_of_bad_rails(const LauncherDirectory& directory, int pes) {
    std::map<std::string, std::set<std::string>> hosts_by_nic;
    for (int pe = 0; pe < pes; ++pe) {
        const RailSet bad = directory.read_bad_rails(pe);
        if (bad == 0) continue;
        const PeerInfo info = directory.info(pe);
        for (std::size_t rail = 0; rail < info.rails.size(); ++rail)
            if ((bad & ~down_rails(info)) >> rail & 1) hosts_by_nic[info.rails[rail].nic].insert(info.host);
    }
    std::vector<std::string> items;
    for (const auto& [nic, hosts] : hosts_by_nic)
        items.push_back(concat(nic, " on ",
                               hosts.size() > 4 ? concat(*hosts.begin(), " and ", hosts.size() - 1, " other hosts")
                                                : joined({hosts.begin(), hosts.end()})));
    if (!items.empty())
        warn("leaving out ", joined(items, "; "), ": no answer from other hosts, or the same address on two hosts. ",
             "Repair the link, or select the other NICs with SHMEM_OFI_DOMAIN to save the wait.");
}

}  // namespace

void leave_out_bad_rails(Network& network, Launcher& launcher, LauncherDirectory& directory, const Hosts& hosts,
                         Seconds timeout, const DescriptorBudget& descriptors) {
    const Probes probes = send_probes(network, directory, hosts, launcher.local_rank());
    const RailSet bad = probes.hopeless | silent_rails(network, probes.sent, timeout);
    if (bad != 0) descriptors.check();
    if (static_cast<std::size_t>(std::popcount(bad)) == network.info().rails.size()) {
        std::vector<std::string> nics;
        for (const RailInfo& rail : network.info().rails) nics.push_back(rail.nic);
        throw Error("no rail of ", network.info().host, " works (", joined(nics),
                    "): no answer from other hosts, or the same address ",
                    "on two hosts. Check the links and the firewall, or select other NICs with SHMEM_OFI_DOMAIN.");
    }
    directory.exchange_bad_rails(bad);
    network.end_probes(bad);
    if (launcher.pe() == 0) warn_of_bad_rails(directory, launcher.pes());
}

}  // namespace railshmem
