// This PE's open rails, with the receive buffers and the completion queue entries of each.
#pragma once

#include <memory>
#include <vector>

#include "base/containers.hpp"
#include "fabric/rail.hpp"
#include "network/assignment.hpp"
#include "network/card.hpp"
#include "network/operation.hpp"

namespace railshmem {

// Something posted for transmission. Holding one is the right to an entry in the rail's completion queue.
struct Flight {
    PostContext context;
    Operation* operation;   // null for an answer or a probe
    MessageBuffer* buffer;  // borrowed until completion, or null
    std::byte* copy_to;     // where a get that lands in the buffer belongs
    Piece piece;
    int pe;
};

struct Inbox {
    PostContext context;
    MessageBuffer message;
};

// What this PE started on a rail.
struct Traffic {
    std::uint64_t operations = 0;
    std::array<std::uint64_t, 2> bytes{};  // by direction
};

struct OpenRail {
    OpenRail(const Nic& nic, const Provider& provider, std::size_t queue_depth);

    // Before the rail, which may use them until it closes.
    Pool<Inbox> inboxes;  // those that are available wait to be posted
    Pool<Flight> flights;
    Rail rail;
    Traffic traffic;
    bool retired = false;
};

using Rails = std::vector<std::unique_ptr<OpenRail>>;

// Opens this PE's share of the NICs, registers the segments with each, and lists them on the card. Throws Error.
Rails open_rails(const Selection& selection, const std::vector<NicRole>& roles, std::size_t queue_depth,
                 const Segments& segments, Card& card);

}  // namespace railshmem
