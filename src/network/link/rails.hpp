// A worker's rails: the room in their queues, the sending of messages, and which of them are worth polling.
#pragma once

#include <bit>
#include <deque>

#include "network/link/job.hpp"
#include "network/link/request.hpp"

namespace railshmem {

// What this PE started on a rail.
struct Traffic {
    std::uint64_t operations = 0;
    std::array<std::uint64_t, 2> bytes{};      // by direction
    std::array<std::uint64_t, 2> completed{};  // native operations, for a NIC that does not count them
    std::uint64_t losses = 0;                  // of a link, and its returns
    std::uint64_t returns = 0;
    std::uint64_t slowdowns = 0;  // those of the losses that were only slow
    Seconds paused = 0;           // for which work stood still on links that then were cut
};

struct RailQueue {
    RailQueue(const Nic& nic, const Provider& provider, Rail::Options options) : rail(nic, provider, options) {}

    // So many entries are left to others. No link gets more than half of what the others leave, and the last eighth is
    // for those that hold none, so that dead links starve nobody.
    [[nodiscard]] unsigned reserved_from(const Link& link) const {
        const unsigned held = link.messages + link.transfers;
        return held == 0 ? 0 : held + rail.limits().posts / 8;
    }
    [[nodiscard]] bool has_room_for(const Link& link) const { return free > reserved_from(link); }

    Rail rail;
    unsigned free = rail.limits().posts;  // entries of the completion queue
    const Request* spare = nullptr;       // what holds the one entry beyond those
    std::uint64_t writes = 0;             // the posts that the NIC's counter of puts will count
    std::uint64_t flushes = 0;            // completed; its counter of gets counts these too
    Traffic traffic;
    std::array<RemoteKey, extra_count> extra_keys{};
};

class Rails {
public:
    // Throws Error.
    Rails(const Job& job, const Setup& setup, bool listens);

    [[nodiscard]] std::size_t size() const { return queues_.size(); }
    RailQueue& operator[](std::size_t rail) { return *queues_[rail]; }
    RailQueue& of(const Link& link) { return *queues_[link.rails.local]; }

    // What all rails can do.
    [[nodiscard]] const Rail::Limits& limits() const { return limits_; }
    [[nodiscard]] std::size_t payload_limit() const { return (limits_.message - sizeof(MessageHeader)) / 8 * 8; }

    void register_local(std::span<std::byte> memory, const Residence& residence = {});
    // For an owner whose registered memory goes before this object does.
    void close() { queues_.clear(); }
    // They are no longer polled.
    void retire(RailSet rails);

    // Sending.

    // Completes the header, which `size` bytes follow, and posts the message on an open link if there is room. One that
    // is not short lies in `buffer`.
    bool send(Link& link, MessageHeader& header, std::size_t size, Buffer* buffer = nullptr) {
        header.token = link.peer->token;
        header.link = link.connection.remote_id;
        header.acknowledgements = link.peer->acknowledgements;
        size += sizeof header;
        if (size > limits_.inject ? !post(link, &header, size, buffer)
                                  : !posted(link, of(link).rail.inject(link.connection, &header, size)))
            return false;
        link.peer->owed_on = nullptr;
        return true;
    }
    // The same, but a message that cannot leave now is kept until it can, or its connection ends.
    void answer(Link& link, MessageHeader& header, std::size_t size, Buffer* buffer = nullptr) {
        if (!link.is_open() || !send(link, header, size, buffer)) [[unlikely]]
            keep(link, header, size, buffer);
    }
    template <class Payload>
    void answer(Link& link, MessageKind kind, const Payload& payload) {
        ShortMessage message;
        message.header = header_of(kind);
        std::memcpy(message.payload.data(), &payload, sizeof payload);
        answer(link, message.header, sizeof payload);
    }
    static MessageHeader header_of(MessageKind kind, std::uint64_t number = 0, bool is_relayed = false) {
        MessageHeader header{};
        header.kind = kind;
        header.is_relayed = is_relayed;
        header.number = number;
        return header;
    }
    // A message of the largest size, which its receiver ignores.
    bool send_padding(Link& link) { return post(link, padding_.data(), limits_.message, nullptr); }

