// One end of a connection of the made-up network. Datagram rails have them too, but hide them.
//
// What a dead link cannot carry is held and tried again, ever less often, even after the sender has closed its end.
#pragma once

#include "fabric.hpp"

namespace simulator {

inline Scheduler& scheduler() { return Scheduler::instance(); }
inline Chance& chance() { return scheduler().chance; }
inline Fabric& fabric() { return Fabric::instance(); }

// Something that has been posted.
struct Post {
    // The bytes are read as late as may be, which shows if they are used again too soon.
    void hand_to_kernel() {
        if (copy.empty()) bytes = copy = {bytes.begin(), bytes.end()};
    }

    railshmem::PostContext* context;  // null if it is injected
    std::span<const std::byte> bytes;
    bool is_reported = context != nullptr;  // even if it succeeds
    std::vector<std::byte> copy{};
    bool is_over = false;  // its memory is no longer the provider's
};

class Socket;

struct Packet {
    enum class Kind {
        data,
        datagram,  // it may pass others
        for_cpu,   // not even a NIC takes it in unless it is polled
        end,       // of the connection
    };

    Kind kind;
    // What the other end does with it. It returns false if it cannot yet.
    std::function<bool(Socket&)> arrival;
    std::size_t size = 0;
    std::size_t whole_size = size;  // of its operation
    std::uint64_t number = 0;
};

class Socket {
public:
    // Returns the near end. Whoever holds one end keeps both.
    static std::shared_ptr<Socket> make_pair(Station& near, Station& far);
    [[nodiscard]] std::shared_ptr<Socket> hold() const { return self_.lock(); }

    void send(Packet packet);
    [[nodiscard]] std::size_t bytes_under_way() const { return sent_bytes_ - other->taken_bytes_; }

    // Deals with the first packet that has arrived. Returns false if there is none, or it has to wait.
    bool take_packet();
    [[nodiscard]] bool has_input() const { return !inbox_.empty(); }

    std::shared_ptr<Post> post(Post described);
    // Unless it has failed meanwhile.
    void complete(Post& post);

    // Where only a read proves a write, the NIC keeps the data for a while, or until it takes anything but a write.
    void place(std::byte* to, std::span<const std::byte> bytes, bool is_counted);
    void place_all();

    // As by a packet from the network. The other end may learn of it only when it sends.
    void reset();
    void shut_down();
    void close();

    Station* station = nullptr;
    Socket* other = nullptr;
    railshmem::Connection* owner = nullptr;  // null until it is accepted, and on a datagram rail
    bool is_established = false;             // as far as its owner has been told
    bool awaits_accept = false;
    bool is_shut_down = false;
    bool is_broken = false;  // it takes nothing in any more

private:
    struct Unplaced {
        std::byte* to;
        std::vector<std::byte> bytes;
        bool is_counted;
    };

    [[nodiscard]] bool is_blocked(const Packet& packet) const;
    void retry(Seconds pause);
    void carry(Packet packet);
    void arrive(Packet packet);
    void write(std::byte* to, std::span<const std::byte> bytes, bool is_counted);
    void break_off();
    void tell_of_end();
    void give_back_posts(bool must_report);

    std::weak_ptr<Socket> self_;
    Seconds opened_ = railshmem::now();
    Seconds last_arrival_ = 0;  // at the other end
    std::list<Packet> held_;
    std::list<Packet> inbox_;
    std::list<std::shared_ptr<Post>> posts_;
    std::vector<Unplaced> unplaced_;
    std::uint64_t sent_ = 0;
    std::uint64_t taken_ = 0;
    std::uint64_t last_to_leave_ = UINT64_MAX;
    std::size_t sent_bytes_ = 0;
    std::size_t taken_bytes_ = 0;
    unsigned retries_left_ = 12;  // once it is broken
    bool has_told_ = false;
};

}  // namespace simulator
