#include "network/recovery/repairs.hpp"

namespace railshmem {

Repairs::Case& Repairs::case_of(Peer& peer) {
    Case& open = cases_[{peer.pe, peer.worker}];
    open.peer = &peer;
    return open;
}

// Writes that were acknowledged are not lost, and have landed once the target has shut its endpoint.
void Repairs::broke(Link& link, Seconds time) {
    for (const auto [transfer, stamp, generation] : flusher_.give_up(link)) {
        case_of(*link.peer).pieces[stamp] = {{transfer, nullptr, {}, 0, &link, stamp, generation}, true};
        if (link.generation == generation) ask(link, Notice::Kind::shut, time);
    }
    std::vector<Link*>& broken = case_of(*link.peer).broken;
    if (std::find(broken.begin(), broken.end(), &link) == broken.end()) broken.push_back(&link);
    link.peer->is_mending = true;
}

void Repairs::ask(Link& link, Notice::Kind kind, Seconds time) {
    std::vector<Request>& requests = case_of(*link.peer).requests;
    const auto is_on_link = [&](const Request& request) { return request.link == &link; };
    if (kind == Notice::Kind::shut && std::any_of(requests.begin(), requests.end(), is_on_link)) return;
    std::erase_if(requests, is_on_link);
    requests.push_back(
        {&link, {.number = ++requests_, .generation = link.generation, .rails = link.rails, .kind = kind}, time});
}

void Repairs::hear_answer(Link& link, const Notice& answer) {
    Link::History& history = link.history();
    const auto heaps = [](const ExtraRails& extras) {
        return extras.size() - std::count(extras.begin(), extras.end(), 0);
    };
    if (std::pair(answer.generation, heaps(answer.extras)) <= std::pair(link.generation, heaps(history.extras))) return;
    if (std::exchange(link.generation, answer.generation) != answer.generation)
        history.newest_stamp_there = answer.newest_stamp;
    history.extras = answer.extras;
    link.keys.assign(answer.keys.data(),
                     answer.keys.data() + (heaps(answer.extras) > 0 ? answer.keys.size() : link.keys.size()));
}

unsigned Repairs::strand(const Flight& flight, bool has_failed, Seconds time) {
    Link& link = *flight.link;
    broke(link, time);
    Case& open = case_of(*link.peer);
    Piece& piece = open.pieces[flight.is_repeat ? std::exchange(open.repeating, {}).value_or(0) : flight.stamp];
    piece.stranded = engine_.strand(flight);
    if (flight.local == flight.bytes.data()) {
        piece.copy.assign(flight.local, flight.local + piece.stranded.size);
        piece.stranded.local = piece.copy.data();
    }
    piece.awaits_answer = has_failed || piece.stranded.transfer->form == Form::write;
    if (piece.awaits_answer && link.generation == flight.generation) ask(link, Notice::Kind::shut, time);
    return piece.failures += has_failed;
}

void Repairs::repeated(const Flight& flight) {
    Case& open = case_of(*flight.link->peer);
    open.pieces.erase(std::exchange(open.repeating, {}).value_or(0));
}

// The peer keeps no note of a request that it cannot answer yet, and one that is stopped should not be flooded.
void Repairs::send_requests(Case& open, Seconds time) {
    std::erase_if(open.requests, [](const Request& one) { return one.link->generation > one.notice.generation; });
    for (Request& request : open.requests) {
        ports_.depend_on(*request.link);
        if (request.due > time) continue;
        // If it had to wait for the link itself to return, it must not bring that down again.
        if (!request.link->is_down()) request.notice.kind = Notice::Kind::shut;
        for (Link* link : open.peer->links)
            if (!link->is_down() && messenger_.greeter().is_known(*link))
                request.notice.post(messenger_.courier(), *link);
        request.due = time + silence_ * std::min(1.0, ++request.tries / 256.0);
    }
}

void Repairs::repeat_next(Case& open, Seconds time) {
    while (!open.repeating && !open.pieces.empty()) {
        const auto& [stamp, piece] = *open.pieces.begin();
        const Stranded& stranded = piece.stranded;
        if (piece.awaits_answer && stranded.link->generation == stranded.generation) return;
        if (stranded.size == 0) {
            streams_.confirmed(static_cast<Operation&>(*stranded.transfer));
            open.pieces.erase(open.pieces.begin());
            continue;
        }
        // A batch that came behind it proves that it has landed. That may have been a signal, after which the target is
        // free to change the data, so it must not land again.
        if (links_keep_order_ && stranded.transfer->form == Form::write &&
            stranded.stamp < stranded.link->history().newest_stamp_there) {
            --stranded.transfer->pieces;
            streams_.delivered(static_cast<Operation&>(*stranded.transfer));
            open.pieces.erase(open.pieces.begin());
            continue;
        }
        const std::vector<Link*>& links = open.peer->links;
        for (std::size_t step = 0; step < links.size() && !open.repeating; ++step) {
            Link& link = *links[(piece.failures / 2 + step) % links.size()];
            if (ports_.is_open(link) && messenger_.greeter().is_known(link) &&
                is_told_of(stranded.remote, link, ports_, messenger_, time) && engine_.repeat(stranded, link, time))
                open.repeating = stamp;
        }
        return;
    }
}

void Repairs::advance(Seconds time) {
    std::erase_if(cases_, [&](const auto& entry) {
        Case& open = case_of(*entry.second.peer);
        send_requests(open, time);
        if (std::any_of(open.broken.begin(), open.broken.end(), [](const Link* link) { return link->transfers > 0; }))
            return false;
        repeat_next(open, time);
        if (!open.pieces.empty()) return false;
        for (const Link* link : std::exchange(open.broken, {})) messenger_.sender().repeat(*link, HUGE_VAL, time);
        open.peer->is_mending = false;
        return open.requests.empty();
    });
}

}  // namespace railshmem
