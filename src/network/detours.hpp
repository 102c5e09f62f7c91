// Names the link for an operation that touches a GPU or an extra heap: one between the NICs that are near the memory at
// both ends, and whose keys the target has told us.
#pragma once

#include <map>

#include "network/link/balancer.hpp"
#include "network/recovery/notice.hpp"
#include "network/stream/operation.hpp"

namespace railshmem {

class Detours {
public:
    Detours(Ports& ports, Peers& peers, Balancer& balancer, Messenger& messenger)
        : ports_(ports), peers_(peers), balancer_(balancer), messenger_(messenger) {}

    // Null until the peer has answered a question. If no near link works, it is one of the usual paths.
    Link* choose(Peer& peer, const Operation& operation, Load load, Seconds time);

private:
    Ports& ports_;
    Peers& peers_;
    Balancer& balancer_;
    Messenger& messenger_;
    std::map<std::tuple<int, RailSet, RailSet>, std::vector<Link*>> near_links_;  // by PE, our rails and its rails
};

}  // namespace railshmem
