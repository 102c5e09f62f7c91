// A made-up network: its cables, its provider's habits, and what has crossed it.
#pragma once

#include "base/error.hpp"
#include "fabric/rail.hpp"
#include "scheduler.hpp"

namespace simulator {

// Ends the simulation as the library ends a job.
template <class... Parts>
void require(bool holds, Parts... parts) {
    if (!holds) railshmem::fail(std::move(parts)...);
}

// The cable of one NIC, which the PEs of a host share.
struct Cable {
    double rate = 1e10;  // bytes a second, each way
    Seconds sending_until = 0;
    Seconds receiving_until = 0;
};

struct Nic : railshmem::Nic {
    Process* process = nullptr;
    Cable* cable = nullptr;
};

// What the provider is like, beyond its row in the table. "One in 0" is never.
struct Habits {
    Seconds latency = 5e-6;
    Seconds jitter = 0;
    std::size_t delays_one_in = 0;   // by up to a few milliseconds
    std::size_t refuses_one_in = 0;  // a post, though there is room
    std::size_t repeats_one_in = 0;  // a datagram, as a sender does that has had no answer
    std::size_t fails_to_connect_one_in = 0;
    std::size_t max_transfer = 1 << 30;
    std::size_t part_size = 1 << 30;    // the data of a write or a read lands so many bytes at a time
    std::size_t send_buffer = 4 << 20;  // while more is under way, a send completes only once it has been received
    std::size_t nic_receives = 512;     // buffers of a connected NIC
    // What a link has dropped is sent again after these pauses, which double. They are those of TCP.
    Seconds first_retry = 0.2;
    Seconds first_connect_retry = 1;
    Seconds longest_retry = 120;
    bool connects_unseen = false;  // the first datagram toward an endpoint is refused until that one has polled
    bool reads_unasked = false;    // a software provider also takes data in between polls
    bool needs_local_registration = false;
    bool has_atomics = true;
};

// A packet, as a fault sees it.
struct Crossing {
    [[nodiscard]] bool touches(const Cable& cable) const { return &from == &cable || &to == &cable; }

    const Cable& from;
    const Cable& to;
    std::size_t size;  // of the whole operation
    Seconds opened;    // when its connection was begun
};

class Station;

// There is one at a time.
class Fabric {
public:
    explicit Fabric(const Habits& chosen);
    Fabric(const Fabric&) = delete;
    Fabric& operator=(const Fabric&) = delete;
    ~Fabric();

    static Fabric& instance();

    // Most of those that end on the cable.
    void reset_connections(const Cable& cable) const;
    [[nodiscard]] std::size_t open_endpoints() const;

    Habits habits;
    std::vector<std::unique_ptr<Station>> stations;
    // Whether the packet cannot pass now.
    std::function<bool(const Crossing&)> blocks;
    // Called whenever memory may have changed on the process's host, before it can change again.
    std::function<void(const Process&)> observe;

    std::uint64_t connections = 0;  // that were begun
    std::uint64_t messages = 0;
    std::uint64_t message_bytes = 0;
    std::uint64_t read_bytes = 0;  // that targets have served
};

}  // namespace simulator
