#include "runtime/descriptors.hpp"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace railshmem {
namespace {

// Event queues, wait sets and a listening socket, on the provider that needs most.
constexpr std::size_t for_a_rail = 20;
constexpr std::size_t for_the_program = 16;

std::size_t open_now() {
    std::error_code ignored;
    return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {}));
}

}  // namespace

DescriptorBudget::DescriptorBudget(const Demand& demand) {
    // Two PEs that connect to each other at the same moment have two sockets for a while. A spare worker has its own
    // to each peer, and so have that peer's spare workers to us.
    const std::size_t per_worker = demand.rails * for_a_rail + 2 * demand.sockets;
    needed_ = open_now() + for_the_program + per_worker;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    // What the program was allowed remains its own.
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, limit.rlim_cur + needed_ + demand.spare_workers * per_worker);
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    allowed_ = limit.rlim_cur;
    const std::size_t left = allowed_ - std::min(allowed_, needed_);
    spare_workers_ = static_cast<unsigned>(std::min<std::size_t>(demand.spare_workers, left / per_worker));
}

std::string DescriptorBudget::shortage(const char* unit) const {
    return concat("this job may need ", needed_, unit, " for each PE, but ulimit -n allows ", allowed_,
                  ". Raise the hard limit on all hosts, or select fewer NICs with SHMEM_OFI_DOMAIN.");
}

void DescriptorBudget::check() const {
    if (is_short() && Descriptor(eventfd(0, EFD_CLOEXEC)).get() < 0 && errno == EMFILE)
        fail("out of descriptors: ", shortage(""));
}

}  // namespace railshmem
