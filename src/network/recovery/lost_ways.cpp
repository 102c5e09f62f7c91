#include "network/recovery/lost_ways.hpp"

namespace railshmem {

void LostWays::arrange(const Way& way) {
    // Making reserves may add links to the way.
    for (const Link* link : std::vector(way.links)) {
        peers_.add_reserves(*link->peer);
        peers_.arrange(*link->peer);
    }
}

void LostWays::lose(Way& way, Way::State how, Seconds time) {
    if (way.state == Way::State::up) lost_.push_back(&way);
    way.lose(how, time, how == Way::State::slow ? 8 * silence_ : silence_);
    arrange(way);
    for (const Link* link : way.links)
        if (link->peer->path_count > 0 && link->peer->links.front()->is_down()) hasten(*link->peer);
}

void LostWays::announce(Way& way) {
    Traffic& traffic = ports_.of(*way.links.front()).traffic();
    way.is_announced = way.state != Way::State::up;
    ++(way.is_announced ? traffic.losses : traffic.returns);
    bulletin_.post(way);
}

void LostWays::restore(Way& way, Seconds time) {
    const bool was_down = std::exchange(way.state, Way::State::up) == Way::State::down;
    way.changed = time;
    std::erase(lost_, &way);
    arrange(way);
    if (was_down || way.is_announced) announce(way);
}

void LostWays::hasten(const Peer& peer) const {
    for (const Link* link : peer.links)
        if (link->is_down()) link->way->retry_at = std::min(link->way->retry_at, link->way->tried + silence_ / 4);
}

void LostWays::try_again(Scouts& scouts, Seconds time) {
    for (Way* way : peers_.take_born_down()) lost_.push_back(way);
    for (Way* way : std::vector(lost_)) {
        if (way->retry_at > time) continue;
        if (way->state == Way::State::slow) {
            restore(*way, time);
            continue;
        }
        // Each PE of the host in turn, since one may be stopped.
        const Link& link = *way->links[way->trials % way->links.size()];
        if (!scouts.send(peers_.link(link.peer->pe, 0, link.rails), *way, time)) continue;
        ++way->trials;
        way->retry_at = HUGE_VAL;
        way->tried = time;
        std::erase(lost_, way);
        lost_.push_back(way);
    }
}

void LostWays::hear(const Scouts::Report& report, Seconds time) {
    Way& way = *report.link->way;
    if (way.state != Way::State::down || way.tried == way.changed) return;
    way.retry_at = time + silence_ / 2;
    if (report.finding == Scouts::Finding::passed) {
        // Until our endpoint has been shut, its old connections are still there.
        if (!(ports_.closing() >> report.link->rails.local & 1)) restore(way, time);
    } else if (report.finding == Scouts::Finding::small_only) {
        // Each such try leaves a socket at the peer until the link is mended.
        way.pause = std::min(2 * way.pause, 64 * silence_);
        way.retry_at = time + way.pause;
    }
}

}  // namespace railshmem
