// Carries a mailbox's parcels. Each member has one channel to each node: a few slots in the shared memory of one member
// there, which all its readers see. So nobody forwards, and a member that has no part in a parcel need not look at it.
//
// The last reader of a parcel sends a credit, which frees the slot. All messages go through gateways, in any order.
#pragma once

#include "collective/group.hpp"
#include "collective/mailbox/outbox.hpp"

namespace railshmem {

class Channels {
public:
    // A node, by its members' ranks.
    struct Node {
        std::vector<int> members;
        std::uint64_t sent = 0;  // parcels
        std::uint64_t credited = 0;
        std::array<int, 8> only_readers{};  // by slot
    };
    struct Part {
        const parcel::Run* first = nullptr;  // null if there is none
        const parcel::Run* end = nullptr;
    };

    explicit Channels(const Group& group);
    Channels(const Channels&) = delete;
    Channels& operator=(const Channels&) = delete;
    ~Channels();

    // Each member has so many bytes of zeros in its scratch segment, and learns where all have them.
    [[nodiscard]] std::size_t memory_size() const;
    void open(std::span<const std::uint64_t> offsets);

    [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
    [[nodiscard]] std::size_t node_of(int member) const { return member_at(member).node; }
    [[nodiscard]] std::size_t place_of(int member) const { return member_at(member).place; }
    [[nodiscard]] std::size_t slots() const { return slots_; }

    // Sending.

    // It takes in the credits that have come.
    std::size_t in_flight(std::size_t node);
    // A slot must be free.
    void send(std::size_t node, Outbox& outbox, std::uint32_t round);
    // Whether handlers have sent more for a parcel that was credited since the last call.
    bool take_sequels() { return std::exchange(has_sequels_, false); }
    // The PE that alone has yet to read the oldest parcel, or -1.
    [[nodiscard]] int late_reader(std::size_t node) const;

    // Receiving.

    // Our part of the member's next parcel, unless that is of a later round.
    Part next(int sender, std::uint32_t round);
    void finish(int sender, bool has_sequel);

    // While any member asks for it, the programs of all are to hold their items.
    void ask_for_pause(bool asks);
    [[nodiscard]] bool is_paused() const;

    // Nothing leaves for the network before this.
    void flush();
    void quiet();

private:
    struct State;
    struct Member {
        int pe;
        std::uint32_t node;
        std::uint32_t place;  // on its node
        std::uint32_t order;  // among all, node by node
        std::uint64_t offset = 0;
        // Of its channel to our node.
        State* state = nullptr;
        std::byte* slots = nullptr;
        std::uint64_t next = 0;
    };
    struct Address {
        int pe;
        Location state;
        Location slots;
    };

    [[nodiscard]] const Member& member_at(int member) const { return members_[static_cast<std::size_t>(member)]; }
    [[nodiscard]] Address address_of(const Member& sender, const Node& node) const;
    [[nodiscard]] std::size_t channels_of_member(const Node& node) const;
    [[nodiscard]] std::size_t slots_offset(const Node& node) const;
    [[nodiscard]] Location credit(const Member& sender, std::size_t node, std::size_t slot) const;
    void update(int pe, Location word, AtomicOp op, std::uint64_t value, Location to = {},
                std::span<const std::byte> bytes = {});

    std::vector<Member> members_;
    std::vector<Node> nodes_;
    const Member* me_;
    std::size_t slots_;  // a power of two
    std::size_t slot_size_;
    StreamSet* streams_;
    std::vector<std::byte> outgoing_;
    bool has_unflushed_ = false;
    bool has_sequels_ = false;
    bool asks_for_pause_ = false;
};

}  // namespace railshmem
