// One rail of the made-up network, with its sockets and its queues. It ends the job if the route breaks a rule of Rail.
#pragma once

#include <deque>
#include <map>

#include "socket.hpp"

namespace simulator {

class Station {
public:
    // Of the completion queue.
    struct Entry {
        enum class Kind { completion, message, numbered_write, failure, unawaited_failure };

        Kind kind;
        const Socket* socket;
        void* context;  // of a numbered write, its Connection
        std::vector<std::byte> message{};
    };

    Station(const Nic& nic, const railshmem::Provider& row, railshmem::Rail::Options options);

    [[nodiscard]] bool is_connected_nic() const { return provider.connects && provider.offloads_rma; }

    // Connections.

    long connect(railshmem::Connection& connection, std::size_t to, const railshmem::Handshake& handshake);
    long accept(railshmem::Connection& connection, const railshmem::Handshake& handshake);
    void reject();
    std::optional<railshmem::ConnectionEvent> next_event();
    void close(railshmem::Connection& connection);

    // The socket that takes a post, unless the status says why not.
    struct Admission {
        Socket* socket;
        long status;
    };
    Admission admit(const railshmem::Connection& connection, std::size_t size);

    // Memory.

    [[nodiscard]] void* region_of(const void* data, std::size_t size) const;
    void check_registered(const void* data, std::size_t size, const void* given) const;
    void observe() const;

    // The completion queue.

    long poll(std::span<railshmem::Completion> out);
    railshmem::Rail::Failure take_failure();
    [[nodiscard]] bool has_entries() const { return !entries_.empty(); }

    // For its sockets.

    void note_input(Socket& socket);
    void take_context(railshmem::PostContext& context);
    void release_context(railshmem::PostContext& context);
    // Returns false if none is posted.
    bool take_receive_buffer();
    void report(Entry entry);
    void broke(Socket& socket);

    const railshmem::Provider& provider;
    const railshmem::Rail::Limits limits;
    const bool numbers_writes;
    const std::size_t address;
    const int descriptor;
    Process& process;
    Cable& cable;
    std::vector<std::shared_ptr<Socket>> sockets;  // that are not closed
    std::vector<std::span<std::byte>> regions;
    bool is_promised_more = false;
    std::array<std::uint64_t, 2> counted{};  // puts and gets
    std::uint64_t cuts = 0;                  // of connections that were established

private:
    struct Event {
        railshmem::ConnectionEvent::Kind kind;
        std::shared_ptr<Socket> socket;
        railshmem::Handshake handshake{};
    };

    void adopt(Socket& socket, railshmem::Connection& connection);
    void announce(Event event);
    Socket& socket_toward(std::size_t to);
    void take_input();

    bool listens_;
    std::size_t receives_;
    std::size_t posted_ = 0;
    bool had_news_ = false;
    std::vector<std::shared_ptr<Socket>> with_input_;
    std::deque<Entry> entries_;
    std::vector<std::vector<std::byte>> polled_messages_;
    std::list<Event> events_;
    std::shared_ptr<Socket> request_;
    std::map<std::size_t, std::shared_ptr<Socket>> hidden_;  // of a datagram rail, by the other's address
};

}  // namespace simulator
