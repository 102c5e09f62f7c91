#include "network/network.hpp"

namespace railshmem {

using Lock = Worker::Lock;

Network::Network(Job job, Setup setup, std::function<void()> check_host)
    : job_(std::move(job)),
      setup_(std::move(setup)),
      failures_(job_, std::move(check_host)),
      crew_(job_, setup_, neighbourhood_, failures_),
      progress_(crew_, failures_) {
    // All atomics of a job take one form, since a NIC's and a CPU's need not exclude each other.
    const AtomicActor actor = setup_.provider.atomic_actor;
    const Batching batching = setup_.settings.batching;
    Card& card = job_.card;
    card.native_atomics = batching == Batching::off || (batching == Batching::automatic && actor == AtomicActor::nic);
    job_.failover = setup_.settings.failover_seconds;
    if (crew_.main_worker().ports()[0].rail().limits().pins_memory)
        card.regions = Regions(setup_.segments[heap_segment].size);
    for (std::size_t index = 0; index < card.rails.size(); ++index) {
        Port& port = crew_.main_worker().ports()[index];
        const Rail& rail = port.rail();
        if (!rail.limits().can_reopen) job_.failover = 0;
        card.native_atomics = card.native_atomics && rail.has_all_atomics();
        card.rails[index].endpoint = rail.endpoint_name();
        std::vector<RemoteKey>& keys = card.rails[index].keys;
        for (const Extent region : card.regions.of(setup_.segments))
            keys.push_back(port.expose(keys.size(), {region.base, region.size}));
    }
    job_.has_one_actor = card.native_atomics && actor != AtomicActor::cpu;
}

void Network::start(Islands islands, Neighbourhood neighbourhood) {
    job_.islands = std::move(islands);
    neighbourhood_ = std::move(neighbourhood);
}

void Network::send_probe(int pe, RailPair rails) {
    Worker& main = crew_.main_worker();
    const Lock lock(main.mutex());
    main.messenger().greeter().probe(main.peers().link(pe, 0, rails));
}

void Network::end_probes(RailSet bad) {
    left_out_ = bad;
    if (job_.failover == 0) crew_.retire(bad);
    const Lock lock(crew_.main_worker().mutex());
    crew_.main_worker().messenger().greeter().end_probes();
    failures_.enter(Failures::Phase::running);
}

void Network::close_channel(Channel* channel) {
    quiet(*channel);
    crew_.close_channel(*channel);
}

// After a call that may have sent a flag in a conversation, which only the main worker has.
void Network::listen(Channel& channel, Lock& lock) {
    Worker& main = crew_.main_worker();
    Conversation& conversation = main.conversation();
    const bool listens = conversation.should_listen();
    if (!conversation.is_holding()) main.flush(channel);
    main.issued();
    if (!listens || !conversation.is_on()) return;
    const Seconds start = now();
    const Responder& responder = main.messenger().responder();
    const std::uint64_t flags = responder.flags();
    Vigil::keep(
        crew_, main, lock, Vigil::Manner::aloof,
        [&] { return responder.flags() != flags || main.last_poll() - start > Conversation::patience; },
        [] { return "an answer"; });
    conversation.listened(responder.flags() - flags, main.calls());
    if (conversation.is_on()) return;
    // The program is about to spin, and would keep the core from the thread that is to take over.
    lock.unlock();
    main.attendance().hand_over();
    yield_cpu();
}

// The lock is let go only between attempts, so no attempt sees another thread's work half done.
template <class Attempt>
Ticket Network::issue(Channel& channel, Lock& lock, int pe, const Attempt& attempt) {
    Worker& worker = crew_.of(channel);
    Issuer::Result result;
    Vigil::keep(
        crew_, worker, lock, Vigil::Manner::aloof, [&] { return (result = attempt(worker.issuer())).has_value(); },
        [&] {
            const Stream* own = channel.stream(Hop::to(pe));
            if (!own) own = channel.islands[job_.islands.seat_of(pe).island].relay;
            const Stream* ahead = own ? own : worker.streams().active().first();
            return concat("room to send to PE ", pe, ahead ? ", behind " + worker.watchdog().describe(*ahead) : "");
        });
    return result.value_or(Ticket{});
}

template <class Attempt>
[[gnu::noinline]] void Network::carry_out(Channel& channel, int pe, Wait wait, bool is_flag, const Attempt& attempt) {
    Worker& worker = crew_.of(channel);
    Lock lock(worker.mutex(), std::adopt_lock);
    const Ticket ticket = issue(channel, lock, pe, attempt);
    crew_.note_user(channel);
    if (wait == Wait::no || ticket.is_done()) {
        const bool converses =
            is_flag && worker.conversation().is_on() && !channel.carries_notes && !channel.in_batch_session;
        return converses ? listen(channel, lock) : worker.issued();
    }
    worker.flush(channel);
    Vigil::keep(
        crew_, worker, lock, Vigil::Manner::helpful, [&] { return ticket.is_done(); },
        [&] { return worker.watchdog().describe(*ticket.operation->stream); });
}

// The quick ways take the lock by hand, and leave it to carry_out if they cannot finish.
[[gnu::noinline]] void Network::put_slowly(Channel& channel, int pe, Location to, const void* source, std::size_t size,
                                           Wait wait) {
    carry_out(channel, pe, wait, size <= sizeof(std::uint64_t),
              [&](Issuer& issuer) { return issuer.put(channel, pe, to, source, size, wait); });
}

void Network::record_put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait) {
    Worker& worker = crew_.of(channel);
    worker.mutex().lock();
    if (worker.issuer().append_record(channel, pe, to, source, size)) [[likely]]
        return worker.mutex().unlock();
    put_slowly(channel, pe, to, source, size, wait);
}

