// Turns calls into operations. Whatever waits lets go of the lock, so a stream is looked up anew after each wait.
#include "memory/executable.hpp"
#include "network/network.hpp"

namespace railshmem {
namespace {

// Above this, copying into and out of a message costs more than an operation of its own.
constexpr std::size_t largest_record = 8 << 10;

}  // namespace

inline bool Network::batches(const Channel& channel) const {
    return batches_by_default_ || channel.carries_notes ||
           (channel.in_batch_session.load(std::memory_order_relaxed) && batching_ != Batching::off);
}

// For a blocking put, a copy is always cheaper than waiting for the target.
inline bool Network::is_copied(std::size_t size, Wait wait) const {
    return size <= payload_limit_ - 8 && (size <= largest_record || wait == Wait::yes);
}

inline void Network::check_reach(const Peer& peer, Location location) const {
    if (!peer.same_executable && location.segment() == data_segment) [[unlikely]]
        fail_for_other_executable(peer.pe);
}

Operation& Network::start_operation(Lock& lock, Channel& channel, int pe, Location location, Form form,
                                    bool needs_buffer) {
    Stream*& stream = channel.streams[static_cast<std::size_t>(pe)];
    const auto has_room = [&] {
        if (operations_.available() == 0 || (needs_buffer && buffers_.available() == 0)) return false;
        return !stream ||
               (stream->operations < operations_per_stream && (!needs_buffer || stream->buffers < buffers_per_stream));
    };
    wait(lock, has_room,
         [&] { return concat("room to send to PE ", pe, ", behind ", describe(stream ? *stream : *active_.first())); });

    const std::uint64_t fences = channel.fences.load(std::memory_order_relaxed);
    if (!stream) {
        stream = &(*streams_.take() = {});
        stream->channel = &channel;
        stream->peer = &peers_.target(pe);
        active_.append(stream);
    }
    check_reach(*stream->peer, location);
    Operation& operation = *operations_.take();
    operation.buffer = needs_buffer ? buffers_.take() : nullptr;
    operation.unanswered = false;
    operation.signal = nullptr;
    operation.form = form;
    operation.follows_fence = stream->fence_pending || stream->fences != fences;
    operation.pending = 0;
    operation.ticket = ++last_ticket_;
    operation.stream = stream;
    operation.routine = current_routine;
    operation.remote = location;
    operation.unsent = 1;

    stream->open = nullptr;
    stream->fences = fences;
    stream->fence_pending = false;
    stream->was_idle = false;
    stream->buffers += needs_buffer;
    ++stream->operations;
    if (stream->queue.empty()) backlog_.append(stream);
    stream->queue.append(&operation);
    channel.unfinished.append(&operation);
    note_activity();
    return operation;
}

Operation& Network::start_native_atomic(Lock& lock, Channel& channel, int pe, Location target, const Atomic& atomic,
                                        void* result) {
    Operation& operation = start_operation(lock, channel, pe, target, Form::atomic, false);
    operation.local = static_cast<std::byte*>(result);
    operation.atomic = atomic;
    operation.unsent = atomic.size;
    return operation;
}

[[gnu::noinline]] Stream& Network::start_batch(Lock& lock, Channel& channel, int pe, Location location) {
    if (Stream* full = channel.streams[static_cast<std::size_t>(pe)]; full && full->open) {
        full->open = nullptr;
        advance(*full);
        poll();  // A program that only streams still has to serve others.
    }
    Operation& operation = start_operation(lock, channel, pe, location, Form::batch, true);
    operation.batch.start({operation.buffer->payload.data(), payload_limit_});
    Stream& stream = *operation.stream;
    stream.open = &operation;
    ++stream.batches;
    stream.was_idle =
        channel.carries_notes || (stream.batches == 1 && !channel.in_batch_session.load(std::memory_order_relaxed));
    return stream;
}

[[gnu::always_inline]] inline Stream& Network::batch_with_room(Lock& lock, Channel& channel, int pe, Location location,
                                                               BatchWriter::Cost cost) {
    Stream* stream = channel.streams[static_cast<std::size_t>(pe)];
    if (!stream || !stream->open || !stream->open->batch.has_room(cost)) [[unlikely]]
        return start_batch(lock, channel, pe, location);
    check_reach(*stream->peer, location);
    // Records are applied in order, so a fence inside a batch only concerns the operations around the batch.
    if (const std::uint64_t fences = channel.fences.load(std::memory_order_relaxed); fences != stream->fences) {
        stream->fences = fences;
        stream->fence_pending = stream->open->follows_fence = true;
    }
    return *stream;
}

inline void Network::launch_if_idle(Channel& channel, int pe) {
    Stream* stream = channel.streams[static_cast<std::size_t>(pe)];
    if (!stream || !stream->was_idle) [[likely]]
        return;
    stream->was_idle = false;
    stream->open = nullptr;
    advance(*stream);
}

// A transfer that continues one which still waits in the queue becomes part of it. Larger pieces cost less.
Network::Ticket Network::extend(Channel& channel, int pe, Form form, const void* local, Location remote,
                                std::size_t size) {
    const Stream* stream = channel.streams[static_cast<std::size_t>(pe)];
    Operation* last = stream ? stream->queue.last() : nullptr;
    if (!last || last != channel.unfinished.last() || last->form != form || last->local + last->unsent != local ||
        (last->remote + last->unsent).bits != remote.bits ||
        stream->fences != channel.fences.load(std::memory_order_relaxed))
        return {};
    last->unsent += size;
    return {last, last->ticket};
}

Network::Ticket Network::launch(Operation& operation) {
    const Ticket ticket{&operation, operation.ticket};
    advance(*operation.stream);
    return ticket;
}

// Returns the operation that still needs the source, if one does.
[[gnu::always_inline]] inline Network::Ticket Network::issue_put(Lock& lock, Channel& channel, int pe, Location to,
                                                                 const void* source, std::size_t size, Wait wait) {
    // A word may be a flag, which the target resets once it has seen it. It must not land a second time.
    if (is_copied(size, wait) && (batches(channel) || (size <= 8 && provider_.may_repeat_writes))) [[likely]] {
        batch_with_room(lock, channel, pe, to, BatchWriter::put_cost(size)).open->batch.put(to, source, size);
        return {};
    }
    const bool is_tiny = size <= sizeof Operation::small_source;
    const bool is_staged = is_copied(size, wait) && !is_tiny && wait == Wait::yes;
    if (wait == Wait::no && !is_tiny)
        if (const Ticket ticket = extend(channel, pe, Form::write, source, to, size); ticket.first) return ticket;
    Operation& operation = start_operation(lock, channel, pe, to, Form::write, is_staged);
    operation.local = static_cast<std::byte*>(const_cast<void*>(source));
    if (is_tiny || is_staged) {
        operation.local = is_tiny ? operation.small_source.data() : operation.buffer->payload.data();
        std::memcpy(operation.local, source, size);
    }
    operation.unsent = size;
    const Ticket ticket = launch(operation);
    return is_tiny || is_staged ? Ticket{} : ticket;
}

[[gnu::always_inline]] inline Network::Ticket Network::issue_get(Lock& lock, Channel& channel, int pe,
                                                                 void* destination, Location from, std::size_t size) {
    if (size <= std::min(largest_record, payload_limit_) && batches(channel)) [[likely]] {
        Operation& operation = *batch_with_room(lock, channel, pe, from, BatchWriter::get_cost(size)).open;
        operation.batch.get(destination, from, size);
        return {&operation, operation.ticket};
    }
    if (const Ticket ticket = extend(channel, pe, Form::read, destination, from, size); ticket.first) return ticket;
    Operation& operation = start_operation(lock, channel, pe, from, Form::read, false);
    operation.local = static_cast<std::byte*>(destination);
    operation.unsent = size;
    return launch(operation);
}

[[gnu::always_inline]] inline Network::Ticket Network::issue_atomic(Lock& lock, Channel& channel, int pe,
                                                                    Location target, const Atomic& atomic,
                                                                    void* result) {
    if (!card_.native_atomics || channel.carries_notes) [[likely]] {
        Operation& operation = *batch_with_room(lock, channel, pe, target, BatchWriter::atomic_cost(result)).open;
        operation.batch.atomic(target, atomic, result);
        return {&operation, operation.ticket};
    }
    return launch(start_native_atomic(lock, channel, pe, target, atomic, result));
}

// Follows the put that was just issued with an atomic in an operation of its own.
void Network::issue_signal(Lock& lock, Channel& channel, int pe, Location target, const Atomic& update) {
    Operation* open = channel.streams[static_cast<std::size_t>(pe)]->open;
    Operation& data = open ? *open : *channel.unfinished.last();
    const std::uint64_t ticket = data.ticket;
    Operation& signal = card_.native_atomics ? start_native_atomic(lock, channel, pe, target, update, nullptr)
                                             : *start_batch(lock, channel, pe, target).open;
    if (signal.form == Form::batch) signal.batch.atomic(target, update, nullptr);
    Stream& stream = *signal.stream;
    stream.open = nullptr;
    stream.was_idle = false;
    // A lone signal is quickest behind a fence, where it may follow its data at once. Among other work, fences would
    // let one transfer go at a time, so the signal steps out of the queue until its data is delivered.
    if (stream.operations > 2 && data.ticket == ticket && !signal.follows_fence) {
        data.signal = &signal;
        stream.held_signals += data.unsent == 0;
        dequeue(signal);
    } else {
        signal.follows_fence = true;
    }
    advance(stream);
}

void Network::await(Lock& lock, Ticket ticket) {
    const Operation& operation = *ticket.first;
    wait(lock, [&] { return operation.ticket != ticket.second; }, [&] { return describe(*operation.stream); });
}

// Waits for the operations that exist now and whose ticket is at least `from`.
void Network::await_channel(Lock& lock, Channel& channel, int pe, std::uint64_t from) {
    const auto oldest = [&, last = last_ticket_]() -> const Operation* {
        for (const Operation* operation = channel.unfinished.first(); operation && operation->ticket <= last;
             operation = operation->in_channel.next)
            if (operation->ticket >= from && (pe < 0 || operation->stream->peer->pe == pe)) return operation;
        return nullptr;
    };
    wait(lock, [&] { return !oldest(); }, [&] { return describe(*oldest()->stream); });
}

void Network::put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait) {
    Lock lock(lock_);
    const Ticket ticket = issue_put(lock, channel, pe, to, source, size, wait);
    launch_if_idle(channel, pe);
    if (ticket.first && wait == Wait::yes) await(lock, ticket);
}

