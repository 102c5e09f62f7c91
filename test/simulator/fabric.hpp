// A made-up network. This file's source defines all that fabric/rail.hpp declares.
#pragma once

#include "base/error.hpp"
#include "fabric/rail.hpp"
#include "scheduler.hpp"

namespace simulator {

// Ends the simulation as the library ends a job.
template <class... Parts>
void require(bool holds, Parts... parts) {
    if (!holds) railshmem::fail(parts...);
}

// The cable of one NIC, which the PEs of a host share.
struct Cable {
    double rate = 1e10;  // bytes a second, each way
    Seconds sending_until = 0;
    Seconds receiving_until = 0;
    bool is_gone = false;  // an endpoint that is shut cannot be opened again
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
    std::size_t refuses_one_in = 0;  // though there is room
    std::size_t repeats_one_in = 0;  // a message, as a sender does that has had no answer
    std::size_t max_transfer = 1 << 30;
    bool connects = false;       // the first post toward an endpoint is refused until that one has polled
    bool holds_buffers = false;  // a send completes only once it has been received
    bool needs_local_registration = false;
    bool has_atomics = true;
};

class Station;
struct Connection;

// There is one at a time.
class Fabric {
public:
    explicit Fabric(const Habits& chosen);
    Fabric(const Fabric&) = delete;
    Fabric& operator=(const Fabric&) = delete;
    ~Fabric();

    static Fabric& instance();

    // Most ends of those on the cable.
    void reset_connections(const Cable& cable);

    Habits habits;
    std::vector<std::unique_ptr<Station>> stations;
    std::vector<std::unique_ptr<Connection>> connections;
    // Whether a packet of this size cannot pass now.
    std::function<bool(const Cable& from, const Cable& to, std::size_t size)> blocks;
    // Called whenever memory may have changed on the process's host, before it can change again.
    std::function<void(const Process&)> observe;
    // Returns whether to lose a message, as a connection does that breaks.
    std::function<bool(std::span<const std::byte>)> loses;

    std::uint64_t messages = 0;
    std::uint64_t message_bytes = 0;
    std::uint64_t read_bytes = 0;  // that targets have served
};

}  // namespace simulator
