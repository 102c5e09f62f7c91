#include "network/recovery/medic.hpp"

namespace railshmem {

// With failover off, we still do what a peer that has it on asks for.
Medic::Medic(const Job& job, const Setup& setup, const Neighbourhood& neighbourhood, const Failures& failures,
             Ports& ports, Peers& peers, Messenger& messenger, NativeEngine& engine, Streams& streams, Flusher& flusher,
             Volleys& volleys)
    : job_(job),
      neighbourhood_(neighbourhood),
      failures_(failures),
      ports_(ports),
      peers_(peers),
      messenger_(messenger),
      engine_(engine),
      flusher_(flusher),
      volleys_(volleys),
      silence_(setup.settings.failover_seconds > 0 ? setup.settings.failover_seconds : 1),
      bulletin_(job, neighbourhood, failures),
      examiner_(ports, peers, messenger),
      pace_(setup),
      scouts_(job, setup, sizeof(MessageHeader) + ports.payload_limit(), silence_),
      lost_ways_(ports, peers, bulletin_, silence_),
      shutter_(ports, silence_),
      repairs_(ports, messenger, engine, streams, flusher, setup.provider.ordered, silence_) {}

void Medic::look(Seconds time, Seconds slack) {
    // Providers accept one connection for each poll. Where PEs seldom get a core, hundreds may wait for many seconds,
    // and probes would only add to them.
    const Seconds length = silence_ / Examiner::rounds + slack + 40 * std::max(slack - 0.1, 0.0);
    if (job_.failover > 0 && time - last_round_ >= length && !failures_.are_sought()) hold_round(time, length);
    while (const std::optional<Scouts::Report> report = scouts_.advance(time)) {
        if (report->finding == Scouts::Finding::passed) Examiner::excuse(*report->link);
        lost_ways_.hear(*report, time);
    }
    shutter_.advance(
        time,
        [&](Flight& flight) {
            if (flight.cargo == Flight::Cargo::shot) volleys_.failed(flight);
            take_back(flight, nullptr, time);
        },
        [&](Link& link) { repairs_.broke(link, time); });
    while (Link* link = flusher_.find_lost()) repairs_.broke(*link, time);
    advance(time);
}

void Medic::hold_round(Seconds time, Seconds length) {
    volleys_.close_all();
    const Seconds since = std::exchange(last_round_, time);
    for (const auto [way, is_slow] : pace_.end_trials(since)) {
        if (is_slow) {
            lost_ways_.announce(*way);
        } else {
            lost_ways_.restore(*way, time);
            way->trusted_until = time + 64 * silence_;
        }
    }
    for (Link* link : ports_.watched())
        if (pace_.lags(*link, since, time)) lost_ways_.lose(peers_.way_of(*link), Way::State::slow, time);

    const Examiner::Verdicts verdicts = examiner_.hold_round(time, length);
    for (Link* link : verdicts.failed) give_up(peers_.way_of(*link), time);
    for (Link* link : verdicts.doubted) scouts_.send(*link, peers_.way_of(*link), time);
    for (const Peer* peer : verdicts.silent) lost_ways_.hasten(*peer);
    lost_ways_.try_again(scouts_, time);
}

// Both ends shut their endpoints, so that nothing of the old connections is left when the way returns.
void Medic::give_up(Way& way, Seconds time) {
    if (way.state == Way::State::down) return;
    lost_ways_.lose(way, Way::State::down, time);
    lost_ways_.announce(way);
    shutter_.request(way.links.front()->rails.local, time);
    for (Link* link : way.links) {
        repairs_.broke(*link, time);
        if (link->peer->worker == 0) repairs_.ask(*link, Notice::Kind::give_up, time);
    }
}

void Medic::failed(const Flight& flight, const std::string& reason, Seconds time) {
    take_back(flight, &reason, time);
    // Another PE's trouble breaks our connection once. A link that breaks whenever it is used has failed.
    Link& link = *flight.link;
    const auto is_other = [&](const Link* other) { return other != &link && !other->is_down(); };
    if (flight.cargo == Flight::Cargo::transfer && link.transfers == 0 && ++link.breaks >= 8 &&
        std::any_of(link.peer->links.begin(), link.peer->links.end(), is_other)) {
        link.breaks = 0;
        give_up(peers_.way_of(link), time);
    }
}

// `reason` is null if we have shut the endpoint ourselves.
void Medic::take_back(const Flight& flight, const std::string* reason, Seconds time) {
    Link& link = *flight.link;
    if (flight.cargo != Flight::Cargo::transfer) {
        if (flight.cargo == Flight::Cargo::batch || flight.cargo == Flight::Cargo::flush) repairs_.broke(link, time);
        return flight.cargo == Flight::Cargo::flush ? void() : messenger_.sent(flight);
    }
    const auto& operation = static_cast<const Operation&>(*static_cast<const Transfer*>(flight.owner));
    if (operation.form == Form::atomic) {
        engine_.strand(flight);
        if (failures_.are_expected()) return;
        current_routine = operation.routine;
        fail("the link to ", job_.describe(link.peer->pe), " broke on rail ", job_.card.rails[link.rails.local].nic,
             " while one of the provider's own atomics was in flight, and nobody can tell whether it took effect. ",
             "With SHMEM_OFI_BATCH=on the job would have survived.");
    }
    if (repairs_.strand(flight, reason, time) < 24 || !reason) return;
    current_routine = operation.routine;
    failures_.report(link, *reason);
}

void Medic::hear(Link& link, std::span<const std::byte> payload, Seconds time) {
    Notice notice;
    if (payload.size() != sizeof notice) return;
    std::memcpy(&notice, payload.data(), sizeof notice);
    const RailPair rails{notice.rails.remote, notice.rails.local};
    if (rails.local >= ports_.size()) return;
    volleys_.close_all();
    Link* about = peers_.find(link.peer->pe, link.peer->worker, rails);
    if (notice.kind == Notice::Kind::answer) return about ? repairs_.hear_answer(*about, notice) : void();

    if (notice.kind == Notice::Kind::give_up && job_.failover > 0 && about &&
        notice.number > about->history().newest_request) {
        about->history().newest_request = notice.number;
        give_up(peers_.way_of(*about), time);
    }
    Port& port = ports_[rails.local];
    if (notice.kind != Notice::Kind::question && port.generation() <= notice.generation) {
        if (port.is_shut()) port.skip_generation();
        if (port.generation() <= notice.generation) return shutter_.request(rails.local, time);
    }
    // The keys of a shut port would only get it shut again.
    if (notice.kind == Notice::Kind::question && port.is_shut()) return;
    const Notice answer{0,
                        about ? about->history().newest_stamp : 0,
                        port.keys(),
                        neighbourhood_.extra_rails,
                        port.generation(),
                        rails,
                        Notice::Kind::answer};
    messenger_.greeter().answer(link, answer.bytes());
}

}  // namespace railshmem
