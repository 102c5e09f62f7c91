#include "runtime/hosts.hpp"

#include <algorithm>

namespace railshmem {

void Hosts::publish(Launcher& launcher, const Host& mine) {
    if (launcher.local_rank() == 0) launcher.publish(Launcher::Scope::job, "host", mine);
}

Hosts Hosts::read(const Launcher& launcher) {
    Hosts hosts;
    std::vector<bool> is_placed(static_cast<std::size_t>(launcher.pes()));
    for (int first = 0; first < launcher.pes(); ++first) {
        if (is_placed[static_cast<std::size_t>(first)]) continue;
        if (first == launcher.local_pes().front()) hosts.mine = hosts.all.size();
        for (const int pe : hosts.all.emplace_back(launcher.read<Host>(first, "host")).pes)
            is_placed.at(static_cast<std::size_t>(pe)) = true;
    }
    return hosts;
}

std::vector<int> Hosts::nodes(int pes) const {
    std::vector<int> node_of(static_cast<std::size_t>(pes));
    for (const Host& host : all)
        for (const int pe : host.pes)
            node_of[static_cast<std::size_t>(pe)] = host.shares_memory ? host.pes.front() : pe;
    return node_of;
}

std::size_t Hosts::smallest_heap() const {
    return std::min_element(all.begin(), all.end(),
                            [](const Host& a, const Host& b) { return a.smallest_heap < b.smallest_heap; })
        ->smallest_heap;
}

}  // namespace railshmem
