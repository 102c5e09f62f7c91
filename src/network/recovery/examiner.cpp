#include "network/recovery/examiner.hpp"

namespace railshmem {
namespace {

constexpr unsigned rounds_before_probing = 2;

}  // namespace

// One that has none is no longer watched.
bool Examiner::has_work(Link& link) {
    Link::Signs& signs = link.signs();
    if (!link.is_down() &&
        (std::exchange(signs.was_refused, false) || link.pieces + link.flights > 0 || signs.probed != 0))
        return true;
    signs = {};
    return false;
}

void Examiner::judge(Link& suspect, Verdicts& verdicts) const {
    Link::Signs& signs = suspect.signs();
    const std::vector<Link*>& links = suspect.peer->links;
    const auto answers = [&](const Link* other) { return other != &suspect && other->has_echoed; };
    const bool was_probed = signs.probed != 0 || suspect.has_echoed;
    if (!was_probed || std::none_of(links.begin(), links.end(), answers)) return;
    // Giving it up would cost more messages, and so leave still more probes without room.
    if (messenger_.greeter().lacks_room(suspect)) return;
    if (++signs.missed_rounds >= (signs.is_excused ? 30 * rounds : rounds - rounds_before_probing))
        verdicts.failed.push_back(&suspect);
    else if (!signs.is_excused && suspect.carries_bulk())
        verdicts.doubted.push_back(&suspect);
}

void Examiner::probe(Link& suspect, Seconds time) {
    peers_.add_reserves(*suspect.peer);
    for (Link* link : suspect.peer->links)
        if (!link->is_down()) messenger_.greeter().probe_now(*link, link == &suspect ? nullptr : &suspect, time);
}

Examiner::Verdicts Examiner::hold_round(Seconds time, Seconds length) {
    Verdicts verdicts;
    std::vector<Link*> suspects;
    std::erase_if(ports_.watched(), [](Link* link) { return !has_work(*link); });
    for (Link* link : ports_.watched()) {
        Link::Signs& signs = link->signs();
        if (std::exchange(signs.was_heard, false)) {
            signs.silent_rounds = signs.missed_rounds = 0;
            signs.is_excused = false;
            // A connection that is replaced loses messages without a word.
            if (link->pieces > link->transfers)
                messenger_.sender().repeat(*link, std::min(signs.newest_answered, time - length), time);
        } else if (++signs.silent_rounds >= rounds_before_probing) {
            judge(*link, verdicts);
            suspects.push_back(link);
        }
    }
    has_suspects_ = false;
    for (Link* suspect : suspects) {
        Peer& peer = *suspect->peer;
        if (std::exchange(peer.examined, time) == time) continue;
        bool has_echoed = false;
        for (Link* link : peer.links) has_echoed |= std::exchange(link->has_echoed, false);
        // Probes to a peer that is stopped only pile up.
        const unsigned silence = suspect->signs().silent_rounds;
        const bool is_urgent = has_echoed || silence < 2 * rounds;
        has_suspects_ |= is_urgent;
        if (is_urgent || silence % rounds == 0) probe(*suspect, time);
        if (!has_echoed) verdicts.silent.push_back(&peer);
    }
    // An echo says what the peer has received.
    for (const Peer* peer : messenger_.responder().forgetful_peers())
        for (Link* link : peer->links)
            if (!link->is_down() && link->signs().probed == 0) messenger_.greeter().probe_now(*link, nullptr, time);
    return verdicts;
}

}  // namespace railshmem
