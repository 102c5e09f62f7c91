#include "network/detours.hpp"

namespace railshmem {

Link* Detours::choose(Peer& peer, const Operation& operation, Load load, Seconds time) {
    const auto [ours, place] = operation.detour;
    Link& first = *peer.links.front();
    if (!is_told_of(place, first, ports_, messenger_, time)) return nullptr;
    const RailSet theirs = place.is_extra() ? first.history().extras[place.extra()] : any_rail;

    std::array<Link*, max_rails> working;
    std::size_t count = 0;
    if (ours != any_rail || theirs != any_rail) {
        const auto [entry, is_new] = near_links_.try_emplace({peer.pe, ours, theirs});
        if (is_new) entry->second = peers_.between(peer, ours, theirs);
        for (Link* link : entry->second)
            if (link->state() == Way::State::up) working[count++] = link;
    }
    const std::span<Link* const> paths = count > 0 ? std::span(working.data(), count) : peer.paths();
    Link& link = balancer_.choose_among(paths, load, time);
    if (operation.form == Form::batch || is_told_of(place, link, ports_, messenger_, time)) return &link;
    // The others will be needed next.
    for (Link* other : paths) is_told_of(place, *other, ports_, messenger_, time);
    return nullptr;
}

}  // namespace railshmem
