#include "network/link/port.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace railshmem {

Port::Port(const Nic& nic, const Provider& provider, std::size_t queue_depth)
    : rail_(std::make_unique<Rail>(nic, provider, queue_depth)) {
    const Rail::Limits& limits = rail_->limits();
    const auto at_most = [](std::size_t wanted, std::size_t limit) {
        return limit == 0 ? wanted : std::min(wanted, limit);
    };
    inboxes_ = std::make_unique<Pool<Inbox>>(at_most(std::min<std::size_t>(queue_depth / 2, 16), limits.receives));
    flights_ = std::make_unique<Pool<Flight>>(at_most(queue_depth - inboxes_->size(), limits.transmits));
    flights_->stack_all();
    rail_->register_local(inboxes_->bytes());
    rail_->register_local(flights_->bytes());
}

Flight* Port::take_flight(Link& link, Flight::Cargo cargo, void* owner) {
    if (!has_room_for(link)) return nullptr;
    ++link.flights;
    Flight* flight = flights_->take();
    flight->cargo = cargo;
    flight->link = &link;
    flight->owner = owner;
    flight->buffer = nullptr;
    return flight;
}

void Port::post_inboxes(std::size_t size) {
    while (inboxes_->available() > 0 && !is_shut_) {
        Inbox* inbox = inboxes_->take();
        const long status =
            rail_->receive({&inbox->message, size, rail_->descriptor_of(&inbox->message, size)}, inbox->context);
        if (status == 0) continue;
        if (status != Rail::busy) fail("cannot post a receive buffer: ", Rail::error_text(status));
        inboxes_->give_back(inbox);
        return;
    }
}

}  // namespace railshmem
