// Connects the PEs of a job as a tree, by their numbers. Within a host the sockets are local ones, and else TCP.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/settings.hpp"

namespace railshmem {

// Collective. Every PE gives as many bytes, and gets those of the PEs that it wants. Throws Error.
using TreeGather = std::function<std::vector<std::string>(const std::string& mine, const std::vector<int>& wanted)>;

struct TreeSocket {
    int pe;
    Descriptor socket;
};

// The same for processes that have the kernel, the network namespace and the host name in common.
std::uint64_t host_identity();

// Collective. The parent comes first, but PE 0 has none. Nothing listens once it has returned. Throws Error.
std::vector<TreeSocket> connect_tree(int pe, int pes, const TreeGather& gather, PortRange ports);

}  // namespace railshmem
