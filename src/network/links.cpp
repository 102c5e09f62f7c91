// A worker's links: choosing one, opening it, and sorting out what was in flight when it fails.
#include <sys/mman.h>

#include "memory/mapping.hpp"
#include "network/worker.hpp"

namespace railshmem {
namespace {

using Cause = Recovery::Cause;

// The payload of `keys`.
struct ExtraKeys {
    std::array<RemoteKey, extra_count> keys;
    ExtraRails rails;
};

template <class Payload>
bool read_into(Payload& value, std::span<const std::byte> payload) {
    return payload.size() == sizeof value && std::memcpy(&value, payload.data(), sizeof value);
}

// A provider that meets a bad address breaks the connection, which looks like a fault of the network.
void check_buffer(const Request& transfer) {
    const Form form = transfer.kind.form;
    if ((form != Form::write && form != Form::read) || transfer.rare.run || transfer.has_let_go()) return;
    const std::size_t before = reinterpret_cast<std::uintptr_t>(transfer.local) % page_size();
    if (msync(transfer.local - before, before + transfer.size, MS_ASYNC) == 0 || errno != ENOMEM) return;
    current_call.routine = transfer.stream->routine;
    fail(form == Form::write ? "the source" : "the destination", " is not memory of this process: the ", transfer.size,
         " bytes at ", Address{transfer.local},
         " were freed, or lie past the buffer's end. Check the count, and keep the buffer of a non-blocking call until "
         "the quiet.");
}

}  // namespace

// Choosing.

Link* Worker::if_open(Stream& stream, Link& link) {
    stream.last_tried = &link;
    if (link.is_open()) return &link;
    const bool was_closed = link.state == Link::State::closed;
    if (was_closed) monitor.check_rail(link, peers());
    recovery.connect(link, transport, now());
    if (was_closed && link.state == Link::State::connecting) connecting_until_ = now() + tuning::eager_period;
    return nullptr;
}

Link* Worker::choose_link(Stream& stream, Load load) {
    Peer& peer = *stream.destination().peer;
    Link& chosen =
        load.is_small() && peer.next ? *peer.next : balancer.choose(peer, load, load.is_small() ? time_ : now());
    if (if_open(stream, chosen)) return &chosen;
    if (!balancer.is_flexible()) return nullptr;
    std::array<Link*, max_rails> open;
    std::size_t count = 0;
    for (std::size_t index = 0; index < peer.usable_count; ++index)
        if (Link& link = *peer.links[index]; link.is_open() || (!load.is_small() && if_open(stream, link)))
            open[count++] = &link;
    return count == 0 ? nullptr : &balancer.choose_among({open.data(), count}, load, now());
}

// If the peer has not told us of the place's heap on this link, it is asked now and then.
bool Worker::has_key(Stream& stream, Link& link, Location place) {
    if (!if_open(stream, link)) return false;
    if (!place.is_extra() || (link.extras_told >> place.extra() & 1)) return true;
    link.was_wanted = true;
    MessageHeader question = Rails::header_of(MessageKind::keys_wanted);
    if (time_ >= link.watch().keys_asked + tuning::key_retry && rails().send(link, question, 0))
        link.watch().keys_asked = time_;
    return false;
}

// If no near link works, it is one of the usual ones.
Link* Worker::choose_near_link(Stream& stream, const Request& request, Load load) {
    Peer& peer = *stream.destination().peer;
    const Location place = request.remote;
    if (place.is_extra() && peer.extras[place.extra()] == 0)
        return has_key(stream, *peer.links.front(), place), nullptr;
    const RailSet theirs = place.is_extra() ? peer.extras[place.extra()] : any_rail;

    std::array<Link*, max_rails> working;
    std::size_t count = 0;
    if (request.near != any_rail || theirs != any_rail) {
        const auto [entry, is_new] = near_links_.try_emplace({peer.pe, request.near, theirs});
        if (is_new) entry->second = peers().between(peer, request.near, theirs);
        for (Link* link : entry->second)
            if (link->health == Link::Health::up) working[count++] = link;
    }
    if (count == 0)
        count = static_cast<std::size_t>(std::copy(peer.usable().begin(), peer.usable().end(), working.begin()) -
                                         working.begin());
    const std::span links(working.data(), count);
    Link& link = balancer.choose_among(links, load, now());
    if (has_key(stream, link, request.kind.form == Form::batch ? Location{} : place)) return &link;
    // The others will be needed next.
    for (Link* other : links) has_key(stream, *other, place);
    return nullptr;
}

// Opening.

void Worker::probe(int pe, RailPair pair) {
    Link& link = peers().link(pe, 0, pair, job.directory.info(pe).token);
    probed_.push_back(&link);
    recovery.connect(link, transport, now());
    connecting_until_ = now() + tuning::eager_period;
}

void Worker::end_probes() {
    for (Link* link : std::exchange(probed_, {}))
        if (link->state == Link::State::connecting) recovery.cut(*link, Cause::broken, rails(), now());
}

void Worker::read_events() {
    events_read_ = time_;
    if (!rails().limits().can_cut) return;
    const RailSet readable = time_ < connecting_until_ ? rails().in_use() : rails().readable();
    for (std::size_t rail = 0; rail < rails().size(); ++rail)
        while (const std::optional<ConnectionEvent> event =
                   readable >> rail & 1 ? rails()[rail].rail.next_event() : std::nullopt)
            handle(rail, *event);
    // Looking for events makes progress, and may leave completions that no descriptor shows.
    rails().suspect(readable);
}

void Worker::handle(std::size_t rail, const ConnectionEvent& event) {
    using Kind = ConnectionEvent::Kind;
    const auto hello = std::bit_cast<Hello>(event.handshake);
    if (event.kind == Kind::request) {
        Link* link = transport.connector.admit(rail, hello, peers());
        if (link && link->state != Link::State::closed) {
            recovery.cut(*link, Cause::broken, rails(), time_);
            close_due_links();
        }
        if (!link || link->state != Link::State::closed) return rails()[rail].rail.reject();
        settle(*link, hello.writes_landed);
        recovery.settled(*link, hello.writes_landed);
        connecting_until_ = time_ + tuning::eager_period;
        if (!transport.connector.accept(*link, hello, rails(), time_))
            recovery.cut(*link, Cause::broken, rails(), time_);
        return;
    }
    Link& link = *peers().find(event.id);
    const bool is_ours = link.state == Link::State::connecting;
    if (event.kind == Kind::broken || (is_ours && hello.token != job.info.token)) {
        if (link.is_open() || link.attempts > 2)
            watchdog.note_failure(link, link.is_open() ? "the connection broke" : "no connection could be made");
        return monitor.broke(link, transport, recovery);
    }
    if (!is_ours && link.state != Link::State::accepting) return;
    if (is_ours) {
        settle(link, hello.writes_landed);
        recovery.settled(link, hello.writes_landed);
    }
    Connector::established(link, hello);
    link.peer->heard_at = time_;
    LinkMonitor::answer_early_probe(link, rails());
    good_rails_ |= RailSet{1} << rail;
}

// Returns the link of a greeting, which carries acknowledgements like any message.
Link* Worker::hear_unlinked(std::size_t rail, const MessageHeader& header, std::span<const std::byte> payload) {
    if (header.kind == MessageKind::padding) return nullptr;
    if (header.kind != MessageKind::hello && header.kind != MessageKind::welcome)
        return transport.connector.warn_of_stranger(rail), nullptr;
    Link* link = transport.connector.hear(rail, header, payload, peers(), rails());
    if (link) good_rails_ |= RailSet{1} << rail;
    return link;
}

void Worker::hear_control(Link& link, const MessageHeader& header, std::span<const std::byte> payload) {
    const bool can_cut = rails().limits().can_cut;
    CutNotice notice{};
    ExtraKeys extras{};
    if (header.kind == MessageKind::probe) {
        // The peer's welcome was lost. Until it comes nothing can be answered, and we may have no work that asks again.
        if (!can_cut && link.state == Link::State::connecting) transport.connector.connect(link, rails(), time_);
        LinkMonitor::hear_probe(link, header, rails());
    } else if (header.kind == MessageKind::echo) {
        // Without a connection, a message may be lost with no word.
        if (!can_cut && !link.was_answered) resend_batches(link);
        link.peer->heard_at = time_;
        monitor.hear_echo(link, header, peers(), rails());
    } else if (header.kind == MessageKind::cut && read_into(notice, payload)) {
        Link* named = recovery.hear_cut(link, notice, transport, time_);
        if (named && notice.has_failed) monitor.hear_failure(*named, transport, recovery);
    } else if (header.kind == MessageKind::landed && read_into(notice, payload)) {
        Link* named = recovery.hear_landed(link, notice, peers());
        if (named && can_cut) settle(*named, notice.writes_landed);
        if (named) can_cut ? recovery.settled(*named, notice.writes_landed) : recovery.forget(*named);
    } else if (header.kind == MessageKind::keys_wanted) {
        rails().answer(link, MessageKind::keys, ExtraKeys{rails().of(link).extra_keys, memory_.extra_rails});
    } else if (header.kind == MessageKind::keys && read_into(extras, payload) && !link.keys.empty()) {
        link.answered();
        link.keys.resize(Regions::most_with_extras);
        for (std::size_t extra = 0; extra < extra_count; ++extra) {
            if (extras.rails[extra] == 0) continue;
            link.peer->extras[extra] = extras.rails[extra];
            link.keys[Regions::most + extra] = extras.keys[extra];
            link.extras_told |= static_cast<std::uint8_t>(1U << extra);
        }
    }
}

// Failing.

void Worker::failed(const Rail::Failure& failure) {
    const Run::Entry* entry = native.entry_of(failure.context);
    Request& request = entry ? *entry->run->request : *static_cast<Request*>(failure.context);
    Link& link = *request.link;
    const bool is_transfer = request.kind.form != Form::message && request.kind.form != Form::flush;
    const bool was_open = link.is_open();
    if (!failure.is_network_error) check_buffer(request);
    if (was_open) watchdog.note_failure(link, failure.text);
    // An error that is not the network's would come back on every link.
    const bool is_hopeless =
        is_transfer && was_open && !failure.is_network_error && ++request.rare.failures >= tuning::most_breaks;
    if (job.failover == 0 ? was_open || link.peer->worker != 0 || number != 0 : is_hopeless) {
        if (is_transfer) current_call.routine = request.stream->routine;
        job.fail_on(link, failure.text);
    }
    monitor.broke(link, transport, recovery);
    if (!is_transfer) {
        if (request.kind.form == Form::flush) link.flushed = link.proven;
        return rails().give_back(request);
    }
    if (!entry) {
        native.failed(request, rails());
        return rails().limits().can_cut ? void() : lose(request, failure.text);
    }
    Run& run = *entry->run;
    if (run.awaited == Run::while_open) request.stream->close_run(*this, run);
    if (rails().limits().can_cut) return void(++run.failed);
    if (run.kind != Run::gets) return lose(request, failure.text);
    if (run.completed + ++run.failed == run.awaited) lose(request, failure.text);
}

// Without a connection to cut, only a read is safe to repeat.
void Worker::lose(Request& transfer, const std::string& reason) {
    if (transfer.kind.form != Form::read) {
        current_call.routine = transfer.stream->routine;
        return job.fail_on(*transfer.link, reason,
                           "This provider cannot tell whether it took effect, so it cannot be sent again. Check the "
                           "link and that PE. With SHMEM_OFI_BATCH=all, work can move to another link.");
    }
    if (transfer.rare.run) transfer.rare.run->rewind(transfer, 0);
    native.take_back(transfer);
    transfer.stream->send_again(*this, transfer);
}

std::vector<Request*> Worker::in_flight_on(const Link& link) const {
    std::vector<Request*> found;
    for (const std::span<Request> pool : {requests.touched(), native.stripes()})
        for (Request& request : pool.first(link.has_work() ? pool.size() : 0))
            if (request.link == &link) found.push_back(&request);
    return found;
}

void Worker::resend_batches(const Link& link) {
    for (const Destination* destination : link.peer->destinations)
        if (destination)
            destination->sender.for_each_unanswered([&](Request& batch) {
                if (batch.link == &link) batch.stream->send_again(*this, batch);
            });
}

void Worker::close_due_links() {
    open_runs.for_each([&](Run& run) {
        if (!run.link->is_open() || run.link->is_down()) run.request->stream->close_run(*this, run);
    });
    while (Link* link = recovery.take_due(time_)) {
        rails().of(*link).traffic.paused += monitor.take_pause(*link, time_);
        if (!rails().limits().can_cut) {
            resend_batches(*link);
            continue;
        }
        drain(link->rails.local);
        rails().of(*link).rail.close(link->connection);
        drain(link->rails.local);
        close_runs();
        if (job.failover == 0 && link->has_work()) {
            for (const Request* transfer : in_flight_on(*link)) check_buffer(*transfer);
            job.fail_on(*link, "the connection broke");
        }
        if (!recovery.closed(*link, in_flight_on(*link), native, rails())) settle(*link, link->writes);
    }
}

// The link is closed at both ends, or no write is in doubt.
void Worker::settle(const Link& link, std::uint64_t writes_landed) {
    resend_batches(link);
    for (Request* transfer : in_flight_on(link)) {
        const bool has_landed = Recovery::has_landed(*transfer, writes_landed);
        if (!has_landed) check_buffer(*transfer);
        native.take_back(*transfer);
        has_landed ? transfer->stream->delivered(*this, *transfer) : transfer->stream->send_again(*this, *transfer);
    }
}

}  // namespace railshmem
