// A worker's ports, and which of them are worth polling.
#pragma once

#include <bit>

#include "network/link/failures.hpp"
#include "network/link/port.hpp"

namespace railshmem {

class Ports {
public:
    // Throws Error.
    Ports(std::span<const Nic* const> nics, const Provider& provider, std::size_t queue_depth,
          const Failures& failures);

    [[nodiscard]] std::size_t size() const { return ports_.size(); }
    Port& operator[](std::size_t rail) { return *ports_[rail]; }
    Port& of(const Link& link) { return *ports_[link.rails.local]; }

    // What all rails can do.
    [[nodiscard]] std::size_t max_transfer() const { return max_transfer_; }
    [[nodiscard]] std::size_t payload_limit() const { return payload_limit_; }

    void register_local(std::span<std::byte> memory, Residence residence = {});

    // For an owner whose registered memory goes before this object does.
    void close() { ports_.clear(); }

    // They are no longer polled.
    void retire(RailSet rails);

    // Whether the program's work may start on the link now.
    bool admits(Link& link) {
        // If the rail cannot be opened again, the examiner must find that the link has failed.
        if (closing_ & bit(link.rails.local)) [[unlikely]]
            depend_on(link);
        return !link.peer->is_mending && is_open(link);
    }
    [[nodiscard]] bool is_open(const Link& link) const {
        return !link.is_down() && !(closing_ & bit(link.rails.local));
    }
    // The rails that are about to be shut, or are.
    [[nodiscard]] RailSet closing() const { return closing_; }
    void set_closing(std::size_t rail, bool is) { closing_ = is ? closing_ | bit(rail) : closing_ & ~bit(rail); }

    // Null if there is none to be had.
    Flight* take_flight(Link& link, Flight::Cargo cargo, void* owner) {
        Link::Signs& signs = watch(link);
        Flight* flight = of(link).take_flight(link, cargo, owner);
        if (!flight) signs.was_refused = true;
        return flight;
    }
    // For one who posts on the link with flights of its own.
    void expect(Link& link) {
        watch(link);
        due_ |= recent_ = bit(link.rails.local);
    }
    // Work waits for the link though nothing is in flight on it, so the examiner must judge its silence.
    void depend_on(Link& link) { watch(link).was_refused = true; }
    // The first of so many.
    std::uint64_t next_stamp(std::uint64_t count = 1) { return std::exchange(stamp_, stamp_ + count) + 1; }

    // The links that have had work since the examiner last found them idle.
    std::vector<Link*>& watched() { return watched_; }

    // Takes the status of a post, and returns whether it succeeded. If not, the flight is given back.
    bool posted(long status, Flight& flight);

    [[nodiscard]] bool has_parked() const { return has_parked_; }

    // Makes the next poll look at every rail.
    void suspect_all() { due_ = in_use_; }

    // Stops at the first rail with news, which someone may be waiting for, and starts with the next one next time.
    // Returns whether there was any. The handler has news(); failed(Flight&, text); completed(Flight&), which returns
    // false to keep the flight; and received(rail, message, size), which returns false to be given the message again
    // later.
    template <class Handler>
    bool poll(Seconds time, Handler& handler) {
        if (has_parked_ && offer_parked(handler)) [[unlikely]]
            return true;
        for (find_due(time); due_ != 0;) {
            const auto rail = static_cast<std::size_t>(std::countr_zero(std::rotr(due_, next_)) + next_) % max_rails;
            next_ = static_cast<int>(rail + 1);
            if (poll(rail, handler)) {
                recent_ = bit(rail);
                return true;
            }
            due_ &= ~bit(rail);
        }
        return false;
    }

    // Providers accept one connection for each poll, and report nothing of it. A PE that seldom gets a core would leave
    // the rest waiting for seconds.
    template <class Handler>
    bool drain(Seconds time, Handler& handler) {
        bool has_news = false;
        for (int left = 256; left > 0 && descriptors_tell_all_; --left) {
            const RailSet rails = readable() & in_use_;
            if (rails == 0) break;
            due_ |= rails;
            has_news |= poll(time, handler);
        }
        return has_news;
    }

