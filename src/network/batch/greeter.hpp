// Probes and their echoes, which show whether a link works. A spare worker's probe also names its endpoint.
#pragma once

#include <algorithm>

#include "network/batch/courier.hpp"

namespace railshmem {

class Greeter {
public:
    Greeter(Ports& ports, Courier& courier) : ports_(ports), courier_(courier) {}

    void probe(Link& link) { unsent_.push_back({&link, MessageKind::probe}); }

    // Whether the peer can answer on the link. If not, that is seen to.
    bool is_known(Link& link) {
        if (link.is_known) [[likely]]
            return true;
        if (link.signs().probed == 0) {
            link.signs().probed = now();
            unsent_.push_back({&link, MessageKind::probe, ports_.of(link).rail().endpoint_name()});
            send();
        }
        return false;
    }

    // Tries once, as soon as other links leave room for it. `suspect`: a link on which the peer is to send something
    // too, or null. If it has a connection there that we have closed, it finds out in that way, and stops refusing our
    // new one.
    void probe_now(Link& link, const Link* suspect, Seconds time) {
        if (link.signs().probed == 0) link.signs().probed = time;
        Greeting probe{&link, MessageKind::probe, link.is_known ? "" : ports_.of(link).rail().endpoint_name(),
                       suspect ? 1U << 16 | suspect->rails.local << 8U | suspect->rails.remote : 0, true};
        if (!post(probe) && link.flights == 0 && !is_unsent(link, MessageKind::probe))
            unsent_.push_back(std::move(probe));
    }

    // Whether its probe still waits behind the work of other links.
    [[nodiscard]] bool lacks_room(const Link& link) const {
        return link.flights == 0 && !(ports_.closing() >> link.rails.local & 1) &&
               is_unsent(link, MessageKind::probe) && !ports_.of(link).has_room_for(link);
    }

    void hear(Link& link, const MessageHeader& header) {
        if (header.kind == MessageKind::echo) {
            link.is_known = true;
            link.answered(std::exchange(link.signs().probed, 0));
            link.has_echoed = true;
            good_rails_ |= RailSet{1} << link.rails.local;
            return;
        }
        // While dead links hold all of the rail's queue, neither end gets an echo, and only this shows the peer
        // running.
        if (link.flights == 0 && is_unsent(link, MessageKind::echo) && !ports_.of(link).has_room_for(link))
            link.has_echoed = true;
        if (!is_unsent(link, MessageKind::echo)) unsent_.push_back({&link, MessageKind::echo});
        const RailPair suspect{static_cast<std::uint8_t>(header.number), static_cast<std::uint8_t>(header.number >> 8)};
        for (Link* other : link.peer->links)
            if (header.number != 0 && other->rails == suspect && other->is_known && !other->is_down())
                courier_.post_short(*other, MessageKind::receipts);
    }

    // A notice that answers one of the peer's. If it were dropped for want of room, the same could happen to each
    // repeat.
    void answer(Link& link, std::string_view notice) {
        std::erase_if(unsent_,
                      [&](const Greeting& one) { return one.link == &link && one.kind == MessageKind::notice; });
        if (!courier_.post_short(link, MessageKind::notice, notice))
            unsent_.push_back({&link, MessageKind::notice, std::string(notice)});
    }

    void send() {
        if (unsent_.empty()) return;
        std::erase_if(unsent_, [&](const Greeting& one) { return post(one); });
    }
    [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }

    // Those of ours on which an echo has come. This needs no lock.
    [[nodiscard]] RailSet good_rails() const { return good_rails_; }

    // Gives up on what a bad rail would not take.
    void end_probes() {
        std::erase_if(unsent_, [](const Greeting& one) { return one.link->peer->worker == 0; });
    }

private:
    struct Greeting {
        Link* link;
        MessageKind kind;
        std::string name{};
        std::uint64_t number = 0;
        bool is_tried_once = false;
    };

    // Returns whether we are done with it.
    bool post(const Greeting& one) {
        const bool is_last_try = one.is_tried_once && ports_.of(*one.link).has_room_for(*one.link);
        return courier_.post_short(*one.link, one.kind, one.name, one.number) || is_last_try || one.link->is_down();
    }
    [[nodiscard]] bool is_unsent(const Link& link, MessageKind kind) const {
        return std::any_of(unsent_.begin(), unsent_.end(),
                           [&](const Greeting& one) { return one.link == &link && one.kind == kind; });
    }

    Ports& ports_;
    Courier& courier_;
    std::vector<Greeting> unsent_;
    std::atomic<RailSet> good_rails_ = 0;
};

}  // namespace railshmem
