// The memory of this PE and of the others on its node, as this process maps it.
#pragma once

#include <vector>

#include "device/record_copier.hpp"
#include "network/batch/duplicate_filter.hpp"
#include "network/link/job.hpp"

namespace railshmem {

struct NodeMemory {
    using Bases = std::array<std::byte*, segment_count>;

    // The node's calls of the next host.
    struct Calls {
        Seconds waited_at;
        Seconds called_at;
        Seconds silent_since;  // 0 once it has answered
        Seconds silence;       // as much of the time since then as counts
        int caller;
        bool is_ending;  // a PE has told the user that the host is lost
    };

    // What each PE keeps for the network route, in memory that its neighbours map. It starts as zeros. The first PE's
    // serves the whole node, with the duplicate filters that follow it: one for each worker of each PE.
    struct Registry {
        alignas(64) std::uint64_t applied;         // operations of other PEs on the heap and the variables
        std::array<std::uint64_t, 1024> reported;  // see is_news
        std::array<std::uint32_t, 256> failures;   // of links, by a hash of their NIC here
        Calls calls;
    };
    static std::size_t registry_size(int pes) {
        return sizeof(Registry) + static_cast<std::size_t>(pes) * max_workers * sizeof(DuplicateFilter);
    }

    std::array<std::size_t, segment_count> sizes{};  // that all members have
    std::vector<Bases> members{};                    // by index
    std::size_t my_index = 0;
    std::size_t registry_offset = 0;  // in the scratch segment, beyond its size

    // This PE's own. The main worker's lock guards them.
    struct Extra {
        Extent memory;
        RecordCopier* copier = nullptr;  // if it is on a GPU
    };
    std::array<Extra, extra_count> extras{};
    ExtraRails extra_rails{};

    [[nodiscard]] Registry& registry(std::size_t member) const {
        return *reinterpret_cast<Registry*>(members[member][scratch_segment] + registry_offset);
    }
    // Whether no member has yet told the user that the subject is in this state, of which there are four. Subjects that
    // share a place in the table may be told of twice.
    [[nodiscard]] bool is_news(std::uint64_t subject, unsigned state = 0) const {
        auto& reported = registry(0).reported;
        const std::uint64_t entry = subject << 2 | state;
        return apply_atomic<std::uint64_t>(&reported[subject % reported.size()], AtomicOp::write, true, entry, 0) !=
               entry;
    }
    [[nodiscard]] std::uint32_t& failures_of(const std::string& nic) const {
        auto& failures = registry(0).failures;
        return failures[std::hash<std::string>()(nic) % failures.size()];
    }
    [[nodiscard]] DuplicateFilter& relayed_filter(std::size_t sender) const {
        return reinterpret_cast<DuplicateFilter*>(&registry(0) + 1)[sender];
    }
};

}  // namespace railshmem
