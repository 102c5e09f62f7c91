#include "network/watchdog.hpp"

#include "base/backoff.hpp"

namespace railshmem {

// Time during which this PE itself stood still, as under a debugger, is not the network's fault.
Seconds Watchdog::starts_look(Seconds time) {
    if (time - looked_ < job_.gateway_timeout / 25) return 0;
    const Seconds absence = time - std::exchange(looked_, time);
    const Seconds elapsed = std::min(absence, 0.125);
    // If we have to wait that long for a core, others probably do too.
    longest_absence_ = std::max(longest_absence_ - elapsed / 16, std::min(absence, job_.gateway_timeout));
    return elapsed;
}

bool Watchdog::look(Stream& stream, Seconds elapsed, Seconds time) const {
    stream.stalled += elapsed;
    // If its whole host has gone, the message about that comes first.
    const bool does_peer_answer = stream.destination().peer->heard_at > time - stream.stalled + job_.failover / 2;
    const bool may_be_lost = !does_peer_answer && job_.failover > 0 && job_.ring.hosts > 1;
    if (timeout_ == 0 || stream.stalled <= timeout_ + (may_be_lost ? tuning::silent_peer_delay : 0) ||
        !job_.is_running())
        return stream.stalled > job_.gateway_timeout + 8 * slack();
    current_call.routine = stream.routine;
    job_.check_host();
    peers_are_silent = true;
    // Only a link that cannot be cut stays open with work once it has failed.
    for (const Link* one : stream.destination().peer->links)
        if (one->is_down() && one->is_open() && one->transfers > 0)
            job_.fail_on(
                *one, concat("no progress for ", timeout_, " s"),
                "This provider cannot tell whether it took effect, so it cannot be sent again. Check the link "
                "and that PE, or raise SHMEM_OFI_TIMEOUT. With SHMEM_OFI_BATCH=all, work can move to another link.");
    const auto& [link, reason, when] = last_failure_;
    fail("no progress for ", timeout_, " s on ", describe(stream).detail, ". ", advice_for(stream, does_peer_answer),
         link && time - when < 2 * timeout_ ? concat(" The last error was toward ", job_.describe(link->peer->pe),
                                                     " on rail ", job_.nic_of(*link), ": ", reason, '.')
                                            : "");
}

std::string Watchdog::advice_for(const Stream& stream, bool does_peer_answer) const {
    const Request& oldest = *stream.unfinished().first();
    const Link* link = oldest.link ? oldest.link : stream.last_tried;
    const bool is_large = std::any_of(stream.destination().peer->links.begin(), stream.destination().peer->links.end(),
                                      [](const Link* one) { return one->carries_bulk(); }) ||
                          (oldest.kind.form == Form::batch ? oldest.load().size : oldest.size) > tuning::smallest_mtu;
    if (!does_peer_answer || !is_large || !link) return "Check that link and that PE, or raise SHMEM_OFI_TIMEOUT.";
    const PeerInfo theirs = job_.directory.info(link->peer->pe);
    const auto mtu_of = [](const PeerInfo& info, std::size_t rail) {
        const RailInfo& nic = info.rails[rail];
        return concat(nic.mtu > 0 ? concat(nic.mtu) : "unknown", " on ", nic.nic, " of ", info.host);
    };
    return concat("That PE answers, so perhaps only small packets pass. The MTU is ",
                  mtu_of(job_.info, link->rails.local), " and ", mtu_of(theirs, link->rails.remote),
                  ": give both and every switch port between them the same.");
}

Seconds Watchdog::slack() const { return wait_rules.crowded ? longest_absence_ : 0; }

Awaited Watchdog::describe(const Stream& stream) const {
    const Peer& peer = *stream.destination().peer;
    std::vector<std::string> names;
    for (const Link* link : peer.links)
        if (link->has_work()) names.push_back(job_.nic_of(*link));
    if (names.empty()) names.push_back(job_.nic_of(*(stream.last_tried ? stream.last_tried : peer.links.front())));
    return {concat(stream.requests(), stream.requests() == 1 ? " operation" : " operations", " to ",
                   stream.is_relay() ? "the neighbours of " : "", job_.describe(peer.pe), " over rail ", joined(names)),
            peer.pe};
}

}  // namespace railshmem