    // The descriptors that show when a rail needs polling. There are none on some providers.
    [[nodiscard]] std::span<const pollfd> descriptors() const { return descriptors_; }
    // Whether all that a wait may be for will wake them. A NIC's own write wakes nobody.
    [[nodiscard]] bool descriptors_suffice() const { return descriptors_show_writes_ && !has_parked_; }
    // Whether the puts and gets of others wait for our polls, and give no sign that they do.
    [[nodiscard]] bool needs_polling() const { return needs_polling_; }
    // Call it before each sleep on them.
    bool may_sleep();
    // Whether a poll might find anything. This one needs no lock.
    [[nodiscard]] bool may_have_news() const;

private:
    static RailSet bit(std::size_t rail) { return RailSet{1} << rail; }
    Link::Signs& watch(Link& link) {
        Link::Signs& signs = link.signs();
        if (!std::exchange(signs.is_watched, true)) watched_.push_back(&link);
        return signs;
    }
    void find_due(Seconds time);
    [[nodiscard]] RailSet readable() const;

    template <class Handler>
    bool poll(std::size_t rail, Handler& handler) {
        Port& port = *ports_[rail];
        port.post_inboxes(sizeof(MessageHeader) + payload_limit_);
        std::array<Completion, 32> completions;
        long count = port.is_shut() ? 0 : port.rail().poll(completions);
        if (count == 0) return false;
        handler.news();
        if (count > 0) {
            take(rail, {completions.data(), static_cast<std::size_t>(count)}, handler);
            return true;
        }
        // We must know of all that a broken connection has lost before we post to the next.
        for (int left = 1 << 16; count != 0; count = --left > 0 ? port.rail().poll(completions) : 0)
            count < 0 ? take_failure(rail, handler)
                      : take(rail, {completions.data(), static_cast<std::size_t>(count)}, handler);
        return true;
    }

    template <class Handler>
    void take(std::size_t rail, std::span<const Completion> completions, Handler& handler) {
        Port& port = *ports_[rail];
        for (const Completion& completion : completions) {
            if (Flight* flight = port.flight_at(completion.context)) {
                if (handler.completed(*flight)) port.give_back(*flight);
            } else if (Inbox* inbox = port.inbox_at(completion.context)) {
                inbox->size = completion.size;
                if (!offer(rail, *inbox, handler)) [[unlikely]]
                    park(port, *inbox);
            }
        }
    }

    // It does not pass a parked one of the same sender.
    template <class Handler>
    bool offer(std::size_t rail, Inbox& inbox, Handler& handler) {
        Port& port = *ports_[rail];
        for (const Inbox* earlier = port.parked().first(); earlier; earlier = earlier->hook.next)
            if (earlier->message.header.source == inbox.message.header.source) return false;
        if (!handler.received(static_cast<std::uint8_t>(rail), inbox.message, inbox.size)) return false;
        port.give_back(inbox);
        return true;
    }

    void park(Port& port, Inbox& inbox) {
        port.parked().append(&inbox);
        has_parked_ = true;
    }

    template <class Handler>
    bool offer_parked(Handler& handler) {
        bool has_news = has_parked_ = false;
        for (std::size_t rail = 0; rail < ports_.size(); ++rail)
            std::exchange(ports_[rail]->parked(), {}).for_each([&](Inbox& inbox) {
                if (!offer(rail, inbox, handler)) return park(*ports_[rail], inbox);
                has_news = true;
                due_ |= bit(rail);
            });
        return has_news;
    }

    template <class Handler>
    void take_failure(std::size_t rail, Handler& handler) {
        Port& port = *ports_[rail];
        const Rail::Failure failure = port.rail().take_failure();
        if (Inbox* inbox = port.inbox_at(failure.context)) {
            // A message that broke off. If it came from this job, its sender reports it.
            port.give_back(*inbox);
        } else if (Flight* flight = port.flight_at(failure.context)) {
            handler.failed(*flight, failure.text);
            port.give_back(*flight);
        } else {
            failures_.report(rail, failure.text);
        }
    }

    const Failures& failures_;
    std::vector<std::unique_ptr<Port>> ports_;
    std::vector<pollfd> descriptors_;
    std::size_t max_transfer_ = SIZE_MAX;
    std::size_t payload_limit_ = 0;
    bool descriptors_tell_all_ = false;  // of whatever comes from outside, without being armed
    bool descriptors_show_writes_ = false;
    bool needs_polling_ = false;

    bool has_parked_ = false;
    std::vector<Link*> watched_;
    std::uint64_t stamp_ = 0;
    RailSet closing_ = 0;
    RailSet in_use_ = 0;
    RailSet due_ = 0;     // have been posted to, had news, or are readable
    RailSet recent_ = 0;  // the last one that did either of the first two
    int next_ = 0;
    Seconds swept_ = 0;
    Seconds surprised_ = 0;  // when a sweep last found another one readable
};

}  // namespace railshmem
