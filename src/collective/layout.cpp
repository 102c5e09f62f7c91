#include "collective/layout.hpp"

#include <unordered_map>

namespace railshmem {

Layout::Layout(const Members& members, std::span<const int> island_of, int me) {
    const auto island = [&](int pe) { return island_of[static_cast<std::size_t>(pe)]; };
    std::unordered_map<int, std::size_t> index_of_island;
    std::vector<std::vector<int>> islands;
    for (int index = 0; index < members.size; ++index) {
        const int pe = members.world_pe(index);
        const auto [entry, is_new] = index_of_island.try_emplace(island(pe), islands.size());
        if (is_new) islands.emplace_back();
        if (pe == me) {
            island_index = entry->second;
            local_index = islands[island_index].size();
        }
        islands[entry->second].push_back(pe);
    }
    locals = islands[island_index];
    lanes = locals.size();
    for (const std::vector<int>& pes : islands) {
        leaders.push_back(pes.front());
        lanes = std::min(lanes, pes.size());
        largest_island = std::max(largest_island, pes.size());
    }
    if (local_index < lanes)
        for (const std::vector<int>& pes : islands) lane.push_back(pes[local_index]);
    is_flat = islands.size() == static_cast<std::size_t>(members.size);
}

}  // namespace railshmem
