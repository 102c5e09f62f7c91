// Judges whether links work, a round at a time.
//
// When a link has work and none of it is answered, all links to its peer are probed. Only rounds in which another link
// answers count against it: if none does, the peer may be stopped, and the connections are merely made anew.
//
// A link that is given up is tried at once with a new connection and a large message each way. If that passes, the old
// connection was congested or dropped, and nobody is told.
#pragma once

#include "network/batch/node_memory.hpp"
#include "network/failover/recovery.hpp"
#include "network/failover/slow_links.hpp"

namespace railshmem {

class LinkMonitor {
public:
    LinkMonitor(const Job& job, const Setup& setup, const NodeMemory& memory)
        : job_(job),
          memory_(memory),
          connect_seconds_(setup.provider.connect_seconds),
          slow_links_(setup),
          failures_(setup.nics.size()) {}

    // `slack`: how long PEs here may have to wait for a core.
    bool starts_round(Seconds time, Seconds slack);
    // `busy` are the peers that have work, in any order and with repeats.
    void hold_round(std::vector<Peer*> busy, Transport& transport, Recovery& recovery);
    // Once a round. A dead link with no work of ours, which would find it out, may still have messages that hold
    // buffers and entries of the queue.
    void cut_stuck_links(bool lacks_buffers, Transport& transport, Recovery& recovery) const;
    // Sends the probes that had to wait for a connection or for room.
    void send_probes(Transport& transport, Recovery& recovery, Seconds time);

    static void hear_probe(Link& link, const MessageHeader& probe, Rails& rails);
    // For a link that has just opened. A NIC may deliver a probe before the news of its connection.
    static void answer_early_probe(Link& link, Rails& rails);
    void hear_echo(Link& link, const MessageHeader& echo, Peers& peers, Rails& rails);
    // The peer has given the link up.
    void hear_failure(Link& link, Transport& transport, Recovery& recovery);
    // The provider has reported an error, or the end of the connection.
    void broke(Link& link, Transport& transport, Recovery& recovery);
    // For a link that is about to connect. If its rail has had a failure, its work goes elsewhere until it answers.
    void check_rail(Link& link, Peers& peers);

    // For a link that is being closed: how long its work has stood still.
    Seconds take_pause(Link& link, Seconds time) const;

    // Whether any link's health has changed since the last call.
    bool take_change() { return std::exchange(has_changed_, false); }
    [[nodiscard]] bool needs_timer() const { return has_suspects_ || trials_ > 0 || !unsent_probes_.empty(); }
    // Those that are not up, among others.
    [[nodiscard]] std::span<Link* const> troubled() const { return troubled_; }

private:
    void examine(Peer& peer, Transport& transport, Recovery& recovery);
    // A link that has never answered may be waiting for the provider's own timers.
    [[nodiscard]] Seconds first_wait(const Link& link) const { return link.has_opened ? 0 : connect_seconds_; }
    void allow_longer(Link& link) const;
    void probe(Link& link);
    void doubt_failed_rails(Peers& peers);
    void doubt(Link& link, Peers& peers);
    bool give_up(Link& link, Recovery::Cause cause, Transport& transport, Recovery& recovery);
    void try_again(Link& link, Transport& transport, Recovery& recovery);
    void start_trial(Link& link);
    void end_trial(Link& link);
    void set_health(Link& link, Link::Health health, Peers& peers);
    void restore(Link& link, Peers& peers, Rails& rails);
    void announce(Link& link, Rails& rails) const;

    const Job& job_;
    const NodeMemory& memory_;
    Seconds connect_seconds_;
    SlowLinks slow_links_;
    std::vector<std::uint32_t> failures_;  // the node's counts for our rails, as of the last round
    std::vector<Link*> troubled_;
    std::vector<Link*> unsent_probes_;
    std::uint64_t round_ = 1;
    Seconds time_ = now();  // of this round
    Seconds last_round_ = 0;
    Seconds silence_ = 0;  // as long as its rounds are at present
    unsigned trials_ = 0;
    bool has_suspects_ = false;
    bool has_changed_ = false;
};

}  // namespace railshmem
