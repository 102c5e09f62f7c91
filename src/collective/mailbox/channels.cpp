#include "collective/mailbox/channels.hpp"

#include <bit>

#include "network/network.hpp"

namespace railshmem {

// A member's memory has a count of pauses, its credits by node and slot, these for its channels, and then their slots.
struct alignas(64) Channels::State {
    std::array<std::uint64_t, 8> arrived;   // each parcel adds `whole_parcel`, in as many steps as it has messages
    std::array<std::uint64_t, 8> finished;  // the number of the last one that all have read, plus 1
    std::array<std::uint64_t, 8> read;      // by how many so far, and above that, how many of them sent more
};

namespace {

constexpr std::uint64_t whole_parcel = 1 << 16;
constexpr std::uint64_t one_sequel = 1ULL << 32;
constexpr std::size_t credits_offset = 64;

template <class T = std::byte>
T* mapped_at(int pe, Location place) {
    return reinterpret_cast<T*>(routes.bases[scratch_segment][pe] + place.offset());
}

// A parcel that has nothing for us may be finished and overwritten while we look at it.
template <class T>
[[gnu::no_sanitize("thread"), gnu::noinline]] T glance_at(const T& value) {
    return *static_cast<const volatile T*>(&value);
}

}  // namespace

Channels::Channels(const Group& group)
    : nodes_(group.layout().leaders.size()),
      slots_(std::clamp<std::size_t>(std::bit_floor(64 / nodes_.size()), 2, 8)),
      slot_size_(round_up(parcel::largest(group.layout().largest_node), 4096)),
      streams_(nodes_.size() > 1 ? routes.network->open_streams(Purpose::mail) : nullptr) {
    std::unordered_map<int, std::uint32_t> numbers;
    for (int member = 0; member < group.members().size; ++member) {
        const int pe = group.members().world_pe(member);
        const std::uint32_t node = numbers.try_emplace(group.node_of(pe), numbers.size()).first->second;
        members_.push_back({pe, node, static_cast<std::uint32_t>(nodes_[node].members.size()), 0});
        nodes_[node].members.push_back(member);
    }
    std::uint32_t order = 0;
    for (const Node& node : nodes_)
        for (const int member : node.members) members_[static_cast<std::size_t>(member)].order = order++;
    me_ = &member_at(group.index());
}

Channels::~Channels() {
    if (streams_) routes.network->close_streams(streams_);
}

std::size_t Channels::channels_of_member(const Node& node) const {
    return (members_.size() + node.members.size() - 1) / node.members.size();
}

std::size_t Channels::slots_offset(const Node& node) const {
    return round_up(credits_offset + 64 * nodes_.size() + channels_of_member(node) * sizeof(State), 4096);
}

std::size_t Channels::memory_size() const {
    const Node& node = nodes_[me_->node];
    return slots_offset(node) + channels_of_member(node) * slots_ * slot_size_;
}

Channels::Address Channels::address_of(const Member& sender, const Node& node) const {
    const Member& holder = member_at(node.members[sender.order % node.members.size()]);
    const std::size_t index = sender.order / node.members.size();
    const Location start = Location::at(scratch_segment, holder.offset);
    return {holder.pe, start + (credits_offset + 64 * nodes_.size() + index * sizeof(State)),
            start + (slots_offset(node) + index * slots_ * slot_size_)};
}

Location Channels::credit(const Member& sender, std::size_t node, std::size_t slot) const {
    return Location::at(scratch_segment, sender.offset + credits_offset + 64 * node + 8 * (slot & (slots_ - 1)));
}

void Channels::open(std::span<const std::uint64_t> offsets) {
    for (std::size_t member = 0; member < members_.size(); ++member) members_[member].offset = offsets[member];
    for (Member& sender : members_) {
        const Address address = address_of(sender, nodes_[me_->node]);
        sender.state = mapped_at<State>(address.pe, address.state);
        sender.slots = mapped_at(address.pe, address.slots);
    }
}

void Channels::update(int pe, Location word, AtomicOp op, std::uint64_t value, Location to,
                      std::span<const std::byte> bytes) {
    if (is_mapped(pe)) {
        std::copy(bytes.begin(), bytes.end(), mapped_at(pe, to));
        const std::atomic_ref there(*mapped_at<std::uint64_t>(pe, word));
        return op == AtomicOp::add ? void(there += value) : there.store(value, std::memory_order_release);
    }
    network::put_signal(*streams_, pe, bytes.empty() ? word : to, bytes.data(), bytes.size(), word, {op, 8, value},
                        Wait::no);
    has_unflushed_ = true;
}

void Channels::flush() {
    if (std::exchange(has_unflushed_, false)) network::flush(*streams_);
}

void Channels::quiet() {
    if (streams_) network::quiet(*streams_);
}

// A credit is the parcel's number plus 1, above a bit for a sequel.
std::size_t Channels::in_flight(std::size_t node) {
    Node& to = nodes_[node];
    for (; to.credited < to.sent; ++to.credited) {
        const std::uint64_t word = load_word(mapped_at<std::uint64_t>(me_->pe, credit(*me_, node, to.credited)));
        if (word / 2 != to.credited + 1) break;
        has_sequels_ |= word % 2 != 0;
    }
    return to.sent - to.credited;
}

void Channels::send(std::size_t node, Outbox& outbox, std::uint32_t round) {
    Node& to = nodes_[node];
    const Address address = address_of(*me_, to);
    const std::size_t slot = to.sent++ & (slots_ - 1);
    const Location place = address.slots + slot * slot_size_;
    const Location arrived = address.state + (offsetof(State, arrived) + 8 * slot);
    const bool is_near = node == me_->node;
    if (!is_near) outgoing_.resize(slot_size_);
    const auto [size, items, only_reader] =
        outbox.pack(is_near ? mapped_at(address.pe, place) : outgoing_.data(), round);
    current_call.number += items;
    to.only_readers[slot] = only_reader;
    if (is_near) return update(address.pe, arrived, AtomicOp::add, whole_parcel);
    const std::size_t most = network::largest_control(*streams_);
    for (std::size_t at = 0; at < size; at += most)
        update(address.pe, arrived, AtomicOp::add, at + most < size ? 1 : whole_parcel - at / most, place + at,
               std::span(outgoing_).subspan(at, std::min(most, size - at)));
}

int Channels::late_reader(std::size_t node) const {
    const Node& to = nodes_[node];
    const int reader = to.credited < to.sent ? to.only_readers[to.credited & (slots_ - 1)] : -1;
    return reader < 0 ? -1 : member_at(to.members[static_cast<std::size_t>(reader)]).pe;
}

Channels::Part Channels::next(int sender, std::uint32_t round) {
    Member& from = members_[static_cast<std::size_t>(sender)];
    for (;; ++from.next) {
        const std::size_t slot = from.next & (slots_ - 1);
        if (load_word(&from.state->arrived[slot]) < ((from.next >> std::countr_zero(slots_)) + 1) * whole_parcel)
            return {};
        const std::byte* bytes = from.slots + slot * slot_size_;
        const auto* header = reinterpret_cast<const parcel::Header*>(bytes);
        const auto* starts = reinterpret_cast<const parcel::Start*>(header + 1) + me_->place;
        const parcel::Start start = glance_at(starts[0]);
        const parcel::Start end = glance_at(starts[1]);
        order_stores<std::memory_order_acquire>();
        if (const std::uint64_t finished = load_word(&from.state->finished[slot]); finished > from.next) {
            // Its sender had the credits of all that were so many slots earlier.
            if (finished > from.next + slots_) from.next = finished - slots_ - 1;
        } else if (start != end) {
            if (header->round == round + 1) return {};
            return {reinterpret_cast<const parcel::Run*>(bytes + start),
                    reinterpret_cast<const parcel::Run*>(bytes + end)};
        }
    }
}

void Channels::finish(int sender, bool has_sequel) {
    Member& from = members_[static_cast<std::size_t>(sender)];
    const std::size_t slot = from.next++ & (slots_ - 1);
    const std::uint32_t readers = reinterpret_cast<const parcel::Header*>(from.slots + slot * slot_size_)->readers;
    const std::uint64_t read = std::atomic_ref(from.state->read[slot]) += 1 + (has_sequel ? one_sequel : 0);
    if (read % one_sequel < readers) return;
    store_word<std::uint64_t>(&from.state->read[slot], 0);
    store_word(&from.state->finished[slot], from.next);
    update(from.pe, credit(from, me_->node, slot), AtomicOp::write, 2 * from.next + (read >= one_sequel));
}

void Channels::ask_for_pause(bool asks) {
    if (std::exchange(asks_for_pause_, asks) == asks) return;
    for (const Node& node : nodes_) {
        const Member& first = member_at(node.members.front());
        update(first.pe, Location::at(scratch_segment, first.offset), AtomicOp::add, asks ? 1 : UINT64_MAX);
    }
    flush();
}

// The end of a pause may overtake its start.
bool Channels::is_paused() const {
    const Member& first = member_at(nodes_[me_->node].members.front());
    return load_word(mapped_at<std::int64_t>(first.pe, Location::at(scratch_segment, first.offset))) > 0;
}

}  // namespace railshmem
