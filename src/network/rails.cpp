#include "network/rails.hpp"

#include <algorithm>

namespace railshmem {
namespace {

std::size_t at_most(std::size_t wanted, std::size_t limit) { return limit == 0 ? wanted : std::min(wanted, limit); }

}  // namespace

OpenRail::OpenRail(const Nic& nic, const Provider& provider, std::size_t queue_depth)
    : inboxes(at_most(std::min<std::size_t>(queue_depth / 2, 16), nic.info->rx_attr->size)),
      flights(at_most(queue_depth - inboxes.size(), nic.info->tx_attr->size)),
      rail(nic, provider, queue_depth) {
    rail.register_local(inboxes.bytes());
}

Rails open_rails(const Selection& selection, const std::vector<NicRole>& roles, std::size_t queue_depth,
                 const Segments& segments, Card& card) {
    Rails rails;
    for (std::size_t i = 0; i < roles.size() && rails.size() < max_rails; ++i) {
        if (!roles[i].open) continue;
        const Nic& nic = selection.nics[i];
        Rail& rail = rails.emplace_back(std::make_unique<OpenRail>(nic, *selection.provider, queue_depth))->rail;
        RailCard& entry =
            card.rails.emplace_back(RailCard{nic.name, rail.endpoint_name(), nic.address, roles[i].transmit});
        for (std::size_t segment = 0; segment < registered_segments; ++segment)
            entry.keys[segment] = rail.expose({segments[segment].base, segments[segment].size});
    }
    return rails;
}

}  // namespace railshmem