void Network::shoot_put(Channel& channel, int pe, Location to, const void* source, std::size_t size, Wait wait) {
    Worker& worker = crew_.of(channel);
    worker.mutex().lock();
    if (worker.issuer().append_shot(channel, pe, to, source, size)) [[likely]]
        return worker.mutex().unlock();
    put_slowly(channel, pe, to, source, size, wait);
}

[[gnu::noinline]] void Network::put_word_slowly(std::uint64_t word, int pe, Channel& channel, Location to) {
    put_slowly(channel, pe, to, &word, sizeof word, Wait::yes);
}

void Network::record_word(std::uint64_t word, int pe, Channel& channel, Location to) {
    Worker& worker = crew_.of(channel);
    worker.mutex().lock();
    if (worker.issuer().append_record(channel, pe, to, &word, sizeof word)) [[likely]]
        return worker.mutex().unlock();
    put_word_slowly(word, pe, channel, to);
}

// On a fast NIC these instructions are the message rate, so all that is unusual happens in other functions.
void Network::shoot_word(std::uint64_t word, int pe, Channel& channel, Location to) {
    SpinLock& mutex = crew_.of(channel).mutex();
    if (!mutex.try_lock()) [[unlikely]]
        return shoot_word_contended(word, pe, channel, to);
    Volley* volley = Volleys::find(channel, pe, Volley::words, to);
    Flight* flight = volley ? volley->load(to) : nullptr;
    if (!flight) [[unlikely]]
        return shoot_word_locked(word, pe, channel, to);
    flight->words.operand = word;
    if (Rail::fire_word(volley->aim, &flight->words.operand, &flight->context, to.bits + volley->to_address) == 0)
        [[likely]]
        return mutex.unlock();
    shoot_word_again(*flight);
}

[[gnu::noinline]] void Network::shoot_word_contended(std::uint64_t word, int pe, Channel& channel, Location to) {
    crew_.of(channel).mutex().lock();
    shoot_word_locked(word, pe, channel, to);
}

[[gnu::noinline]] void Network::shoot_word_locked(std::uint64_t word, int pe, Channel& channel, Location to) {
    Worker& worker = crew_.of(channel);
    if (worker.issuer().append_shot(channel, pe, to, &word, sizeof word)) return worker.mutex().unlock();
    const bool was_idle = channel.volleys.empty();
    if (worker.issuer().shoot_put(channel, pe, to, &word, sizeof word) != Volley::Shot::fired)
        return put_word_slowly(word, pe, channel, to);
    if (was_idle) {
        crew_.note_user(channel);
        worker.attendance().worked(true);
    }
    worker.mutex().unlock();
}

[[gnu::noinline]] void Network::shoot_word_again(Flight& flight) {
    Volley& volley = *static_cast<Volley*>(flight.owner);
    const std::uint64_t word = flight.words.operand;
    const Location to = flight.remote;
    volley.unload(flight);
    put_word_slowly(word, volley.link->peer->pe, *volley.channel, to);
}

