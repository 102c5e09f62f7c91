// Probes and their echoes. At start-up they show which rails work. A spare worker's probe also names its endpoint.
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
        if (link.standing == Link::Standing::known) [[likely]]
            return true;
        if (link.standing == Link::Standing::unknown) {
            link.standing = Link::Standing::introduced;
            unsent_.push_back({&link, MessageKind::probe, ports_.of(link).rail().endpoint_name()});
            send();
        }
        return false;
    }

    void hear(Link& link, MessageKind kind) {
        if (kind == MessageKind::echo) {
            link.standing = Link::Standing::known;
            good_rails_ |= RailSet{1} << link.rails.local;
        } else if (is_probing_ || link.peer->worker != 0) {
            unsent_.push_back({&link, MessageKind::echo});
        }
    }

    void send() {
        if (unsent_.empty()) return;
        std::erase_if(unsent_, [&](const Greeting& one) { return courier_.post_short(*one.link, one.kind, one.name); });
    }
    [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }

    // Those of ours on which an echo has come. This needs no lock.
    [[nodiscard]] RailSet good_rails() const { return good_rails_; }

    // Gives up on what a bad rail would not take.
    void end_probes() {
        is_probing_ = false;
        std::erase_if(unsent_, [](const Greeting& one) { return one.link->peer->worker == 0; });
    }

private:
    struct Greeting {
        Link* link;
        MessageKind kind;
        std::string name{};
    };

    Ports& ports_;
    Courier& courier_;
    std::vector<Greeting> unsent_;
    std::atomic<RailSet> good_rails_ = 0;
    bool is_probing_ = true;
};

}  // namespace railshmem