    [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
    void send_kept(std::size_t most);

    // For a post of the route's own that needs a completion. Null if the queue is full.
    Request* take_entry(Link& link, Form form, bool may_take_spare = false);
    void give_back(Request& entry);
    // Nothing that was posted or kept for the link will complete any more.
    void forget(const Link& link);

    // Takes the status of a post, and returns whether it succeeded.
    bool posted(Link& link, long status) {
        due_ |= recent_ = bit(link.rails.local);
        if (status != 0) [[unlikely]]
            refused(link, status);
        return status == 0;
    }

    // Polling.

    // Stops at the first rail with news, which someone may be waiting for, and starts with the next one next time.
    // Returns whether there was any. The handler has completed(context), failed(failure), and
    // received(rail, header, payload).
    template <class Handler>
    bool poll(Seconds time, Handler& handler) {
        for (find_due(time); due_ != 0;) {
            const auto rail = static_cast<std::size_t>(std::countr_zero(std::rotr(due_, next_)) + next_) % max_rails;
            next_ = static_cast<int>(rail + 1);
            if (poll_one(rail, handler)) return recent_ = bit(rail), true;
            due_ &= ~bit(rail);
        }
        return false;
    }
    template <class Handler>
    bool poll_one(std::size_t rail, Handler& handler);

    [[nodiscard]] RailSet in_use() const { return in_use_; }
    void suspect(RailSet rails) { due_ |= rails & in_use_; }
    // Those that may have news or events.
    [[nodiscard]] RailSet readable() const;

    // The descriptors that show when a rail needs polling. There are none on some providers.
    [[nodiscard]] std::span<const pollfd> descriptors() const { return descriptors_; }
    // Whether they show whatever comes from outside, without being armed.
    [[nodiscard]] bool descriptors_tell_all() const { return limits_.wakeup == Wakeup::events; }
    // Whether all that a wait may be for will wake them. A NIC's own write wakes nobody.
    [[nodiscard]] bool descriptors_suffice() const { return !offloads_rma_ && !descriptors_.empty(); }
    // Whether the puts and gets of others wait for our polls, and give no sign that they do.
    [[nodiscard]] bool needs_polling() const { return !offloads_rma_ && descriptors_.empty(); }
    // Call it before each sleep on them.
    bool may_sleep();

private:
    struct Unsent {
        Link* link;
        std::size_t size;
        Buffer* buffer;
        ShortMessage message;
    };

    static RailSet bit(std::size_t rail) { return RailSet{1} << rail; }
    bool post(Link& link, void* message, std::size_t size, Buffer* buffer);
    void keep(Link& link, const MessageHeader& header, std::size_t size, Buffer* buffer);
    void refused(Link& link, long status);
    void find_due(Seconds time) {
        if (sweeps_)
            sweep(time);
        else
            due_ = in_use_;
    }
    void sweep(Seconds time);

    const Job& job_;
    bool offloads_rma_;
    std::vector<std::byte> padding_;
    std::unique_ptr<Pool<Request>> entries_;
    std::vector<std::unique_ptr<RailQueue>> queues_;
    Rail::Limits limits_;
    std::vector<pollfd> descriptors_;
    std::deque<Unsent> unsent_;

    bool sweeps_ = false;
    RailSet in_use_ = 0;
    RailSet due_ = 0;     // have been posted to, had news, or are readable
    RailSet recent_ = 0;  // the last one that did either of the first two
    int next_ = 0;
    Seconds swept_ = 0;
    Seconds surprised_ = 0;  // when a sweep last found another one readable
};

template <class Handler>
bool Rails::poll_one(std::size_t rail, Handler& handler) {
    Rail& polled = queues_[rail]->rail;
    std::array<Completion, Rail::completions_per_poll> completions;
    const long count = polled.poll(completions);
    if (count == 0) return false;
    if (count < 0) [[unlikely]] {
        const Rail::Failure failure = polled.take_failure();
        if (failure.context)
            handler.failed(failure);
        else if (!failure.text.empty())
            job_.fail_on(rail, failure.text);
        return true;
    }
    for (const auto& [context, message, size] : std::span(completions).first(static_cast<std::size_t>(count))) {
        if (context)
            handler.completed(context);
        else if (size >= sizeof(MessageHeader))
            handler.received(rail, *reinterpret_cast<const MessageHeader*>(message),
                             {message + sizeof(MessageHeader), size - sizeof(MessageHeader)});
    }
    return true;
}

}  // namespace railshmem
