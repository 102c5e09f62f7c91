#include "collective/slots.hpp"

#include "comm/routes.hpp"

namespace railshmem {

// Returns `count` if all are taken.
std::uint32_t Slots::take(std::uint32_t floor) {
    const std::lock_guard lock(mutex_);
    while (floor < count && taken_[floor]) ++floor;
    if (floor < count) taken_[floor] = true;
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
