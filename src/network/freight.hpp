// The network route's face for GPU memory and the extra heaps. None of this is on the quick ways of the usual calls.
#pragma once

#include "network/vigil.hpp"

namespace railshmem {

class Freight {
public:
    // The operations that still need a local buffer.
    struct Waybill {
        void add(const Ticket& ticket) {
            if (!ticket.operation) return;
            first = std::min(first, ticket.number);
            last = std::max(last, ticket.number);
        }

        std::uint64_t first = UINT64_MAX;
        std::uint64_t last = 0;
    };

    Freight(Crew& crew, Neighbourhood& neighbourhood) : crew_(crew), neighbourhood_(neighbourhood) {}

    // Lets the NICs reach an extra heap. Throws Error.
    void expose(Segment segment, Extent memory, Residence residence);
    // From now on other PEs may use it. `near` are our rails.
    void serve(Segment segment, Neighbourhood::Extra extra, RailSet near);
    // Spares a buffer that outlives the network the copy through a registered one, if the NICs agree.
    void offer(Extent buffer);

    // `parcel` is the first of the blocks.
    Waybill carry(Channel& channel, int pe, Parcel parcel, Blocks blocks);
    Waybill atomic(Channel& channel, int pe, Location target, const Atomic& atomic, void* result, bool is_signal);
    void await(Channel& channel, int pe, Waybill waybill);

private:
    template <class Attempt>
    Ticket issue(Channel& channel, Worker::Lock& lock, int pe, const Attempt& attempt);

    Crew& crew_;
    Neighbourhood& neighbourhood_;
};

}  // namespace railshmem
