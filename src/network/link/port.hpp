// One rail as one worker has it open, with its receive buffers and its entries in the completion queue.
#pragma once

#include "base/containers.hpp"
#include "network/link/link.hpp"
#include "network/link/message.hpp"

namespace railshmem {

// Something posted for transmission. Holding one is the right to an entry in the rail's completion queue.
struct Flight {
    enum class Cargo : std::uint8_t { batch, answer, greeting, transfer, shot, flush };

    PostContext context;
    Cargo cargo;
    Link* link;   // null while the flight is free
    void* owner;  // the batch, reply, transfer or volley; null if there is none, or if a batch has gone on without it
    MessageBuffer* buffer;  // to be given back at completion, or null

    // A transfer's.
    Piece piece;
    std::size_t ahead;  // for the window
    std::byte* local;   // the program's, even if the data passes through the buffer
    Location remote;
    std::uint64_t stamp;
    std::uint32_t generation;  // of the keys
    bool is_repeat;
    bool is_read_back;  // a write to a GPU, which has completed

    struct ShortMessage {
        MessageHeader header;
        std::array<char, Rail::longest_name> name;
    };
    union {
        // Receipts and greetings need no buffer, so that no shortage of those can hold them up.
        ShortMessage short_message;
        // A shot's data passes through these.
        std::array<std::byte, 256> bytes;
        AtomicWords words;
    };
};

struct Inbox {
    PostContext context;
    MessageBuffer message;
    std::size_t size;  // while it is parked
    Hook<Inbox> hook;
};

// What this PE started on a rail.
struct Traffic {
    std::uint64_t operations = 0;
    std::array<std::uint64_t, 2> bytes{};  // by direction
    std::uint64_t losses = 0;              // of a way, and its returns
    std::uint64_t returns = 0;
    std::uint64_t writes = 0;  // the posts that the NIC's counter of puts will count
};

class Port {
public:
    // Throws Error.
    Port(const Nic& nic, const Provider& provider, std::size_t queue_depth);

    Rail& rail() { return *rail_; }
    Traffic& traffic() { return traffic_; }

    // False if the link has had its share of the queue, or the rail is shut.
    [[nodiscard]] bool has_room_for(const Link& link) const { return flights_->has_share(link.flights) && !is_shut_; }
    // Null if there is no room.
    Flight* take_flight(Link& link, Flight::Cargo cargo, void* owner);
    void give_back(Flight& flight) {
        --std::exchange(flight.link, nullptr)->flights;
        flights_->give_back(&flight);
    }
    // For a volley, which takes them itself.
    Pool<Flight>& flights() { return *flights_; }

    // Posts the inboxes that are free, for messages of up to `size` bytes.
    void post_inboxes(std::size_t size);
    void give_back(Inbox& inbox) { inboxes_->give_back(&inbox); }
    // Messages that could not be dealt with yet, oldest first.
    List<Inbox, &Inbox::hook>& parked() { return parked_; }

    // Gives back all flights, each after a call of `cancelled`. See Rail::shut.
    template <class Cancelled>
    void shut(const Cancelled& cancelled) {
        rail_->shut();
        is_shut_ = true;
        ++generation_;
        inboxes_->give_all_back();
        parked_ = {};
        for (Flight& flight : flights_->touched()) {
            if (!flight.link) continue;
            cancelled(flight);
            give_back(flight);
        }
    }
    // Throws Error.
    void reopen() {
        const std::vector<RemoteKey> keys = rail_->reopen();
        for (std::size_t n = 0; n < keys.size(); ++n) keys_[exposed_[n]] = keys[n];
        is_shut_ = false;
    }
    // While it is shut, nobody has keys that will ever work again.
    void skip_generation() { ++generation_; }
    [[nodiscard]] bool is_shut() const { return is_shut_; }
    [[nodiscard]] std::uint32_t generation() const { return generation_; }
    // Throws Error.
    RemoteKey expose(std::size_t region, std::span<std::byte> memory, Residence residence = {}) {
        keys_[region] = rail_->expose(memory, residence);
        return keys_[exposed_.emplace_back(region)];
    }
    [[nodiscard]] const std::array<RemoteKey, Regions::most_with_extras>& keys() const { return keys_; }

    // What a completion's context is, or null.
    [[nodiscard]] Flight* flight_at(void* context) const {
        return flights_->holds(context) ? static_cast<Flight*>(context) : nullptr;
    }
    [[nodiscard]] Inbox* inbox_at(void* context) const {
        return inboxes_->holds(context) ? static_cast<Inbox*>(context) : nullptr;
    }

private:
    // Their sizes come from the rail, which may use them until it closes.
    std::unique_ptr<Pool<Inbox>> inboxes_;
    std::unique_ptr<Pool<Flight>> flights_;
    std::unique_ptr<Rail> rail_;
    List<Inbox, &Inbox::hook> parked_;
    Traffic traffic_;
    std::array<RemoteKey, Regions::most_with_extras> keys_{};
    std::vector<std::size_t> exposed_;  // the regions, in the rail's order
    std::uint32_t generation_ = 0;
    bool is_shut_ = false;
};

}  // namespace railshmem
