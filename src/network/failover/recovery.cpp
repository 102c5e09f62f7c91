#include "network/failover/recovery.hpp"

#include <algorithm>

namespace railshmem {
namespace {

using State = Link::State;

// With no write in doubt, a notice only saves its receiver time and a buffer. One that is stopped is not flooded.
constexpr unsigned most_courtesy_notices = 12;

}  // namespace

Recovery::Notice& Recovery::notice_of(Link& link) {
    const auto found =
        std::find_if(notices_.begin(), notices_.end(), [&](const Notice& one) { return one.link == &link; });
    return found != notices_.end() ? *found : notices_.emplace_back(Notice{&link});
}

void Recovery::cut(Link& link, Cause cause, Rails& rails, Seconds time) {
    const bool was_open = link.is_open();
    if (cause != Cause::broken && was_open) notice_of(link).has_failed |= cause == Cause::failed;
    if (was_open) link.is_probed = false;
    if (!rails.limits().can_cut) return closing_.push_back({&link, time});
    if (link.state == State::closed || link.state == State::closing) return;
    rails.of(link).rail.shutdown(link.connection);
    const bool lingers = link.state != State::connecting && rails.limits().closes_late;
    // The caller's time may be that of a poll long ago.
    closing_.push_back({&link, lingers ? now() + tuning::nic_linger : 0});
    link.state = State::closing;
    if (was_open && link.breaks <= 1)
        link.connect_at = time;
    else
        Connector::back_off(link, time);
}

void Recovery::connect(Link& link, Transport& transport, Seconds time) {
    link.was_wanted = true;
    if (!transport.connector.connect(link, transport.rails, time)) cut(link, Cause::broken, transport.rails, time);
}

Link* Recovery::take_due(Seconds time) {
    const auto due =
        std::find_if(closing_.begin(), closing_.end(), [&](const Closing& one) { return one.due <= time; });
    if (due == closing_.end()) return nullptr;
    Link* link = due->link;
    closing_.erase(due);
    return link;
}

bool Recovery::closed(Link& link, std::span<Request* const> in_flight, NativeTransfers& native, Rails& rails) {
    link.state = State::closed;
    rails.forget(link);
    bool has_doubts = false;
    for (Request* request : in_flight) {
        if (request->kind.form == Form::batch) continue;
        if (request->kind.state == Request::State::sent) native.failed(*request, rails);
        has_doubts |= request->kind.form == Form::write;
    }
    if (has_doubts) notice_of(link).has_doubts = true;
    return has_doubts;
}

bool Recovery::has_landed(Request& request, std::uint64_t writes_landed) {
    if (request.rare.run) return !request.rare.run->rewind(request, writes_landed);
    if (request.kind.form != Form::write) return false;
    const bool has = request.rare.is_read_back || request.kind.state == Request::State::acknowledged ||
                     request.number <= writes_landed;
    // What has reached a GPU has yet to be read back.
    request.rare.is_read_back = has && request.rare.writes_device;
    return has && !request.rare.writes_device;
}

void Recovery::settled(Link& link, std::uint64_t writes_landed) {
    link.writes = link.unproven = link.flushed = link.proven = writes_landed;
    forget(link);
}

void Recovery::forget(const Link& link) {
    std::erase_if(notices_, [&](const Notice& one) { return one.link == &link; });
}

// It keeps no record of a notice that it cannot answer yet: the sender repeats it.
Link* Recovery::hear_cut(Link& by, const CutNotice& notice, Transport& transport, Seconds time) {
    Link* link = transport.peers.find(notice.link);
    if (!link || link->peer != by.peer) return nullptr;
    const bool is_current = link->serial == notice.serial;
    if (is_current && transport.rails.limits().can_cut && link->state != State::closed)
        cut(*link, Cause::broken, transport.rails, time);
    else
        transport.rails.answer(
            by, MessageKind::landed,
            CutNotice{link->connection.writes_landed, notice.own_link, notice.link, notice.serial, false});
    return is_current ? link : nullptr;
}

Link* Recovery::hear_landed(const Link& by, const CutNotice& answer, const Peers& peers) {
    Link* link = peers.find(answer.link);
    const bool is_awaited =
        std::any_of(notices_.begin(), notices_.end(), [&](const Notice& one) { return one.link == link; });
    return is_awaited && link->peer == by.peer && link->remote_serial == answer.serial && link->state != State::closing
               ? link
               : nullptr;
}

void Recovery::tick(Transport& transport, Seconds time) {
    std::erase_if(notices_, [](const Notice& one) { return !one.has_doubts && one.tries >= most_courtesy_notices; });
    for (std::size_t index = 0; index < notices_.size(); ++index) {
        Link& link = *notices_[index].link;
        // The count comes with a new connection, or else over another link, which has to work.
        if (notices_[index].has_doubts) connect(link.is_down() ? *link.peer->links.front() : link, transport, time);
        Notice& notice = notices_[index];
        if (notice.due > time || link.state == State::closing) continue;
        notice.due =
            time + std::min(tuning::tick / 2 * (1U << std::min(notice.tries++, 16U)), tuning::slowest_reconnect);
        for (Link* other : link.peer->links)
            if (other != &link && other->is_open() && !other->is_down())
                transport.rails.answer(
                    *other, MessageKind::cut,
                    CutNotice{0, link.connection.remote_id, link.connection.id, link.remote_serial, notice.has_failed});
    }
}

}  // namespace railshmem
