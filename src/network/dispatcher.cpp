#include "network/dispatcher.hpp"

namespace railshmem {

void Dispatcher::advance(Stream& stream) {
    bool has_sent = false;
    while (Operation* operation = streams_.next(stream)) {
        const std::optional<Start> start = send_piece(stream, *operation);
        if (!start) return;
        // One that has had its turn lines up again, so that it is set aside behind those that have not.
        if (start != Start::started)
            return has_sent && streams_.has_ready() ? streams_.wake(stream) : streams_.set_aside(stream, *start);
        has_sent = true;
        if (operation->form != Form::batch && operation->unsent > 0) continue;
        streams_.sent_in_full(*operation);
        if (!flusher_.has_work()) continue;
        const auto is_awaited = [&](const Operation* one) { return one && one->ticket <= stream.channel->awaited; };
        if (operation->signal || (is_awaited(operation) && !is_awaited(stream.queue.first())))
            flusher_.flush(*stream.last_tried->peer);
    }
}

Urgency Dispatcher::urgency_of(const Operation& batch, const Link& link, Seconds time) const {
    const Stream& stream = *batch.stream;
    const bool is_stream = !batch.load().is_small() && (!batch.is_open() || link.peer->path_count > 1);
    if (is_stream || stream.operations > 4 || streams_.is_short_of_buffers() || balancer_.wants_timing(link, time))
        return Urgency::now;
    if (stream.channel->carries_notes) return Urgency::lazy;
    return batches_sent_ < quiet_expected_until_ ? Urgency::now : Urgency::soon;
}

Ordering::Verdict Dispatcher::judge(Stream& stream, const Operation& operation, const Peer& peer, Load load) {
    using Verdict = Ordering::Verdict;
    const Ordering& ordering = stream.ordering;
    if (ordering.admit(operation.form, links_keep_order_) == Verdict::anywhere) return Verdict::anywhere;
    volleys_.close(stream);
    const Verdict verdict = ordering.admit(operation.form, links_keep_order_);
    if (verdict == Verdict::anywhere) return verdict;
    const bool is_native = operation.form != Form::batch;
    // A transfer of several stripes does better to wait one round trip, and then have all rails.
    const bool wants_all_rails = is_native && peer.path_count > 1 && operation.unsent > load.size;
    // A word may be a flag. If both had to be sent again, the data would land once more after the flag was seen.
    // And a provider that copies one write after another puts no barrier between them.
    const bool is_at_risk = is_native && links_keep_order_ &&
                            ((job_.failover > 0 && operation.unsent <= sizeof(std::uint64_t)) || !stores_keep_order);
    if (verdict == Verdict::follow && !wants_all_rails && !is_at_risk && !operation.has_detour) return verdict;
    if (wants_all_rails || !ordering.awaits_acknowledgement(operation.form)) flusher_.flush(peer);
    return Verdict::wait;
}

// Returns nothing if a fence holds the piece back.
std::optional<Start> Dispatcher::send_piece(Stream& stream, Operation& operation) {
    using Verdict = Ordering::Verdict;
    if (!peers_.is_at_hand(stream.hop)) return Start::refused;
    const bool is_batch = operation.form == Form::batch;
    Peer& peer = peers_.target(stream.hop);
    const Load load = is_batch ? operation.load() : engine_.next_load(operation);
    const Verdict verdict = judge(stream, operation, peer, load);
    if (verdict == Verdict::wait) return {};

    const Seconds time = now();
    Link* const detour = operation.has_detour ? detours_.choose(peer, operation, load, time) : nullptr;
    if (operation.has_detour && !detour) return Start::refused;
    const bool is_chosen = verdict == Verdict::anywhere && !detour && (!peer.home || operation.form != Form::atomic);
    Link* const in_order = is_chosen                    ? &balancer_.choose(peer, load, time)
                           : detour                     ? detour
                           : verdict == Verdict::follow ? stream.ordering.link()
                                                        : peer.home;
    // If the gateway has changed, what we follow was sent again on the first path to the new one.
    Link& link = in_order->peer == &peer ? *in_order : *peer.links.front();
    stream.last_tried = &link;

    Start start = Start::refused;
    if (is_batch) {
        operation.after = links_keep_order_ ? stream.ordering.predecessor(in_order) : 0;
        start = messenger_.sender().send(operation, link, urgency_of(operation, link, time), time);
    } else if (messenger_.greeter().is_known(link) && (load.direction == inward || !volleys_.holds_back_writes(link))) {
        start = engine_.start(operation, link, time);
        if (start == Start::started && operation.form == Form::write && flusher_.is_needed()) flusher_.wrote(link);
    }
    if (start != Start::started) return start;
    if (is_chosen) balancer_.chosen(link, load, time);
    stream.ordering.sent(operation.form, in_order, operation.number);
    if (detour) balancer_.took_turn(link, load);
    // Nothing that a link carries later is sure to land after a write to a GPU.
    if (operation.writes_device) stream.ordering.scatter();
    if (!is_batch) return start;
    if (!stream.channel->carries_notes) stream.channel->aggregator.note_sent(last_sent_ = now());
    ++batches_sent_;
    calls_sent_ += operation.call_count();
    return start;
}

}  // namespace railshmem
