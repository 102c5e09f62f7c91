// The scratch segment is divided into slots. Each group has one, at the same place on all its members.
#pragma once

#include <bitset>
#include <mutex>
#include <optional>

#include "memory/symmetric_memory.hpp"

namespace railshmem {

class Slots {
public:
    static constexpr std::size_t size = 64 << 10;
    static constexpr std::size_t count = SymmetricMemory::scratch_size / size;
    enum Fixed : std::uint32_t { world, shared, node, farewell, job_exit, first_free };

    struct Bids {
        std::uint32_t lowest = UINT32_MAX;
        std::uint32_t highest = 0;

        [[nodiscard]] Bids with(Bids other) const {
            return {std::min(lowest, other.lowest), std::max(highest, other.highest)};
        }
    };

    // Finds a slot that is free on all members, and takes it; nothing if there is none. `combine` is collective and
    // gives the bids of all. PEs that are not members take part, and take nothing. Each bid is held while it stands,
    // so threads can make groups at the same time.
    template <class Combine>
    std::optional<std::uint32_t> agree(bool is_member, Combine combine) {
        for (std::uint32_t floor = first_free;;) {
            const std::uint32_t mine = is_member ? take(floor) : count;
            const Bids all = combine(is_member ? Bids{mine, mine} : Bids{});
            if (all.lowest == all.highest && all.highest < count) return all.highest;
            if (mine < count) give_back(mine);
            if (all.highest >= count) return {};
            floor = all.highest;
        }
    }

    // Every note for a group is taken in before the collective that sent it ends, so no other PE need be asked.
    void release(std::uint32_t slot);

private:
    std::uint32_t take(std::uint32_t floor);
    void give_back(std::uint32_t slot);

    std::mutex mutex_;
    std::bitset<count> taken_;
};

}  // namespace railshmem