void Network::get(Channel& channel, int pe, void* destination, Location from, std::size_t size, Wait wait) {
    Lock lock(lock_);
    const Ticket ticket = issue_get(lock, channel, pe, destination, from, size);
    launch_if_idle(channel, pe);
    if (wait == Wait::yes) await(lock, ticket);
}

void Network::put_blocks(Channel& channel, int pe, Location to, const std::byte* source, const Blocks& blocks) {
    Lock lock(lock_);
    std::uint64_t first_reader = 0;
    for (std::size_t left = blocks.count; left > 0; --left) {
        const Ticket ticket = issue_put(lock, channel, pe, to, source, blocks.size, Wait::yes);
        if (first_reader == 0) first_reader = ticket.second;
        source += blocks.local_stride;
        to = to + static_cast<std::size_t>(blocks.remote_stride);
    }
    launch_if_idle(channel, pe);
    if (first_reader != 0) await_channel(lock, channel, pe, first_reader);
}

void Network::get_blocks(Channel& channel, int pe, std::byte* destination, Location from, const Blocks& blocks) {
    Lock lock(lock_);
    std::uint64_t first = 0;
    for (std::size_t left = blocks.count; left > 0; --left) {
        const Ticket ticket = issue_get(lock, channel, pe, destination, from, blocks.size);
        if (first == 0) first = ticket.second;
        destination += blocks.local_stride;
        from = from + static_cast<std::size_t>(blocks.remote_stride);
    }
    await_channel(lock, channel, pe, first);
}

