// Each operation takes its worker's lock by hand and tries the quick way. If that is not enough, it leaves the lock to
// carry_out.
#include "network/operations.hpp"

#include "base/fresh_number.hpp"
#include "network/issue.hpp"
#include "network/worker_pool.hpp"

namespace railshmem::network {
namespace {

using issue::find_run;
using issue::find_spot;
using issue::Spot;
using Lock = Worker::Lock;

void add(TicketRange& tickets, const Ticket& ticket) {
    if (ticket.request) tickets = {std::min(tickets.first, ticket.number), std::max(tickets.last, ticket.number)};
}

// The oldest unfinished request in the range that concerns the PE, or any PE if that is negative.
const Request* oldest(const StreamSet& streams, int pe, TicketRange tickets) {
    const Request* request = nullptr;
    if (pe < 0) {
        for (const Stream* stream = streams.busy.first(); stream && !request; stream = stream->in_set.next)
            request = stream->oldest(tickets.first, tickets.last);
        return request;
    }
    if (const Stream* direct = streams.to(pe)) request = direct->oldest(tickets.first, tickets.last);
    const Nodes::Place target = streams.worker.job.nodes.place_of(pe);
    const Stream* relay = streams.nodes[target.node].relay;
    return request || !relay ? request : relay->oldest(tickets.first, tickets.last, 1ULL << target.index);
}

Awaited describe_shortage(const StreamSet& streams, int pe) {
    const Worker& worker = streams.worker;
    const Stream* ahead = nullptr;
    worker.for_each_busy([&](const Stream& stream) { ahead = ahead ? ahead : &stream; });
    if (const Request* own = oldest(streams, pe, {0, UINT64_MAX})) ahead = own->stream;
    const Awaited cause = ahead ? worker.watchdog.describe(*ahead) : Awaited{"", pe};
    return {concat("room to send to PE ", pe, ahead ? ", behind " + cause.detail : ""), cause.pe};
}

// Adds as many of the blocks as the run takes, and returns how many are left. A post that announces more may be held
// until the next, so that one must be sure to be tried.
std::size_t add_blocks(Run& run, std::byte* local, Location remote, Blocks blocks, bool announces) {
    for (bool has_more = true; has_more; blocks.step(local, remote)) {
        has_more = blocks.count > 1 && run.next + 1 != run.end &&
                   run.reaches(remote + static_cast<std::size_t>(blocks.remote_stride));
        if (announces) Rail::announce_more(run.region, has_more);
        if (!(run.kind == Run::gets ? run.get(local, remote, blocks.size) : run.put(remote, local, blocks.size))) break;
    }
    if (announces) Rail::announce_more(run.region, false);
    return blocks.count;
}

DeviceTransfer as_batches(Direction direction, const void* local, Location remote) {
    return {.direction = direction,
            .local = static_cast<std::byte*>(const_cast<void*>(local)),
            .remote = remote,
            .size = 0,
            .needs_target = true};
}

// The lock is let go only between attempts, so no attempt sees another thread's work half done.
template <class Attempt>
[[gnu::always_inline]] inline Ticket issue_with_room(StreamSet& streams, Lock& lock, int pe, const Attempt& attempt) {
    issue::Result result = attempt();
    if (!result) [[unlikely]]
        streams.pool->wait_until(
            streams.worker, lock, false, [&] { return (result = attempt()).has_value(); },
            [&] { return describe_shortage(streams, pe); });
    streams.pool->note_user(streams.worker);
    return result.value_or(Ticket{});
}

[[gnu::noinline]] void await_and_unlock(StreamSet& streams, Ticket ticket) {
    Worker& worker = streams.worker;
    Lock lock(worker.mutex, std::adopt_lock);
    worker.send_batches(streams);
    streams.pool->wait_until(
        worker, lock, true, [&] { return ticket.is_done(); },
        [&] { return worker.watchdog.describe(*ticket.request->stream); });
}

void await(StreamSet& streams, Lock& lock, int pe, TicketRange tickets) {
    Worker& worker = streams.worker;
    worker.prepare_quiet(streams);
    streams.pool->wait_until(
        worker, lock, true, [&] { return !oldest(streams, pe, tickets); },
        [&] { return worker.watchdog.describe(*oldest(streams, pe, tickets)->stream); });
}

template <class Attempt>
[[gnu::always_inline]] inline void carry_out(StreamSet& streams, int pe, Wait wait, const Attempt& attempt) {
    Lock lock(streams.worker.mutex, std::adopt_lock);
    const Ticket ticket = issue_with_room(streams, lock, pe, attempt);
    if (wait == Wait::no || ticket.is_done()) return streams.worker.issued();
    lock.release();
    await_and_unlock(streams, ticket);
}

// A blocking call on a stream with nothing queued: one short message out, and its reply ends the wait. Returns false,
// and keeps the lock, if the call has to take the whole way.
template <class Write>
[[gnu::always_inline]] inline bool round_trip(StreamSet& streams, int pe, Location place, const Write& write) {
    Stream* stream = streams.to(pe);
    if (!stream || (place.segment() == data_segment && !stream->destination().peer->same_executable)) return false;
    Request* batch = stream->take_short_batch(streams.worker, streams.present_epoch());
    if (!batch) return false;
    write(Spot{batch});
    if (!stream->send_short_batch(streams.worker, *batch)) return false;
    await_and_unlock(streams, {batch, batch->ticket});
    return true;
}

[[gnu::noinline]] void put_slowly(StreamSet& streams, int pe, Location to, const void* source, std::size_t size,
                                  Wait wait) {
    if (size <= streams.worker.job.largest_whole)
        return carry_out(streams, pe, wait, [&] { return issue::put(streams, pe, to, source, size, wait); });
    streams.worker.mutex.unlock();
    transfer(streams, pe, as_batches(outward, source, to), {size});
}

[[gnu::noinline]] void put_word_slowly(StreamSet& streams, std::uint64_t word, std::size_t pe, Location to) {
    put_slowly(streams, static_cast<int>(pe), to, &word, sizeof word, Wait::yes);
}

[[gnu::noinline]] void put_word_contended(StreamSet& streams, std::uint64_t word, std::size_t pe, Location to) {
    put(streams, static_cast<int>(pe), to, &word, sizeof word, Wait::yes);
}

// The first native operation after a quiet. Returns false, and keeps the lock, if it has to take the whole way.
template <Run::Kind kind, class Post>
[[gnu::always_inline]] inline bool start_run(StreamSet& streams, int pe, Location place, std::size_t size,
                                             const Post& post) {
    Worker& worker = streams.worker;
    Stream* stream = streams.to(pe);
    Run* run = nullptr;
    if (!stream || !stream->is_idle() || place.segment() != heap_segment || !worker.native.suits_run(kind, size) ||
        stream->open_run(worker, streams.present_epoch(), kind, place, run) != Start::started)
        return false;
    if (run->reaches(place)) post(*run);
    if (!stream->start_run(worker, *run)) return false;
    streams.pool->note_user(worker);
    worker.duty.worked([] { return true; });
    worker.mutex.unlock();
    return true;
}

[[gnu::noinline, gnu::flatten]] void post_first_word(StreamSet& streams, std::uint64_t word, std::size_t pe,
                                                     Location to) {
    if (!start_run<Run::puts>(streams, static_cast<int>(pe), to, sizeof word,
                              [&](Run& run) { run.put(to, &word, sizeof word); }))
        put_word_slowly(streams, word, pe, to);
}

[[gnu::noinline]] void record_word(StreamSet& streams, std::uint64_t word, std::size_t pe, Location to) {
    const Spot spot = find_spot(streams, static_cast<int>(pe), to, BatchWriter::put_cost(sizeof word), true);
    if (!spot.batch) [[unlikely]]
        return put_word_slowly(streams, word, pe, to);
    spot.put(to, &word, sizeof word);
    streams.worker.mutex.unlock();
}

[[gnu::noinline]] void post_word_again(Run& run) {
    run.remove_put();
    put_word_slowly(run.request->stream->set(), run.next->words.operand, static_cast<std::size_t>(run.link->peer->pe),
                    run.next->remote);
}

[[gnu::noinline]] void get_slowly(StreamSet& streams, void* destination, Location from, std::size_t size, int pe,
                                  Wait wait) {
    if (size <= streams.worker.job.largest_whole)
        return carry_out(streams, pe, wait, [&] { return issue::get(streams, pe, destination, from, size, wait); });
    streams.worker.mutex.unlock();
    const TicketRange tickets = transfer(streams, pe, as_batches(inward, destination, from), {size});
    if (wait == Wait::yes) network::await(streams, pe, tickets);
}

[[gnu::noinline]] void get_and_wait(StreamSet& streams, void* destination, Location from, std::size_t size, int pe) {
    streams.worker.mutex.lock();
    if (size > sizeof ShortMessage::payload || !streams.uses_batches() ||
        !round_trip(streams, pe, from, [&](Spot spot) { spot.get(destination, from, size); }))
        get_slowly(streams, destination, from, size, pe, Wait::yes);
}

[[gnu::noinline]] void record_get(StreamSet& streams, void* destination, Location from, std::size_t size, int pe) {
    Worker& worker = streams.worker;
    worker.mutex.lock();
    const Spot spot =
        size <= worker.largest_record ? find_spot(streams, pe, from, BatchWriter::get_cost(size), true) : Spot{};
    if (!spot.batch) [[unlikely]]
        return get_slowly(streams, destination, from, size, pe, Wait::no);
    spot.get(destination, from, size);
    worker.mutex.unlock();
}

[[gnu::noinline]] void get_contended(StreamSet& streams, void* destination, Location from, std::size_t size, int pe) {
    streams.worker.mutex.lock();
    get_slowly(streams, destination, from, size, pe, Wait::no);
}

[[gnu::noinline, gnu::flatten]] void post_first_get(StreamSet& streams, void* destination, Location from,
                                                    std::size_t size, int pe) {
    if (!start_run<Run::gets>(streams, pe, from, size, [&](Run& run) { run.get(destination, from, size); }))
        get_slowly(streams, destination, from, size, pe, Wait::no);
}

[[gnu::always_inline]] inline void post_get(StreamSet& streams, void* destination, Location from, std::size_t size,
                                            int pe) {
    if (!streams.worker.mutex.try_lock()) [[unlikely]]
        return get_contended(streams, destination, from, size, pe);
    Run* run = find_run(streams, pe, Run::gets, from, size);
    if (!run) [[unlikely]]
        return post_first_get(streams, destination, from, size, pe);
    if (run->get(destination, from, size)) [[likely]]
        return run->mutex->unlock();
    get_slowly(run->request->stream->set(), run->next->local, run->next->remote, run->next->size, run->link->peer->pe,
               Wait::no);
}

[[gnu::noinline]] void atomic_slowly(StreamSet& streams, int pe, Location target, const Atomic& atomic, void* result,
                                     issue::Waiter waiter) {
    carry_out(streams, pe, waiter == issue::Waiter::caller ? Wait::yes : Wait::no,
              [&] { return issue::atomic(streams, pe, target, atomic, result, waiter); });
}

[[gnu::noinline]] void apply_and_wait(StreamSet& streams, int pe, Location target, const Atomic& atomic, void* result) {
    streams.worker.mutex.lock();
    if (!result || streams.worker.job.info.native_atomics ||
        !round_trip(streams, pe, target, [&](Spot spot) { spot.atomic(target, atomic, result); }))
        atomic_slowly(streams, pe, target, atomic, result, issue::Waiter::caller);
}

[[gnu::noinline]] void record_atomic(StreamSet& streams, int pe, Location target, const Atomic& atomic, void* result) {
    streams.worker.mutex.lock();
    const Spot spot = find_spot(streams, pe, target, BatchWriter::atomic_cost(result), false);
    if (!spot.batch) [[unlikely]]
        return atomic_slowly(streams, pe, target, atomic, result, issue::Waiter::nobody);
    spot.atomic(target, atomic, result);
    streams.worker.mutex.unlock();
}

template <Run::Kind kind>
[[gnu::noinline, gnu::flatten]] void post_first_atomic(StreamSet& streams, int pe, Location target,
                                                       const Atomic& atomic, void* result) {
    if (!start_run<kind>(streams, pe, target, atomic.size, [&](Run& run) { run.atomic<kind>(target, atomic, result); }))
        atomic_slowly(streams, pe, target, atomic, result, issue::Waiter::nobody);
}

template <Run::Kind kind>
[[gnu::noinline]] void post_atomic(StreamSet& streams, int pe, Location target, const Atomic& atomic, void* result) {
    if (!streams.worker.mutex.try_lock()) [[unlikely]]
        return network::atomic(streams, pe, target, atomic, result, Wait::no, true);
    Run* run = find_run(streams, pe, kind, target, 0);
    if (!run) [[unlikely]]
        return post_first_atomic<kind>(streams, pe, target, atomic, result);
    if (run->atomic<kind>(target, atomic, result)) [[likely]]
        return run->mutex->unlock();
    atomic_slowly(run->request->stream->set(), run->link->peer->pe, run->next->remote, atomic, run->next->local,
                  issue::Waiter::nobody);
}

[[gnu::always_inline]] inline void fetch(StreamSet& streams, int pe, Location target, const Atomic& atomic,
                                         void* result) {
    streams.worker.job.info.native_atomics ? post_atomic<Run::fetches>(streams, pe, target, atomic, result)
                                           : record_atomic(streams, pe, target, atomic, result);
}

[[gnu::noinline]] void fetch_word_unlocked(StreamSet& streams, void* result, Location target, std::uint64_t operand,
                                           int pe, AtomicOp op) {
    fetch(streams, pe, target, {op, sizeof operand, operand}, result);
}

[[gnu::noinline]] void post_first_fetch(StreamSet& streams, void* result, Location target, std::uint64_t operand,
                                        int pe, AtomicOp op) {
    post_first_atomic<Run::fetches>(streams, pe, target, {op, sizeof operand, operand}, result);
}

[[gnu::noinline]] void post_fetch_again(Run& run) {
    const Run::Entry& entry = *--run.next;
    atomic_slowly(run.request->stream->set(), run.link->peer->pe, entry.remote,
                  {entry.op, sizeof(std::uint64_t), entry.words.operand}, entry.local, issue::Waiter::nobody);
}

TicketRange move_blocks(StreamSet& streams, Lock& lock, int pe, Direction direction, std::byte* local, Location remote,
                        Blocks blocks) {
    Worker& worker = streams.worker;
    const std::size_t size = blocks.size;
    const bool is_put = direction == outward;
    const bool is_small = size <= worker.largest_record;
    TicketRange tickets;
    for (const std::size_t count = blocks.count; blocks.count > 0; blocks.step(local, remote)) {
        if (streams.uses_batches()) {
            if (is_put && is_small) {
                if (const Spot spot = find_spot(streams, pe, remote, BatchWriter::put_cost(size), true); spot.batch)
                    [[likely]] {
                    spot.put(remote, local, size);
                    continue;
                }
            } else if (is_small) {
                if (const Spot spot = find_spot(streams, pe, remote, BatchWriter::get_cost(size), false); spot.batch)
                    [[likely]] {
                    spot.get(local, remote, size);
                    add(tickets, {spot.batch, spot.batch->ticket});
                    continue;
                }
            }
        } else if (Run* run = find_run(streams, pe, is_put ? Run::puts : Run::gets, remote, size)) {
            if (!is_put) add(tickets, {run->request, run->request->ticket});
            const std::size_t left = add_blocks(*run, local, remote, blocks, worker.setup.provider.gathers_posts);
            if (left == 0) break;
            blocks.skip_to(left, local, remote);
        }
        add(tickets, issue_with_room(streams, lock, pe, [&] {
                return is_put ? issue::put(streams, pe, remote, local, size, Wait::yes, true)
                              : issue::get(streams, pe, local, remote, size, Wait::yes, true);
            }));
        if (blocks.count < count) worker.issued();
    }
    return tickets;
}

[[gnu::noinline]] void flush_fetches(StreamSet& streams, Lock& lock) {
    const Stream* first = streams.unflushed.first();
    if (!first) return;
    issue_with_room(streams, lock, first->destination().peer->pe, [&] { return issue::flush_fetches(streams); });
    streams.worker.issued();
}

}  // namespace

void put(StreamSet& streams, int pe, Location to, const void* source, std::size_t size, Wait wait) {
    Worker& worker = streams.worker;
    worker.mutex.lock();
    if (!streams.uses_batches()) {
        if (Run* run = find_run(streams, pe, Run::puts, to, size); run && run->put(to, source, size)) [[likely]]
            return worker.mutex.unlock();
    } else if (size <= worker.largest_record) {
        if (const Spot spot = find_spot(streams, pe, to, BatchWriter::put_cost(size), true); spot.batch) [[likely]]
            return spot.put(to, source, size), worker.mutex.unlock();
    }
    put_slowly(streams, pe, to, source, size, wait);
}

// On a fast NIC these instructions are the message rate, so all that is unusual happens in other functions.
void put_word(StreamSet& streams, std::uint64_t word, std::size_t pe, Location to) {
    if (!streams.worker.mutex.try_lock()) [[unlikely]]
        return put_word_contended(streams, word, pe, to);
    if (streams.uses_batches()) return record_word(streams, word, pe, to);
    const Stream* stream = streams.direct[pe];
    if (!stream || !stream->word_run->takes(to, streams.present_epoch())) [[unlikely]]
        return post_first_word(streams, word, pe, to);
    Run& run = *stream->word_run;
    Run::Entry& entry = run.add_put(to, sizeof word);
    entry.words.operand = word;
    if (Rail::write_word(run.region, &entry.words.operand, entry.context, to.bits + run.to_address) != 0) [[unlikely]]
        return post_word_again(run);
    run.mutex->unlock();
}

// A fence is more than the signal needs, but the data is in many batches.
void put_signal(StreamSet& streams, int pe, Location to, const void* source, std::size_t size, Location signal,
                const Atomic& update, Wait wait) {
    if (size > streams.worker.job.largest_whole && !streams.is_control) [[unlikely]] {
        put(streams, pe, to, source, size, wait);
        fence(streams);
        return atomic(streams, pe, signal, update, nullptr, Wait::no, true);
    }
    streams.worker.mutex.lock();
    carry_out(streams, pe, wait,
              [&] { return issue::put_signal(streams, pe, to, source, size, signal, update, wait); });
}

std::size_t largest_control(const StreamSet& streams) { return streams.worker.payload_limit - 48; }

void get(StreamSet& streams, void* destination, Location from, std::size_t size, int pe, Wait wait) {
    if (wait == Wait::yes) return get_and_wait(streams, destination, from, size, pe);
    streams.uses_batches() ? record_get(streams, destination, from, size, pe)
                           : post_get(streams, destination, from, size, pe);
}

void update(StreamSet& streams, int pe, Location target, AtomicOp op, std::uint8_t size, std::uint64_t operand) {
    Worker& worker = streams.worker;
    if (worker.job.info.native_atomics)
        return post_atomic<Run::updates>(streams, pe, target, {op, size, operand}, nullptr);
    worker.mutex.lock();
    const Spot spot = find_spot(streams, pe, target, BatchWriter::atomic_cost(false), true);
    if (!spot.batch) [[unlikely]]
        return atomic_slowly(streams, pe, target, {op, size, operand}, nullptr, issue::Waiter::nobody);
    spot.atomic(target, {op, size, operand}, nullptr);
    worker.mutex.unlock();
}

void fetch_word(StreamSet& streams, void* result, Location target, std::uint64_t operand, int pe, AtomicOp op) {
    if (!streams.worker.job.info.native_atomics || !streams.worker.mutex.try_lock())
        return fetch_word_unlocked(streams, result, target, operand, pe, op);
    Run* run = find_run(streams, pe, Run::fetches, target, 0);
    if (!run) [[unlikely]]
        return post_first_fetch(streams, result, target, operand, pe, op);
    if (run->fetch_word(result, target, operand, op)) [[likely]]
        return run->mutex->unlock();
    post_fetch_again(*run);
}

void atomic(StreamSet& streams, int pe, Location target, const Atomic& atomic, void* result, Wait wait,
            bool is_signal) {
    if (wait == Wait::yes) return apply_and_wait(streams, pe, target, atomic, result);
    if (result && !is_signal) return fetch(streams, pe, target, atomic, result);
    streams.worker.mutex.lock();
    atomic_slowly(streams, pe, target, atomic, result, is_signal ? issue::Waiter::target : issue::Waiter::nobody);
}

void put_blocks(StreamSet& streams, int pe, Location to, const std::byte* source, Blocks blocks) {
    if (blocks.size > streams.worker.job.largest_whole)
        return void(transfer(streams, pe, as_batches(outward, source, to), blocks));
    Lock lock(streams.worker.mutex);
    const TicketRange tickets = move_blocks(streams, lock, pe, outward, const_cast<std::byte*>(source), to, blocks);
    tickets.last == 0 ? streams.worker.issued() : await(streams, lock, pe, tickets);
}

void get_blocks(StreamSet& streams, int pe, std::byte* destination, Location from, Blocks blocks) {
    if (blocks.size > streams.worker.job.largest_whole)
        return await(streams, pe, transfer(streams, pe, as_batches(inward, destination, from), blocks));
    Lock lock(streams.worker.mutex);
    await(streams, lock, pe, move_blocks(streams, lock, pe, inward, destination, from, blocks));
}

TicketRange transfer(StreamSet& streams, int pe, DeviceTransfer first, Blocks blocks) {
    Lock lock(streams.worker.mutex);
    first.needs_target |= streams.worker.job.largest_whole != SIZE_MAX;
    const std::size_t most = first.needs_target ? issue::largest_piece(streams.worker) : blocks.size;
    TicketRange tickets;
    for (; blocks.count > 0; blocks.step(first.local, first.remote)) {
        for (std::size_t at = 0; at < blocks.size; at += most) {
            DeviceTransfer piece = first;
            piece.local += at;
            piece.remote = piece.remote + at;
            piece.continues |= at > 0;
            piece.size = std::min(most, blocks.size - at);
            add(tickets, issue_with_room(streams, lock, pe, [&] { return issue::transfer(streams, pe, piece); }));
            streams.worker.issued();
        }
    }
    return tickets;
}

void await(StreamSet& streams, int pe, TicketRange tickets) {
    if (tickets.last == 0) return;
    Lock lock(streams.worker.mutex);
    if (oldest(streams, pe, tickets)) await(streams, lock, pe, tickets);
}

void fence(StreamSet& streams) {
    if (streams.worker.setup.provider.caches_fetches) [[unlikely]] {
        Lock lock(streams.worker.mutex);
        flush_fetches(streams, lock);
    }
    streams.epoch.store(fresh_number(), std::memory_order_relaxed);
}

void quiet(StreamSet& streams, int pe) {
    Worker& worker = streams.worker;
    Lock lock(worker.mutex);
    if (!streams.unflushed.empty()) [[unlikely]]
        flush_fetches(streams, lock);
    if (streams.busy.empty()) return void(worker.prompt_signals = tuning::prompt_signals);
    worker.expects_quiet = true;
    await(streams, lock, pe, {0, worker.last_ticket});
}

std::uint64_t begin_quiet(StreamSet& streams) {
    Worker& worker = streams.worker;
    const Lock lock(worker.mutex);
    if (streams.busy.empty()) return 0;
    worker.expects_quiet = true;
    worker.prepare_quiet(streams);
    worker.issued();
    return worker.last_ticket;
}

bool is_quiet(StreamSet& streams, std::uint64_t mark) {
    const Lock lock(streams.worker.mutex);
    return !oldest(streams, -1, {0, mark});
}

void flush(StreamSet& streams) {
    const Lock lock(streams.worker.mutex);
    streams.worker.send_batches(streams);
    streams.worker.issued();
}

}  // namespace railshmem::network
