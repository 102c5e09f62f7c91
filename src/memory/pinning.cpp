#include "memory/pinning.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.hpp"

namespace railshmem {
namespace {

// Room for an allocation of 1 GiB and the odds and ends beside it.
constexpr std::size_t largest_default = 1152 << 20;
constexpr std::size_t huge_page = 2 << 20;

bool may_lock_any_amount() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{};
    return syscall(SYS_capget, &header, sets.data()) == 0 && (sets[0].effective >> CAP_IPC_LOCK & 1);
}

// Adds up the numbers that follow these words.
std::uint64_t sum_of(const std::filesystem::path& file, std::initializer_list<std::string_view> keys) {
    std::ifstream lines(file);
    std::uint64_t sum = 0;
    for (std::string word; lines >> word;)
        if (std::uint64_t number = 0; std::find(keys.begin(), keys.end(), word) != keys.end() && lines >> number)
            sum += number;
    return sum;
}

// Any cgroup on the way up may set the lowest limit.
void add_cgroups(PinLimits& limits, const std::filesystem::path& mount, std::filesystem::path group, const char* file,
                 std::initializer_list<std::string_view> held) {
    for (;; group = group.parent_path()) {
        const std::filesystem::path path = mount / group.relative_path() / file;
        struct stat status{};
        if (std::uint64_t limit = 0;
            std::ifstream(path) >> limit && limit < limits.cgroup && stat(path.c_str(), &status) == 0) {
            limits.cgroup = limit;
            limits.cgroup_identity = status.st_ino;
            limits.cgroup_held = sum_of(path.parent_path() / "memory.stat", held);
        }
        if (!group.has_relative_path()) return;
    }
}

std::uint64_t less(std::uint64_t whole, std::uint64_t part) { return whole - std::min(whole, part); }

std::string mebibytes(std::uint64_t size) { return size_text(size >> 20 << 20); }

}  // namespace

PinLimits PinLimits::of_this_process(const std::filesystem::path& root) {
    struct sysinfo host{};
    sysinfo(&host);
    rlimit locked{};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    PinLimits limits{.host = host.totalram * host.mem_unit, .locked = may_lock_any_amount() ? none : locked.rlim_max};
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string number, controllers, group;
         std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
        if (controllers.empty()) add_cgroups(limits, root / "sys/fs/cgroup", group, "memory.max", {"anon", "shmem"});
        if (controllers == "memory")
            add_cgroups(limits, root / "sys/fs/cgroup/memory", group, "memory.limit_in_bytes",
                        {"total_rss", "total_shmem"});
    }
    return limits;
}

std::uint64_t PinLimits::free_memory(const std::filesystem::path& root) {
    const PinLimits limits = of_this_process(root);
    return std::min(sum_of(root / "proc/meminfo", {"MemAvailable:"}) << 10, less(limits.cgroup, limits.cgroup_held));
}

PinBudget::PinBudget(std::span<const PinLimits> local_pes) : host_{local_pes.front().host, local_pes.size()} {
    for (const PinLimits& pe : local_pes) {
        const auto sharers = std::count_if(local_pes.begin(), local_pes.end(), [&](const PinLimits& other) {
            return other.cgroup_identity == pe.cgroup_identity;
        });
        if (const Limit limit{pe.cgroup, static_cast<std::size_t>(sharers)}; limit.share() < cgroup_.share())
            cgroup_ = limit;
        locked_ = std::min(locked_, pe.locked);
    }
}

std::size_t PinBudget::default_heap(Demand demand) const {
    const std::uint64_t memory = less(std::min(host_.share(), cgroup_.share()), demand.in_memory());
    const std::uint64_t most = std::min(memory / 4 * 3 >= largest_default ? largest_default : memory / 2,
                                        less(std::min(locked_ / demand.rails, demand.nic_share), demand.on_a_rail()));
    return std::max(most / huge_page * huge_page, huge_page);
}

std::size_t PinBudget::room_for_workers(std::size_t buffers, std::size_t heap, Demand demand) const {
    const std::uint64_t left = less(std::min(host_.share(), cgroup_.share()), heap + demand.in_memory());
    // Each registers the heap again.
    return std::min(left / 2 / (buffers + demand.rails * demand.each_rail),
                    less(demand.nic_share / (heap + demand.on_a_rail()), 1));
}

void PinBudget::claim(std::size_t heap, Demand demand) const {
    const auto require = [&](std::uint64_t share, std::size_t others, const std::string& limit, const char* remedy) {
        if (heap + others <= share) return;
        const std::uint64_t left = less(share, others);
        throw Error("the NICs pin each PE's heap of ", size_text(heap), ", and ", mebibytes(others),
                    " of buffers and static variables, but ", limit, ". ", remedy,
                    left >= huge_page ? concat(", or set SHMEM_SYMMETRIC_SIZE to ", left >> 20, "M or less.") : ".");
    };
    require(host_.share(), demand.in_memory(),
            concat("this host has ", mebibytes(host_.whole), " for ", host_.sharers, " PEs"),
            "Put fewer PEs on a host");
    require(cgroup_.share(), demand.in_memory(),
            concat("the job's cgroup allows ", mebibytes(cgroup_.whole), " for ", cgroup_.sharers, " PEs"),
            "Ask for more memory");
    require(locked_ / demand.rails, demand.on_a_rail(),
            concat("ulimit -l allows ", size_text(locked_), " for ", demand.rails, " NICs together"),
            "Raise its hard limit on all hosts");
    rlimit locked{};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    locked.rlim_cur = locked.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &locked);
}

}  // namespace railshmem