void Network::atomic(Channel& channel, int pe, Location target, const Atomic& atomic, void* result, Wait wait) {
    Lock lock(lock_);
    const Ticket ticket = issue_atomic(lock, channel, pe, target, atomic, result);
    launch_if_idle(channel, pe);
    if (wait == Wait::yes) await(lock, ticket);
}

void Network::put_signal(Channel& channel, int pe, Location to, const void* source, std::size_t size, Location signal,
                         const Atomic& update, Wait wait) {
    Lock lock(lock_);
    const std::size_t both = BatchWriter::put_cost(size).payload + BatchWriter::atomic_cost(false).payload;
    if (channel.carries_notes ||
        (batches(channel) && !card_.native_atomics && is_copied(size, wait) && both <= payload_limit_)) {
        // One message holds both, so no fence is needed.
        const Stream& stream = batch_with_room(lock, channel, pe, to, {both, 0});
        check_reach(*stream.peer, signal);
        if (size > 0) stream.open->batch.put(to, source, size);
        stream.open->batch.atomic(signal, update, nullptr);
        return launch_if_idle(channel, pe);
    }
    const Ticket ticket = issue_put(lock, channel, pe, to, source, size, wait);
    issue_signal(lock, channel, pe, signal, update);
    if (ticket.first && wait == Wait::yes) await(lock, ticket);
}

void Network::quiet(Channel& channel, int pe) {
    Lock lock(lock_);
    if (channel.unfinished.empty()) return;
    quiet_expected_ = true;
    await_channel(lock, channel, pe);
}

void Network::quiet_all_channels() {
    Lock lock(lock_);
    quiet_expected_ = true;
    for (Channel& channel : channels_)
        if (!channel.carries_notes) await_channel(lock, channel, -1);
}

}  // namespace railshmem