[[gnu::noinline]] void Network::get_slowly(Channel& channel, int pe, void* destination, Location from, std::size_t size,
                                           Wait wait) {
    carry_out(channel, pe, wait, false,
              [&](Issuer& issuer) { return issuer.get(channel, pe, destination, from, size, wait); });
}

void Network::get(Channel& channel, int pe, void* destination, Location from, std::size_t size, Wait wait) {
    Worker& worker = crew_.of(channel);
    worker.mutex().lock();
    if (wait == Wait::no && worker.issuer().append_get(channel, pe, destination, from, size, wait).operation) [[likely]]
        return worker.mutex().unlock();
    get_slowly(channel, pe, destination, from, size, wait);
}

void Network::update(Channel& channel, int pe, Location target, AtomicOp op, std::uint8_t size, std::uint64_t operand) {
    Worker& worker = crew_.of(channel);
    worker.mutex().lock();
    if (worker.issuer().append_update(channel, pe, target, {op, size, operand})) [[likely]]
        return worker.mutex().unlock();
    carry_out(channel, pe, Wait::no, true, [=, &channel](Issuer& issuer) {
        return issuer.atomic(channel, pe, target, {op, size, operand}, nullptr, false);
    });
}

void Network::atomic(Channel& channel, int pe, Location target, const Atomic& atomic, void* result, Wait wait,
                     bool is_signal) {
    SpinLock& mutex = crew_.of(channel).mutex();
    mutex.lock();
    if (wait == Wait::no && job_.card.native_atomics && Issuer::append_native(channel, pe, target, atomic, result))
        return mutex.unlock();
    carry_out(channel, pe, wait, !result,
              [&](Issuer& issuer) { return issuer.atomic(channel, pe, target, atomic, result, is_signal); });
}

void Network::put_signal(Channel& channel, int pe, Location to, const void* source, std::size_t size, Location signal,
                         const Atomic& update, Wait wait) {
    crew_.of(channel).mutex().lock();
    carry_out(channel, pe, wait, true,
              [&](Issuer& issuer) { return issuer.put_signal(channel, pe, to, source, size, signal, update, wait); });
}

void Network::put_blocks(Channel& channel, int pe, Location to, const std::byte* source, Blocks blocks) {
    Worker& worker = crew_.of(channel);
    Lock lock(worker.mutex());
    std::uint64_t first_reader = 0;
    const std::size_t count = blocks.count;
    for (auto* local = const_cast<std::byte*>(source); blocks.count > 0; blocks.step(local, to)) {
        if (Issuer::batches(channel)) {
            if (worker.issuer().append_record(channel, pe, to, local, blocks.size)) [[likely]]
                continue;
        } else if (Volley* volley =
                       Volleys::find(channel, pe, worker.volleys().kind_of_put(blocks.size), to, blocks.size)) {
            const std::size_t left = volley->gather(local, to, blocks, setup_.provider.gathers_posts);
            if (left == 0) break;
            blocks.skip_to(left, local, to);
        }
        const Ticket ticket = issue(channel, lock, pe, [=, &channel, size = blocks.size](Issuer& issuer) {
            return issuer.put(channel, pe, to, local, size, Wait::yes);
        });
        if (first_reader == 0) first_reader = ticket.number;
        if (blocks.count < count) worker.issued();
    }
    crew_.note_user(channel);
    first_reader == 0 ? worker.issued() : await(channel, lock, pe, first_reader);
}

void Network::get_blocks(Channel& channel, int pe, std::byte* destination, Location from, Blocks blocks) {
    Worker& worker = crew_.of(channel);
    Lock lock(worker.mutex());
    std::uint64_t first = UINT64_MAX;
    for (const std::size_t count = blocks.count; blocks.count > 0; blocks.step(destination, from)) {
        if (Volley* volley =
                Issuer::batches(channel) ? nullptr : Volleys::find(channel, pe, Volley::gets, from, blocks.size)) {
            first = std::min(first, Issuer::ticket_of(*volley).number);
            const std::size_t left = volley->gather(destination, from, blocks, setup_.provider.gathers_posts);
            if (left == 0) break;
            blocks.skip_to(left, destination, from);
        }
        Ticket ticket = worker.issuer().append_get(channel, pe, destination, from, blocks.size, Wait::yes);
        if (!ticket.operation) [[unlikely]] {
            ticket = issue(channel, lock, pe, [=, &channel, size = blocks.size](Issuer& issuer) {
                return issuer.get(channel, pe, destination, from, size, Wait::yes);
            });
            if (blocks.count < count) worker.issued();
        }
        first = std::min(first, ticket.number);
    }
    await(channel, lock, pe, first);
}

