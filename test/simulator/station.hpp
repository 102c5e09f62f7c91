// An endpoint of the made-up network, with its connections. They behave as sockets do: what a dead link cannot carry is
// held and tried again, ever less often, even after the sender has closed its end.
#pragma once

#include <deque>
#include <map>

#include "fabric.hpp"

namespace simulator {

using railshmem::FabricAddress;
using railshmem::LocalBytes;
using railshmem::PostContext;

// Something that has been posted, and has not completed.
struct Post {
    // The bytes are read as late as may be, which shows if they are used again too soon.
    void hand_to_kernel() {
        copy.assign(bytes.begin(), bytes.end());
        bytes = copy;
    }

    PostContext* context;  // null if it is only counted
    std::span<const std::byte> bytes;
    std::vector<std::byte> copy{};
};

// What an end does with something that has arrived. It returns false if it cannot yet.
using Arrival = std::function<bool()>;

struct Connection {
    enum Side { near, far };  // the one that has opened it, and the other

    struct Packet {
        std::size_t size;
        bool is_offloaded;  // the end need not poll for it
        Arrival arrival;
    };
    struct End {
        Station* station = nullptr;
        bool is_closed = false;
        std::list<Packet> held{};  // on the way to it
        Seconds last_arrival = 0;
    };

    void send(Side to, Packet packet);
    // With `tells`, the other end hears of it, behind all that was sent before.
    void close(Side side, bool tells);

    std::array<End, 2> ends;
    bool is_ready = false;
    std::vector<std::shared_ptr<Post>> posts{};

private:
    void retry(Side to, Seconds pause);
    bool is_blocked(Side to, const Packet& packet) const;
    void carry(Side to, Packet packet);
};

class Station {
public:
    Station(const Nic& nic, const railshmem::Provider& row, std::size_t queue_depth);

    // Null if the post is refused.
    Connection* admit(FabricAddress peer, LocalBytes local, const PostContext* context);
    // Unless the connection has broken meanwhile.
    void complete(Connection& connection, const std::shared_ptr<Post>& post);
    void complete(PostContext& context, std::size_t size = 0) { completions_.push_back({&context, 0, size}); }
    void fail(PostContext& context) { completions_.push_back({&context, 1, 0}); }

    void receive(LocalBytes buffer, PostContext& context);
    bool take_message(std::span<const std::byte> message);
    // Where only a read proves a write, the NIC keeps it for a while, or until it takes anything but a write.
    void place(std::byte* to, std::span<const std::byte> bytes);
    void place_all();
    void arrive(bool is_offloaded, Arrival arrival);
    long poll(std::span<railshmem::Completion> out);
    void* take_failure();
    void shut();

    [[nodiscard]] void* region_of(const void* data, std::size_t size) const;
    void observe() const;

    const railshmem::Provider& provider;
    const FabricAddress address;
    const int descriptor;
    Process& process;
    Cable& cable;
    std::vector<std::span<std::byte>> regions;
    std::vector<std::size_t> exposed;  // of those
    std::uint64_t life = 0;            // part of each key
    bool is_shut = false;
    bool is_promised_more = false;
    std::uint64_t writes = 0;  // that have completed

private:
    void check_registered(LocalBytes local) const;
    void reserve_entry();
    void connect(Connection& connection, bool is_instant);

    std::size_t depth_;
    std::size_t posted_ = 0;
    bool had_news_ = false;
    std::map<FabricAddress, Connection*> opened_;
    std::vector<Connection*> accepted_;
    std::deque<std::pair<LocalBytes, PostContext*>> receives_;
    std::deque<std::pair<std::byte*, std::vector<std::byte>>> unplaced_;
    std::deque<Arrival> arrivals_;
    std::vector<railshmem::Completion> completions_;  // a flag marks a failure
};

}  // namespace simulator
