// How much memory a PE may pin, and so how large its heap can be on NICs that pin what they register.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

namespace railshmem {

// What limits one process, in bytes.
struct PinLimits {
    static constexpr std::uint64_t none = UINT64_MAX;

    std::uint64_t host = none;
    std::uint64_t cgroup = none;
    std::uint64_t cgroup_identity = 0;  // of the one that sets that limit
    std::uint64_t cgroup_held = 0;      // by that one, apart from caches that can be dropped
    std::uint64_t locked = none;        // the hard ulimit -l, which counts each registration

    // `root` stands for "/".
    static PinLimits of_this_process(const std::filesystem::path& root = "/");
    // What this process can still take, on its host and in its cgroup.
    static std::uint64_t free_memory(const std::filesystem::path& root = "/");
};

// What each PE of a host may have, if all have the same.
class PinBudget {
public:
    PinBudget() = default;
    explicit PinBudget(std::span<const PinLimits> local_pes);

    // What is pinned beside the heap.
    struct Demand {
        std::size_t others;  // registered on every rail, as the heap is
        std::size_t rails;
        std::size_t each_rail = 0;
        std::uint64_t nic_share = PinLimits::none;  // of what a NIC can register

        [[nodiscard]] std::size_t in_memory() const { return others + rails * each_rail; }
        [[nodiscard]] std::size_t on_a_rail() const { return others + each_rail; }
    };
    // It leaves the program half of the memory, or a quarter if that makes room for an allocation of 1 GiB.
    [[nodiscard]] std::size_t default_heap(Demand demand) const;
    // Throws Error if the heap cannot be pinned. Otherwise it raises the soft ulimit -l.
    void claim(std::size_t heap, Demand demand) const;
    // How many more workers with so many bytes of buffers fit into half of the memory that is then left, and into the
    // NICs.
    [[nodiscard]] std::size_t room_for_workers(std::size_t buffers, std::size_t heap, Demand demand) const;

private:
    struct Limit {
        std::uint64_t whole = PinLimits::none;
        std::size_t sharers = 1;

        [[nodiscard]] std::uint64_t share() const { return whole / sharers; }
    };

    Limit host_;
    Limit cgroup_;
    std::uint64_t locked_ = PinLimits::none;
};

}  // namespace railshmem
