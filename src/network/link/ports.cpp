#include "network/link/ports.hpp"

#include <algorithm>

namespace railshmem {

Ports::Ports(std::span<const Nic* const> nics, const Provider& provider, std::size_t queue_depth,
             const Failures& failures)
    : failures_(failures) {
    for (const Nic* nic : nics) {
        in_use_ |= bit(ports_.size());
        const Rail& rail = ports_.emplace_back(std::make_unique<Port>(*nic, provider, queue_depth))->rail();
        max_transfer_ = std::min(max_transfer_, rail.limits().transfer);
        if (rail.wakeup_descriptor() >= 0 && provider.wakeup != Wakeup::none)
            descriptors_.push_back({rail.wakeup_descriptor(), POLLIN, 0});
    }
    if (descriptors_.size() < ports_.size()) descriptors_.clear();
    descriptors_tell_all_ = provider.wakeup == Wakeup::spare_queue && !descriptors_.empty();
    needs_polling_ = !provider.offloads_rma && descriptors_.empty();
    descriptors_show_writes_ = !provider.offloads_rma && !descriptors_.empty();
    const std::size_t message_size = std::min({provider.message_size, MessageBuffer::size, max_transfer_});
    payload_limit_ = (message_size - sizeof(MessageHeader)) / 8 * 8;
    for (const auto& port : ports_) port->post_inboxes(sizeof(MessageHeader) + payload_limit_);
}

void Ports::register_local(std::span<std::byte> memory, Residence residence) {
    for (const auto& port : ports_) port->rail().register_local(memory, residence);
}

void Ports::retire(RailSet rails) {
    in_use_ &= ~rails;
    for (std::size_t rail = 0; rail < descriptors_.size(); ++rail)
        if (rails & bit(rail)) descriptors_[rail].fd = -1;
}

bool Ports::posted(long status, Flight& flight) {
    due_ |= recent_ = bit(flight.link->rails.local);
    if (status == 0) return true;
    flight.link->signs().was_refused = true;
    if (status != Rail::busy && !(failures_.are_survived() && Rail::is_network_error(status)))
        failures_.report(*flight.link, Rail::error_text(status));
    of(*flight.link).give_back(flight);
    return false;
}

RailSet Ports::readable() const {
    std::array<pollfd, max_rails> copy;
    std::copy(descriptors_.begin(), descriptors_.end(), copy.begin());
    RailSet rails = 0;
    if (sleep_on({copy.data(), descriptors_.size()}, 0))
        for (std::size_t rail = 0; rail < descriptors_.size(); ++rail)
            if (copy[rail].revents != 0) rails |= bit(rail);
    return rails;
}

// Polling a rail of sockets is a system call. One more call, a sweep, looks at all the others, and is made seldom while
// the traffic keeps to one rail.
void Ports::find_due(Seconds time) {
    constexpr Seconds sweep_period = 5e-6;
    constexpr Seconds alert_period = 2e-4;
    if (!descriptors_tell_all_ || ports_.size() <= 2) {
        due_ = in_use_;
        return;
    }
    if (time - swept_ > sweep_period || time - surprised_ < alert_period) {
        const RailSet rails = readable();
        swept_ = time;
        if (rails & ~recent_) surprised_ = time;
        due_ |= rails;
    } else {
        due_ |= recent_;
    }
    due_ &= in_use_;
}

bool Ports::may_sleep() {
    for (std::size_t rail = 0; rail < descriptors_.size(); ++rail)
        if ((in_use_ & bit(rail)) && !ports_[rail]->rail().may_sleep()) return false;
    return true;
}

bool Ports::may_have_news() const { return !descriptors_tell_all_ || readable() != 0; }

}  // namespace railshmem