// Waits for the operations that exist now and whose ticket is at least `from`.
void Network::await(Channel& channel, Lock& lock, int pe, std::uint64_t from) {
    Worker& worker = crew_.of(channel);
    worker.prepare_finish(channel);
    const auto oldest = [&, to = worker.streams().last_ticket()] {
        return worker.streams().oldest(channel, pe, from, to);
    };
    Vigil::keep(
        crew_, worker, lock, Vigil::Manner::helpful, [&] { return !oldest(); },
        [&] { return worker.watchdog().describe(*oldest()->stream); });
}

void Network::quiet(Channel& channel, int pe) {
    Worker& worker = crew_.of(channel);
    Lock lock(worker.mutex());
    if (channel.unfinished.empty()) return channel.aggregator.note_wait();
    worker.dispatcher().expect_quiet(true);
    await(channel, lock, pe, 0);
}

void Network::quiet_all_channels() {
    for (Channel* channel : crew_.channels())
        if (!channel->carries_notes) quiet(*channel);
}

void Network::flush(Channel& channel) {
    Worker& worker = crew_.of(channel);
    const Lock lock(worker.mutex());
    worker.flush(channel);
    worker.issued();
}

bool Network::poll() {
    bool is_active = false;
    const auto serve = [&](Worker& worker) {
        worker.dispatcher().expect_quiet(false);
        worker.flush_own(false);
        is_active |= worker.poll_in_passing();
    };
    crew_.visit_own(nullptr, serve);
    if (const Lock lock(crew_.main_worker().mutex(), std::try_to_lock); lock) serve(crew_.main_worker());
    return is_active;
}

void Network::nudge() {
    const auto flush = [](Worker& worker) { worker.flush_own(true); };
    crew_.visit_own(nullptr, flush);
    if (const Lock lock(crew_.main_worker().mutex(), std::try_to_lock); lock) flush(crew_.main_worker());
}

Lock Network::prepare_wait(bool is_for_program) {
    const auto prepare = [&](Worker& worker) {
        if (is_for_program) worker.dispatcher().expect_quiet(false);
        worker.flush_own(false);
    };
    crew_.visit_own(nullptr, prepare);
    Lock lock(crew_.main_worker().mutex());
    prepare(crew_.main_worker());
    if (is_for_program) crew_.main_worker().conversation().end();
    return lock;
}

std::vector<Network::RailTotals> Network::totals() {
    std::vector<RailTotals> totals(job_.card.rails.size());
    for (std::size_t number = 0; number < crew_.size(); ++number) {
        Worker& worker = crew_[number];
        const Lock lock(worker.mutex());
        worker.volleys().close_all();
        for (std::size_t rail = 0; rail < totals.size(); ++rail) {
            Port& port = worker.ports()[rail];
            RailTotals& sum = totals[rail];
            sum.traffic.operations += port.traffic().operations;
            for (const Direction direction : {outward, inward})
                sum.traffic.bytes[direction] += port.traffic().bytes[direction];
            sum.native_puts += port.rail().completed_puts();
            sum.native_gets += port.rail().completed_gets();
            sum.traffic.losses += port.traffic().losses;
            sum.traffic.returns += port.traffic().returns;
            sum.left_out = (left_out_ >> rail & 1) && sum.traffic.returns == 0;
        }
        for (const Way* way : worker.medic().lost_ways())
            if (way->state == Way::State::down || way->is_announced)
                ++totals[way->links.front()->rails.local].lost_ways;
        // Reading a counter makes progress, and may leave completions that no descriptor shows.
        worker.ports().suspect_all();
        worker.attendance().worked(true);
    }
    return totals;
}

Network::Counts Network::counts(Channel& channel) {
    const Lock lock(crew_.of(channel).mutex());
    crew_.of(channel).volleys().close(channel);
    Counts counts{channel.completed, channel.completed};
    channel.unfinished.for_each([&](const Operation& operation) {
        for (const Direction direction : {outward, inward}) counts.issued[direction] += operation.calls[direction];
    });
    return counts;
}

std::uint64_t Network::applied() const { return load_word(&neighbourhood_.registry(neighbourhood_.my_seat).applied); }

}  // namespace railshmem
