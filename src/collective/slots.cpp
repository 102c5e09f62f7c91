#include "collective/slots.hpp"

#include <bit>

#include "base/random.hpp"
#include "comm/routes.hpp"

namespace railshmem {

Slots::Order::Order(std::uint64_t key) {
    static_assert(std::has_single_bit(count), "an odd stride must reach every slot");
    QuickRandom random(key);
    stride = random.below(count) | 1;
    mask = random.below(count);
}

// Returns the first place from `floor` whose slot was free, or `count`.
std::uint32_t Slots::take(const Order& order, std::uint32_t floor) {
    const std::lock_guard lock(mutex_);
    while (floor < count && taken_[order.slot_at(floor)]) ++floor;
    if (floor < count) taken_[order.slot_at(floor)] = true;
    return floor;
}

void Slots::give_back(std::uint32_t slot) {
    const std::lock_guard lock(mutex_);
    taken_[slot] = false;
}

void Slots::release(std::uint32_t slot) {
    discard_pages({routes.segments[scratch_segment].base + slot * size, size});
    give_back(slot);
}

}  // namespace railshmem
