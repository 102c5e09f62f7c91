#include "base/error.hpp"
#include "topology/topology.hpp"

namespace railshmem {

Topology Topology::of_this_host() { return {}; }

Topology Topology::from_xml(const std::string& path) {
    throw Error("cannot read ", path, ": RailSHMEM was configured --without-hwloc.");
}

}  // namespace railshmem
