#include "network/issue.hpp"

#include "base/fresh_number.hpp"
#include "base/sanitizer.hpp"
#include "memory/executable.hpp"

namespace railshmem::issue {
namespace {

using Cost = BatchWriter::Cost;

Ticket ticket_of(Request& request) { return {&request, request.ticket}; }

void check_reach(const Stream& stream, Location place) {
    const Peer& peer = *stream.destination().peer;
    if (place.segment() == data_segment && !peer.same_executable) fail_for_other_executable(peer.pe);
}

// Batches.

// For a blocking put, a copy is always cheaper than waiting for the target.
bool is_copied(const Worker& worker, std::size_t size, Wait wait) {
    return size <= worker.largest_record ||
           (wait == Wait::yes && BatchWriter::put_cost(size).payload <= worker.payload_limit);
}

// A word may be a flag, which the target resets once it has seen it. It must not land a second time.
bool is_recorded(const StreamSet& set, std::size_t size, Wait wait) {
    return is_copied(set.worker, size, wait) &&
           (set.uses_batches() || (size <= sizeof(std::uint64_t) && set.worker.setup.provider.may_repeat_writes));
}

// A relayed batch never waits for a direct stream, whose PE may be stopped. So records go direct as long as a fence
// stands between them and unfinished direct work.
bool relays(const StreamSet& set, const Stream* direct, std::uint32_t number, std::uint64_t epoch) {
    if (number == 0 || set.prefers_gateways) return number != 0;
    const NodeStreams& node = set.nodes[number];
    const bool is_relaying = node.relay && !node.relay->is_idle();
    if (direct && !direct->is_idle()) return is_relaying && !direct->is_fenced(epoch);
    // A sender that is busy again does not open two more connections to each node first.
    return is_relaying || node.busy >= 2 || (node.relay && set.busy_count >= 3);
}

Request* open_batch_with_room(Worker& worker, Stream* stream, Cost cost) {
    Request* batch = stream ? stream->open_batch : nullptr;
    if (!batch || batch->writer.has_room(cost)) return batch;
    stream->close_batch(worker);
    worker.has_filled_batch = true;
    return nullptr;
}

// Has `write` add them to a batch. That leaves at once if its stream has no other, or if someone waits for it.
template <class Write>
[[gnu::always_inline]] inline Request* record(StreamSet& set, int pe, Location place, Cost cost, bool may_relay,
                                              Waiter waiter, const Write& write) {
    Worker& worker = set.worker;
    const std::uint64_t epoch = set.present_epoch();
    Stream* stream = set.to(pe);
    Spot spot{open_batch_with_room(worker, stream, cost)};
    if (const Nodes::Place target = worker.job.nodes.place_of(pe);
        may_relay && !spot.batch && relays(set, stream, target.node, epoch)) {
        stream = worker.relay(set, target.node);
        spot = {open_batch_with_room(worker, stream, cost), target.index};
    } else if (!stream) {
        stream = worker.stream(set, pe);
    }
    if (!stream) return nullptr;
    if (!stream->is_relay()) check_reach(*stream, place);

    // Someone probably waits for what follows a fence too. But a stream of those has to share messages.
    const bool is_fenced = spot.batch ? spot.batch->epoch != epoch : !stream->is_idle() && stream->starts_phase(epoch);
    bool leaves = waiter == Waiter::caller || (!set.is_in_session() && (set.is_control || stream->batches() == 0));
    if (!leaves && (waiter == Waiter::target || is_fenced) && worker.prompt_signals > 0 && !set.is_in_session()) {
        leaves = true;
        --worker.prompt_signals;
    }
    if (!spot.batch && leaves && waiter != Waiter::more &&
        std::max(cost.payload, cost.reply) <= sizeof ShortMessage::payload && !stream->is_relay()) {
        if (Request* batch = stream->take_short_batch(worker, epoch)) {
            write(Spot{batch});
            if (stream->send_short_batch(worker, *batch)) return batch;
        }
    }
    if (!spot.batch) {
        if (!stream->has_room(worker, {1, 1})) return nullptr;
        spot.batch = &stream->add(worker, epoch, Form::batch, outward, true);
    }
    spot.batch->holds_fence |= std::exchange(spot.batch->epoch, epoch) != epoch;
    spot.batch->targets |= std::uint64_t{1} << spot.index;
    write(spot);
    if (leaves) stream->hurry(worker);
    return spot.batch;
}

// Native operations.

// Adds the operation to a run. `refused` means that it has to go into the queue.
template <class Post>
Start add_to_run(Stream& stream, Run::Kind kind, Location place, std::size_t size, const Post& post) {
    Worker& worker = stream.set().worker;
    const std::uint64_t epoch = stream.set().present_epoch();
    if (Run* run = stream.runs[kind]; run && run->takes(place, epoch) && run->takes(size) && post(*run))
        return Start::started;
    if (!worker.native.suits_run(kind, size)) return Start::refused;
    Run* run = nullptr;
    if (const Start start = stream.open_run(worker, epoch, kind, place, run); start != Start::started) return start;
    const ForeignLeaks leaks;
    const bool reaches = run->reaches(place);
    if (reaches) post(*run);
    if (stream.start_run(worker, *run)) return Start::started;
    stream.flush(worker);
    return reaches && !stream.is_idle() ? Start::blocked : Start::refused;
}

Request& add_transfer(Stream& stream, Form form, Direction direction, const void* local, Location remote,
                      std::size_t size, bool needs_buffer = false) {
    Request& transfer = stream.add(stream.set().worker, stream.set().present_epoch(), form, direction, needs_buffer);
    transfer.kind.calls = 1;
    transfer.local = static_cast<std::byte*>(const_cast<void*>(local));
    transfer.remote = remote;
    transfer.ahead = transfer.size = size;
    return transfer;
}

// A transfer that continues one which still waits in the queue becomes part of it. Larger pieces cost less.
Request* extend(Stream& stream, Form form, const void* local, Location remote, std::size_t size) {
    Request* last = stream.last_queued(stream.set().present_epoch());
    if (!last || last->kind.form != form || last->kind.is_inline || last->rare.is_bound || last->rare.is_repeat ||
        last != stream.unfinished().last() || last->local + last->size != local ||
        (last->remote + last->size).bits != remote.bits)
        return nullptr;
    last->size += size;
    last->ahead = std::max(last->ahead, last->size);
    ++last->kind.calls;
    return last;
}

void leave_unattended(const Worker& worker, Request& transfer, Wait wait) {
    transfer.rare.is_unattended |= worker.setup.provider.offloads_rma && wait == Wait::no;
}

bool is_inline(std::size_t size) { return size <= sizeof Request::bytes; }
bool is_staged(const Worker& worker, std::size_t size, Wait wait) {
    return wait == Wait::yes && !is_inline(size) && is_copied(worker, size, wait);
}

Ticket add_put(Stream& stream, Location to, const void* source, std::size_t size, Wait wait) {
    const Worker& worker = stream.set().worker;
    // A write that a cut leaves half done is sent again whole, so it must not hold a put that its target has seen end.
    const bool may_be_cut = worker.job.failover > 0 && worker.setup.provider.connects;
    Request* transfer =
        wait == Wait::no && !is_inline(size) && !may_be_cut ? extend(stream, Form::write, source, to, size) : nullptr;
    if (!transfer)
        transfer = &add_transfer(stream, Form::write, outward, source, to, size, is_staged(worker, size, wait));
    leave_unattended(worker, *transfer, wait);
    transfer->kind.is_inline = is_inline(size) && Regions::in_grain(to.bits, size) == size;
    if (!is_inline(size) && !transfer->rare.buffer) return ticket_of(*transfer);
    transfer->local = is_inline(size) ? transfer->bytes.data() : transfer->rare.buffer->message.payload.data();
    std::memcpy(transfer->local, source, size);
    return {};
}

Request& add_atomic(Stream& stream, Location target, const Atomic& atomic, void* result) {
    Request& transfer = add_transfer(stream, Form::atomic, result ? inward : outward, result, target, atomic.size);
    transfer.kind.is_inline = true;
    transfer.op = atomic.op;
    transfer.words.set(atomic);
    if (result) stream.has_fetched();
    return transfer;
}

// Null while the launcher has yet to tell of the PE.
Stream* direct_stream(StreamSet& set, int pe, Location place) {
    Stream* stream = set.worker.stream(set, pe);
    if (stream) check_reach(*stream, place);
    return stream;
}

}  // namespace

Result put(StreamSet& set, int pe, Location to, const void* source, std::size_t size, Wait wait, bool has_more) {
    Worker& worker = set.worker;
    if (is_recorded(set, size, wait))
        return record(set, pe, to, BatchWriter::put_cost(size), size <= worker.largest_record,
                      has_more ? Waiter::more : Waiter::nobody, [&](Spot spot) { spot.put(to, source, size); })
                   ? Result(Ticket{})
                   : std::nullopt;
    Stream* stream = direct_stream(set, pe, to);
    if (!stream) return {};
    const Start start = add_to_run(*stream, Run::puts, to, size, [&](Run& run) { return run.put(to, source, size); });
    if (start == Start::started) return Ticket{};
    if (start == Start::blocked || !stream->has_room(worker, {1, is_staged(worker, size, wait)})) return {};
    return add_put(*stream, to, source, size, wait);
}

Result get(StreamSet& set, int pe, void* destination, Location from, std::size_t size, Wait wait, bool has_more) {
    Worker& worker = set.worker;
    if (size <= worker.largest_record && set.uses_batches()) {
        Request* batch = record(set, pe, from, BatchWriter::get_cost(size), wait == Wait::no,
                                has_more            ? Waiter::more
                                : wait == Wait::yes ? Waiter::caller
                                                    : Waiter::nobody,
                                [&](Spot spot) { spot.get(destination, from, size); });
        return batch ? Result(ticket_of(*batch)) : std::nullopt;
    }
    Stream* stream = direct_stream(set, pe, from);
    if (!stream) return {};
    const Start start =
        add_to_run(*stream, Run::gets, from, size, [&](Run& run) { return run.get(destination, from, size); });
    if (start != Start::refused)
        return start == Start::started ? Result(ticket_of(*stream->runs[Run::gets]->request)) : std::nullopt;
    Request* transfer = is_inline(size) ? nullptr : extend(*stream, Form::read, destination, from, size);
    if (!transfer && !stream->has_room(worker, {})) return {};
    if (!transfer) transfer = &add_transfer(*stream, Form::read, inward, destination, from, size);
    transfer->kind.is_inline = is_inline(size) && Regions::in_grain(from.bits, size) == size;
    leave_unattended(worker, *transfer, wait);
    return ticket_of(*transfer);
}

// An extra heap is mapped by no gateway, and its owner uses the CPU's atomics on it.
Result atomic(StreamSet& set, int pe, Location target, const Atomic& atomic, void* result, Waiter waiter) {
    if (!set.worker.job.info.native_atomics || target.is_extra()) {
        Request* batch = record(set, pe, target, BatchWriter::atomic_cost(result), !result && !target.is_extra(),
                                waiter, [&](Spot spot) { spot.atomic(target, atomic, result); });
        return batch ? Result(ticket_of(*batch)) : std::nullopt;
    }
    Stream* stream = direct_stream(set, pe, target);
    if (!stream) return {};
    const Run::Kind kind = result ? Run::fetches : Run::updates;
    const Start start = add_to_run(*stream, kind, target, atomic.size, [&](Run& run) {
        return result ? run.atomic<Run::fetches>(target, atomic, result)
                      : run.atomic<Run::updates>(target, atomic, result);
    });
    if (start != Start::refused)
        return start == Start::started ? Result(ticket_of(*stream->runs[kind]->request)) : std::nullopt;
    return stream->has_room(set.worker, {}) ? Result(ticket_of(add_atomic(*stream, target, atomic, result)))
                                            : std::nullopt;
}

Result put_signal(StreamSet& set, int pe, Location to, const void* source, std::size_t size, Location signal,
                  const Atomic& update, Wait wait) {
    Worker& worker = set.worker;
    const bool has_native_signal = worker.job.info.native_atomics;
    const std::size_t both = BatchWriter::put_cost(size).payload + BatchWriter::atomic_cost(false).payload;
    // One message holds both, so no fence is needed.
    if (set.is_control ||
        (set.uses_batches() && !has_native_signal && is_copied(worker, size, wait) && both <= worker.payload_limit))
        return record(set, pe, to.segment() == data_segment ? to : signal, {both, 0},
                      set.is_control ? set.prefers_gateways : size <= worker.largest_record, Waiter::target,
                      [&](Spot spot) {
                          if (size > 0) spot.put(to, source, size);
                          spot.atomic(signal, update, nullptr);
                      })
                   ? Result(Ticket{})
                   : std::nullopt;

    const bool is_in_batch = is_recorded(set, size, wait);
    Stream* stream = direct_stream(set, pe, to.segment() == data_segment ? to : signal);
    if (!stream ||
        !stream->has_room(worker, {2, unsigned{is_in_batch || is_staged(worker, size, wait)} + !has_native_signal}))
        return {};
    const auto add_batch = [&] { return Spot{&stream->add(worker, set.present_epoch(), Form::batch, outward, true)}; };
    Ticket ticket;
    is_in_batch ? add_batch().put(to, source, size) : void(ticket = add_put(*stream, to, source, size, wait));
    Request& data = *stream->unfinished().last();
    has_native_signal ? void(add_atomic(*stream, signal, update, nullptr))
                      : add_batch().atomic(signal, update, nullptr);
    stream->follow(worker, data, *stream->unfinished().last());
    return ticket;
}

// It has the form of an atomic, so that it enters by the same NIC, and a fence keeps it behind the fetches.
Result flush_fetches(StreamSet& set) {
    while (Stream* stream = set.unflushed.first()) {
        if (!stream->has_room(set.worker, {})) return {};
        set.epoch.store(fresh_number(), std::memory_order_relaxed);
        add_atomic(*stream, {}, {AtomicOp::write, 0, 0}, nullptr).kind.calls = 0;
        stream->needs_flush = false;
        set.unflushed.remove(stream);
    }
    return Ticket{};
}

Result transfer(StreamSet& set, int pe, const DeviceTransfer& piece) {
    Worker& worker = set.worker;
    const bool is_put = piece.direction == outward;
    const std::size_t size = piece.size;
    const bool suits_batch =
        !piece.is_local_on_device && !piece.is_remote_on_device &&
        (is_put ? is_recorded(set, size, Wait::no) : size <= worker.largest_record && set.uses_batches());
    Stream* stream = direct_stream(set, pe, piece.remote);
    if (!stream) return {};
    // A batch needs no keys, so on the host's memory it goes the usual way.
    const bool is_batch = piece.needs_target || suits_batch;
    const bool is_bound = !is_batch || piece.is_remote_on_device || piece.near != any_rail;
    Ticket ticket;
    Request* request = nullptr;
    if (is_batch) {
        // It is to look too long for a short batch, which would not wait for the near link.
        Cost cost = is_put ? BatchWriter::put_cost(size) : BatchWriter::get_cost(size);
        if (is_bound) cost.payload = std::max(cost.payload, sizeof(ShortMessage));
        request = record(set, pe, piece.remote, cost, false, Waiter::nobody, [&](Spot spot) {
            is_put ? spot.put(piece.remote, piece.local, size) : spot.get(piece.local, piece.remote, size);
        });
        if (!request) return {};
        if (!is_put) ticket = ticket_of(*request);
        if (is_bound) request->remote = piece.remote;
    } else {
        const bool may_copy = is_put && !piece.is_local_on_device;
        if (!stream->has_room(worker, {1, may_copy && is_staged(worker, size, Wait::yes)})) return {};
        ticket = may_copy ? add_put(*stream, piece.remote, piece.local, size, Wait::yes)
                          : ticket_of(add_transfer(*stream, is_put ? Form::write : Form::read, piece.direction,
                                                   piece.local, piece.remote, size));
        request = stream->unfinished().last();
        request->rare.writes_device = is_put && piece.is_remote_on_device;
        leave_unattended(worker, *request, Wait::no);
    }
    (is_batch && !is_put ? request->fetches : request->kind.calls) -= piece.continues;
    if (is_bound) request->rare.is_bound = true, request->near = piece.near;
    return ticket;
}

}  // namespace railshmem::issue
