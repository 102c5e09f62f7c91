#include "collective/layout.hpp"

#include <unordered_map>

namespace railshmem {

Layout::Layout(const Members& members, std::span<const int> node_of, int me) {
    const auto node = [&](int pe) { return node_of[static_cast<std::size_t>(pe)]; };
    std::unordered_map<int, std::size_t> index_of_node;
    std::vector<std::vector<int>> nodes;
    for (int index = 0; index < members.size; ++index) {
        const int pe = members.world_pe(index);
        const auto [entry, is_new] = index_of_node.try_emplace(node(pe), nodes.size());
        if (is_new) nodes.emplace_back();
        if (pe == me) {
            node_index = entry->second;
            local_index = nodes[node_index].size();
        }
        nodes[entry->second].push_back(pe);
    }
    locals = nodes[node_index];
    lanes = locals.size();
    for (const std::vector<int>& pes : nodes) {
        leaders.push_back(pes.front());
        lanes = std::min(lanes, pes.size());
        largest_node = std::max(largest_node, pes.size());
    }
    if (local_index < lanes)
        for (const std::vector<int>& pes : nodes) lane.push_back(pes[local_index]);
    is_flat = nodes.size() == static_cast<std::size_t>(members.size);
}

}  // namespace railshmem
