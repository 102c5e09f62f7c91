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
    enum Fixed : std::uint32_t { world, shared, node, finalize, job_exit, first_free };

    struct Bids {
        std::uint32_t lowest = UINT32_MAX;
        std::uint32_t highest = 0;

        [[nodiscard]] Bids with(Bids other) const {
            return {std::min(lowest, other.lowest), std::max(highest, other.highest)};
        }
    };

    // Finds a slot that is free on all members, and takes it; nothing if there is none. `combine` is collective and
    // gives the bids of all. PEs that are not members take part, and take nothing. Each bid is held while it stands,
    // so threads can make groups at the same time. `key` is the same on all PEs, and differs between such threads.
    template <class Combine>
    std::optional<std::uint32_t> agree(std::uint64_t key, bool is_member, Combine combine) {
        const Order order(key);
        for (std::uint32_t floor = 0;;) {
            const std::uint32_t mine = is_member ? take(order, floor) : count;
            const Bids all = combine(is_member ? Bids{mine, mine} : Bids{});
            if (all.lowest == all.highest && all.highest < count) return order.slot_at(all.highest);
            if (mine < count) give_back(order.slot_at(mine));
            if (all.highest >= count) return {};
            floor = all.highest;
        }
    }

    // Every message for a group is taken in before the collective that sent it ends, so no other PE need be asked.
    void release(std::uint32_t slot);

private:
    // All slots, shuffled by a key. A bid is a place in it. If two threads searched in the same order, each could be
    // first on a different PE at every slot, and outbid the other until none was left.
    struct Order {
        explicit Order(std::uint64_t key);
        [[nodiscard]] std::uint32_t slot_at(std::uint32_t place) const { return (place * stride ^ mask) % count; }

        std::uint32_t stride;
        std::uint32_t mask;
    };

    std::uint32_t take(const Order& order, std::uint32_t floor);
    void give_back(std::uint32_t slot);

    std::mutex mutex_;
    std::bitset<count> taken_{(1U << first_free) - 1};
};

}  // namespace railshmem
