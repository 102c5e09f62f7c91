#include "network/failover/link_monitor.hpp"

#include <algorithm>

namespace railshmem {
namespace {

using Cause = Recovery::Cause;
using Health = Link::Health;

// The number of a probe, and of its echo, that a large message precedes.
constexpr std::uint64_t padded = 1;

bool answers(const Link* link) { return link->has_echoed || link->was_answered; }

}  // namespace

// Where PEs seldom get a core, hundreds of connections may wait for many seconds, and probes would only add to them.
bool LinkMonitor::starts_round(Seconds time, Seconds slack) {
    const Seconds length = job_.failover / tuning::rounds + slack + 40 * std::max(slack - 0.1, 0.0);
    if (job_.failover == 0 || time - time_ < length || job_.stage() == Job::Stage::starting) return false;
    last_round_ = std::exchange(time_, time);
    silence_ = tuning::rounds * length;
    ++round_;
    return true;
}

void LinkMonitor::hold_round(std::vector<Peer*> busy, Transport& transport, Recovery& recovery) {
    Peers& peers = transport.peers;
    for (Link* link : peers.take_born_down()) {
        link->watch().is_announced = true;
        troubled_.push_back(link);
    }
    for (const auto [link, is_slow] : slow_links_.end_trials(last_round_)) {
        is_slow ? announce(*link, transport.rails) : restore(*link, peers, transport.rails);
        if (!is_slow) link->watch().trusted_until = time_ + 64 * job_.failover;
    }
    for (const Link* link : troubled_)
        if (link->health == Health::doubted) busy.push_back(link->peer);
    for (const Link* link : unsent_probes_)
        if (!link->is_down()) busy.push_back(link->peer);
    std::sort(busy.begin(), busy.end(), [](const Peer* a, const Peer* b) { return a->pe < b->pe; });
    busy.erase(std::unique(busy.begin(), busy.end()), busy.end());
    has_suspects_ = false;
    for (Peer* peer : busy) examine(*peer, transport, recovery);
    doubt_failed_rails(peers);

    std::erase_if(troubled_, [](const Link* link) { return link->health == Health::up; });
    std::stable_sort(troubled_.begin(), troubled_.end(),
                     [](Link* a, Link* b) { return a->watch().retry_at < b->watch().retry_at; });
    for (Link* link : std::vector(troubled_)) {
        if (link->is_down()) try_again(*link, transport, recovery);
        if (link->health == Health::slow && time_ >= link->watch().retry_at) restore(*link, peers, transport.rails);
    }
}

void LinkMonitor::examine(Peer& peer, Transport& transport, Recovery& recovery) {
    const std::vector<Link*> links = peer.links;
    const auto answering = std::count_if(links.begin(), links.end(), answers);
    bool has_suspect = false;
    for (Link* link : links) {
        // Dead links that cannot be cut may hold its rail's whole queue for good.
        const bool is_shut_out =
            link->was_wanted && !transport.rails.limits().can_cut && transport.rails.of(*link).free == 0;
        const bool has_work = std::exchange(link->was_wanted, false) || link->has_work() || link->is_probed ||
                              link->health == Health::doubted;
        const bool another_answers = answering > (answers(link) ? 1 : 0);
        // Small messages may pass where its work is stuck, so an echo speaks only for a link that has none.
        const bool has_echoed = std::exchange(link->has_echoed, false) && !link->has_work() && !is_shut_out;
        const bool was_answered = std::exchange(link->was_answered, false);
        if (was_answered && link->watched) link->watched->has_delivered = true;
        if (link->is_down()) continue;
        if (slow_links_.lags(*link, last_round_, time_)) {
            link->watch().retry_at = time_ + 8 * job_.failover;
            set_health(*link, Health::slow, transport.peers);
        }
        // An acknowledgement may have been lost on another link, and completions do not repeat it.
        if (was_answered && link->batches > 0 && link->transfers > 0 && round_ % tuning::rounds == 0) probe(*link);
        if (!has_work || was_answered || has_echoed) continue;

        Link::Watch& watch = link->watch();
        if (std::exchange(watch.round, round_) + 1 != round_) watch.silent_rounds = watch.missed_rounds = 0;
        if (watch.silent_rounds == 0) watch.silent_since = last_round_;
        if (++watch.silent_rounds < tuning::rounds_before_probing) continue;
        has_suspect = true;
        if (time_ - watch.lost > 64 * silence_) watch.allowance = 1;
        // That is not its fault, and counts only once it lasts.
        const bool lacks_room = link->messages + link->transfers + link->batches == 0 &&
                                transport.rails.of(*link).free == 0 && watch.silent_rounds <= 4 * tuning::rounds;
        watch.missed_rounds += another_answers && !lacks_room;
        const bool is_connecting = link->state == Link::State::connecting || link->state == Link::State::accepting;
        if (watch.missed_rounds >= tuning::rounds * watch.allowance - tuning::rounds_before_probing &&
            give_up(*link, Cause::failed, transport, recovery))
            continue;
        if (!transport.rails.limits().can_cut) {
            // There a probe may be lost without a word.
            if (watch.silent_rounds % tuning::rounds == 0 && link->messages == 0) link->is_probed = false;
        } else if (is_connecting
                       ? time_ - link->connect_at > std::max({tuning::connect_time, 2 * silence_, first_wait(*link)})
                       : link->is_open() && watch.silent_rounds >= 2 * tuning::rounds * watch.allowance) {
            allow_longer(*link);
            recovery.cut(*link, Cause::silent, transport.rails, time_);
        }
    }
    if (!has_suspect) return;
    has_suspects_ = true;
    transport.peers.add_reserves(peer);
    for (Link* link : peer.links) {
        if (!link->is_down())
            probe(*link);
        else if (answering == 0 && link->watch().trial_ends == 0)
            start_trial(*link);
    }
}

void LinkMonitor::cut_stuck_links(bool lacks_buffers, Transport& transport, Recovery& recovery) const {
    Rails& rails = transport.rails;
    if (!rails.limits().can_cut) return;
    const auto is_short = [&](const RailQueue& queue) {
        return lacks_buffers || 2 * queue.free <= queue.rail.limits().posts;
    };
    bool any_is_short = false;
    for (std::size_t rail = 0; rail < rails.size(); ++rail) any_is_short |= is_short(rails[rail]);
    if (!any_is_short) return;
    for (Link* link : transport.peers.all_links()) {
        const bool has_sent = std::exchange(link->has_sent, false);
        if (has_sent || link->messages == 0 || link->has_work() || !link->is_open()) {
            if (link->watched) link->watched->stuck_rounds = 0;
        } else if (++link->watch().stuck_rounds >= 2 * tuning::rounds && is_short(rails.of(*link))) {
            recovery.cut(*link, Cause::silent, rails, time_);
        }
    }
}

// For a connection that is cut for its silence. If that was congestion, the next must not be cut before it delivers.
void LinkMonitor::allow_longer(Link& link) const {
    if (!link.is_open()) return;
    Link::Watch& watch = link.watch();
    if (!std::exchange(watch.has_delivered, false) || (link.carries_bulk() && watch.allowance < 4))
        watch.allowance = std::min(2 * watch.allowance, 1024U);
    watch.silent_rounds = watch.missed_rounds = 0;
    watch.lost = time_;
}

Seconds LinkMonitor::take_pause(Link& link, Seconds time) const {
    if (!link.has_work() || !link.watched || link.watched->round + 1 < round_) return 0;
    return time - std::exchange(link.watched->silent_since, time);
}

void LinkMonitor::probe(Link& link) {
    if (!std::exchange(link.is_probed, true) &&
        std::find(unsent_probes_.begin(), unsent_probes_.end(), &link) == unsent_probes_.end())
        unsent_probes_.push_back(&link);
}

void LinkMonitor::send_probes(Transport& transport, Recovery& recovery, Seconds time) {
    Rails& rails = transport.rails;
    std::erase_if(unsent_probes_, [&](Link* link) {
        if (!link->is_probed) return true;
        if (!link->is_open()) return recovery.connect(*link, transport, time), false;
        const bool is_padded = link->is_down() && rails.limits().can_cut;
        MessageHeader probe = Rails::header_of(MessageKind::probe, is_padded ? padded : 0);
        if (is_padded ? !rails.send_padding(*link) : link->is_down() && link->messages > 0) return false;
        rails.answer(*link, probe, 0);
        return true;
    });
}

void LinkMonitor::hear_probe(Link& link, const MessageHeader& probe, Rails& rails) {
    link.owes_echo = probe.number == padded && link.state == Link::State::accepting;
    if (probe.number == padded && (!link.is_open() || !rails.send_padding(link))) return;
    MessageHeader echo = Rails::header_of(MessageKind::echo, probe.number);
    rails.answer(link, echo, 0);
}

void LinkMonitor::answer_early_probe(Link& link, Rails& rails) {
    if (link.owes_echo) hear_probe(link, Rails::header_of(MessageKind::probe, padded), rails);
}

void LinkMonitor::hear_echo(Link& link, const MessageHeader& echo, Peers& peers, Rails& rails) {
    link.is_probed = false;
    link.has_echoed = true;
    link.rail_failures = failures_[link.rails.local];
    const bool passes =
        link.is_down() && link.watch().trial_ends != 0 && (echo.number == padded || !rails.limits().can_cut);
    if (passes || link.health == Health::doubted) restore(link, peers, rails);
}

void LinkMonitor::doubt(Link& link, Peers& peers) {
    link.rail_failures = failures_[link.rails.local];
    if (link.health != Health::up || link.peer->usable_count == 0 || failures_.size() == 1) return;
    set_health(link, Health::doubted, peers);
    probe(link);
}

void LinkMonitor::check_rail(Link& link, Peers& peers) {
    if (link.rail_failures != failures_[link.rails.local]) doubt(link, peers);
}

// If it is the NIC that has failed, each other link on it would cost a silence of its own.
void LinkMonitor::doubt_failed_rails(Peers& peers) {
    for (std::size_t rail = 0; rail < failures_.size(); ++rail) {
        const std::uint32_t count = load_word(&memory_.failures_of(job_.info.rails[rail].nic));
        if (std::exchange(failures_[rail], count) == count) continue;
        const std::span<Link* const> all = peers.all_links();
        for (Link* link : std::vector(all.begin(), all.end()))
            if (link->rails.local == rail && link->is_open()) doubt(*link, peers);
    }
}

// The last link to a peer is never given up.
bool LinkMonitor::give_up(Link& link, Cause cause, Transport& transport, Recovery& recovery) {
    Peer& peer = *link.peer;
    if (peer.usable_count == 0 || link.is_down() || job_.failover == 0) return false;
    transport.peers.add_reserves(peer);
    if (std::all_of(peer.links.begin(), peer.links.end(),
                    [&](const Link* one) { return one == &link || one->is_down(); }))
        return false;
    if (cause == Cause::failed && link.health != Health::doubted)
        apply_atomic<std::uint32_t>(&memory_.failures_of(job_.nic_of(link)), AtomicOp::add, false, 1, 0);
    allow_longer(link);
    recovery.cut(link, cause, transport.rails, now());
    link.is_probed = false;
    link.breaks = 0;
    set_health(link, Health::down, transport.peers);

    // One that is lost again soon after its return is left alone for twice as long.
    Link::Watch& watch = link.watch();
    const bool flaps = watch.returned != 0 && time_ - watch.returned < 30 * job_.failover;
    watch.pause = flaps ? std::min(2 * watch.pause, 64 * job_.failover) : job_.failover;
    watch.trials = 0;
    watch.retry_at = time_ + watch.pause;
    flaps || (!transport.rails.limits().can_cut && first_wait(link) == 0) ? announce(link, transport.rails)
                                                                          : start_trial(link);
    return true;
}

void LinkMonitor::hear_failure(Link& link, Transport& transport, Recovery& recovery) {
    give_up(link, Cause::broken, transport, recovery);
}

void LinkMonitor::broke(Link& link, Transport& transport, Recovery& recovery) {
    link.breaks += link.is_open() && link.has_work() && link.breaks < tuning::most_breaks;
    if (link.breaks < tuning::most_breaks || !give_up(link, Cause::failed, transport, recovery))
        recovery.cut(link, Cause::broken, transport.rails, now());
}

// The first is short, since the user has yet to be told. Later ones grow, for a link that is the peer's last hope.
void LinkMonitor::start_trial(Link& link) {
    Link::Watch& watch = link.watch();
    watch.trial_ends = time_ + std::max(silence_, job_.failover) * (watch.is_announced ? 1 + watch.trials / 4.0 : 0.5);
    if (!watch.is_announced) watch.trial_ends = std::max(watch.trial_ends, time_ + first_wait(link));
    watch.trials += watch.trials < 16;
    ++trials_;
    probe(link);
}

void LinkMonitor::end_trial(Link& link) {
    trials_ -= std::exchange(link.watch().trial_ends, 0) != 0;
    link.is_probed = false;
}

void LinkMonitor::try_again(Link& link, Transport& transport, Recovery& recovery) {
    Link::Watch& watch = link.watch();
    if (watch.trial_ends == 0) {
        if (time_ < watch.retry_at || trials_ >= tuning::most_trials) return;
        watch.trials = 0;
        return start_trial(link);
    }
    if (time_ < watch.trial_ends) return probe(link);
    end_trial(link);
    if (transport.rails.limits().can_cut) recovery.cut(link, Cause::silent, transport.rails, time_);
    watch.retry_at = time_ + (watch.is_announced ? job_.failover / 2 : watch.pause);
    if (!watch.is_announced) announce(link, transport.rails);
}

void LinkMonitor::set_health(Link& link, Health health, Peers& peers) {
    if (std::exchange(link.health, health) == Health::up &&
        std::find(troubled_.begin(), troubled_.end(), &link) == troubled_.end())
        troubled_.push_back(&link);
    peers.arrange(*link.peer);
    has_changed_ = true;
}

void LinkMonitor::restore(Link& link, Peers& peers, Rails& rails) {
    const bool was_down = link.is_down();
    end_trial(link);
    set_health(link, Health::up, peers);
    if (!link.watch().is_announced) return;
    announce(link, rails);
    if (!was_down) return;
    link.watch().returned = time_;
    // The others of its rail have probably returned too.
    for (Link* other : troubled_)
        if (other->is_down() && other->rails.local == link.rails.local && other->watch().pause <= job_.failover)
            other->watch().retry_at = 0;
}

// The user is told once for a node, however many of its PEs notice.
void LinkMonitor::announce(Link& link, Rails& rails) const {
    Link::Watch& watch = link.watch();
    watch.is_announced = link.health != Health::up;
    watch.allowance = 1;
    watch.has_delivered = true;
    ++(watch.is_announced ? rails.of(link).traffic.losses : rails.of(link).traffic.returns);
    rails.of(link).traffic.slowdowns += link.health == Health::slow;
    const PeerInfo theirs = job_.directory.info(link.peer->pe);
    const std::string name = concat("the link from ", job_.nic_of(link), " on ", job_.info.host, " to ",
                                    theirs.rails[link.rails.remote].nic, " on ", theirs.host);
    if (!job_.is_running() || !memory_.is_news(std::hash<std::string>()(name), static_cast<unsigned>(link.health)))
        return;
    job_.tell(link.health == Health::up ? concat(name, " is in use again")
              : link.is_down()
                  ? concat("warning: ", name, " has failed; the others take over its work")
                  : concat("warning: ", name, " delivers under a fifth of what the others do, and is set aside"));
}

}  // namespace railshmem
