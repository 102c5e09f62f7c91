#include "topology/cpus.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>

namespace railshmem {

Cpus own_binding() {
    Cpus cpus;
    std::array<cpu_set_t, Cpus().size() / CPU_SETSIZE> mask{};
    if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return {};
    for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) cpus[cpu] = CPU_ISSET_S(cpu, sizeof mask, mask.data());
    return static_cast<long>(cpus.count()) < sysconf(_SC_NPROCESSORS_ONLN) ? cpus : Cpus();
}

}  // namespace railshmem
