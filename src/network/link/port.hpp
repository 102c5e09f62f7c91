// One rail as one worker has it open, with its receive buffers and its entries in the completion queue.
#pragma once

#include "base/containers.hpp"
#include "network/link/link.hpp"
#include "network/link/message.hpp"

namespace railshmem {

// Something posted for transmission. Holding one is the right to an entry in the rail's completion queue.
struct Flight {
    enum class Cargo : std::uint8_t { batch, answer, greeting, transfer };

    PostContext context;
    Cargo cargo;
    Link* link;
    void* owner;            // the batch, reply or transfer; null if there is none, or if a batch has gone on without it
    MessageBuffer* buffer;  // to be given back at completion, or null

    // A transfer's.
    Piece piece;
    std::size_t ahead;   // for the window
    std::byte* copy_to;  // where a get that lands in the buffer belongs

    // Receipts and greetings need no buffer, so that no shortage of those can hold them up.
    struct {
        MessageHeader header;
        std::array<char, Rail::longest_name> name;
    } short_message;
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

class Port {
public:
    // Throws Error.
    Port(const Nic& nic, const Provider& provider, std::size_t queue_depth);

    Rail& rail() { return *rail_; }
    Traffic& traffic() { return traffic_; }

    // Null if the link has had its share of the queue.
    Flight* take_flight(Link& link, Flight::Cargo cargo, void* owner);
    void give_back(Flight& flight);

    // Posts the inboxes that are free, for messages of up to `size` bytes.
    void post_inboxes(std::size_t size);
    void give_back(Inbox& inbox) { inboxes_->give_back(&inbox); }

    // What a completion's context is, or null.
    [[nodiscard]] Flight* flight_at(void* context) const {
        return flights_->holds(context) ? static_cast<Flight*>(context) : nullptr;
    }
    [[nodiscard]] Inbox* inbox_at(void* context) const {
        return inboxes_->holds(context) ? static_cast<Inbox*>(context) : nullptr;
    }

private:
    // Their sizes come from the rail, which may use them until it closes.
    std::optional<Pool<Inbox>> inboxes_;
    std::optional<Pool<Flight>> flights_;
    std::optional<Rail> rail_;
    Traffic traffic_;
};

}  // namespace railshmem
