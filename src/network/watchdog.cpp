#include "network/watchdog.hpp"

#include "base/backoff.hpp"

namespace railshmem {

void Watchdog::look(Seconds time) {
    if (time - looked_ < job_.gateway_patience / 25) return;
    // Time during which this PE itself stood still, as under a debugger, is not the network's fault.
    const Seconds absence = time - std::exchange(looked_, time);
    const Seconds elapsed = std::min(absence, 0.125);
    // If we have to wait that long for a core, others probably do too.
    longest_absence_ = std::max(longest_absence_ - elapsed / 16, std::min(absence, job_.gateway_patience));
    const Seconds allowed = job_.gateway_patience + 8 * slack();
    streams_.active().for_each([&](Stream& stream) {
        stream.stalled += elapsed;
        const Hop hop = stream.hop;
        if (hop.is_gateway && stream.stalled > allowed && peers_.change_gateway(hop.number, time))
            sender_.reroute(hop, *peers_.target(hop).links.front(), time);
        if (timeout_ == 0 || stream.stalled <= timeout_ || failures_.are_expected()) return;
        current_routine = stream.unfinished.first()->routine;
        failures_.check_host();
        const auto& [peer, rail, reason, when] = last_failure_;
        fail("no progress for ", timeout_, " s on ", describe(stream),
             ". Check that link and that PE, or raise SHMEM_OFI_TIMEOUT.",
             peer && time - when < 2 * timeout_ ? concat(" The last error was toward ", job_.describe(peer->pe),
                                                         " on rail ", job_.card.rails[rail].nic, ": ", reason, '.')
                                                : "");
    });
}

Seconds Watchdog::slack() const { return patience.crowded ? longest_absence_ : 0; }

std::string Watchdog::describe(const Stream& stream) const {
    const Peer& peer = peers_.target(stream.hop);
    const auto name_of = [&](const Link* link) { return job_.card.rails[link->rails.local].nic; };
    std::vector<std::string> names;
    for (const Link* link : peer.links)
        if (link->pieces > 0) names.push_back(name_of(link));
    if (names.empty()) names.push_back(name_of(stream.last_tried ? stream.last_tried : peer.links.front()));
    return concat(stream.operations, stream.operations == 1 ? " operation" : " operations", " to ",
                  stream.hop.is_gateway ? "the neighbours of " : "", job_.describe(peer.pe), " over rail ",
                  joined(names));
}

}  // namespace railshmem
