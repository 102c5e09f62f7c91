// The route's start-up, its waits and its counts.
#include "network/network.hpp"

namespace railshmem {

using Lock = Worker::Lock;

Network::Network(Job job, Setup setup) : job_(std::move(job)), setup_(std::move(setup)) {
    // All atomics of a job take one form, since a NIC's and a CPU's need not exclude each other.
    const AtomicActor actor = setup_.provider.atomic_actor;
    const Batching batching = setup_.settings.batching;
    Worker& main = workers_.main_worker();
    Rails& rails = main.rails();
    PeerInfo& info = job_.info;
    // Nothing tells whether an atomic had landed when a connection was cut.
    info.native_atomics = !rails.limits().can_cut &&
                          (batching == Batching::off || (batching == Batching::automatic && actor == AtomicActor::nic));
    job_.failover = setup_.settings.failover_seconds;
    if (rails.limits().pins_memory) info.regions = Regions(setup_.segments[heap_segment].size);
    for (std::size_t index = 0; index < info.rails.size(); ++index) {
        Rail& rail = rails[index].rail;
        info.native_atomics = info.native_atomics && rail.has_all_atomics();
        info.rails[index].endpoint = rail.name();
        for (const Extent region : info.regions.of(setup_.segments))
            info.rails[index].keys.push_back(rail.expose({region.base, region.size}));
    }
    job_.has_one_actor = info.native_atomics && actor != AtomicActor::cpu;
    if (batching == Batching::all ||
        (setup_.provider.prefers_batches && job_.failover > 0 && batching != Batching::off))
        job_.largest_whole = main.largest_record;
}

void Network::start(Nodes nodes, NodeMemory memory, HostRing ring) {
    job_.ring = std::move(ring);
    job_.nodes = std::move(nodes);
    memory_ = std::move(memory);
}

void Network::send_probe(int pe, RailPair rails) {
    Worker& main = workers_.main_worker();
    const Lock lock(main.mutex);
    main.probe(pe, rails);
}

void Network::end_probes(RailSet bad) {
    left_out_ = bad;
    if (job_.failover == 0) workers_.retire(bad);
    const Lock lock(workers_.main_worker().mutex);
    workers_.main_worker().end_probes();
    job_.enter(Job::Stage::running);
}

void Network::serve(Segment segment, NodeMemory::Extra extra, RailSet near) {
    const Lock lock(workers_.main_worker().mutex);
    memory_.extras[segment - segment_count] = extra;
    memory_.extra_rails[segment - segment_count] = near;
}

void Network::offer(Extent buffer) try { workers_.register_memory(buffer, {}); } catch (const Error&) {
    return;
}

void Network::close_streams(StreamSet* streams) {
    network::quiet(*streams);
    workers_.close_streams(*streams);
}

void Network::quiet_all() {
    for (StreamSet* streams : workers_.stream_sets())
        if (!streams->is_control) network::quiet(*streams);
}

void Network::wait_for_memory(FunctionRef<bool> done, FunctionRef<Awaited> describe, bool is_for_program,
                              bool advances_requests) {
    Lock lock = prepare_wait(is_for_program);
    workers_.wait_until(workers_.main_worker(), lock, true, done, describe, advances_requests);
}

bool Network::poll() {
    bool is_active = false;
    const auto serve = [&](Worker& worker) {
        worker.expects_quiet = false;
        worker.send_own_batches(false);
        is_active |= worker.poll_in_passing();
    };
    workers_.visit_own(nullptr, serve);
    if (const Lock lock(workers_.main_worker().mutex, std::try_to_lock); lock) serve(workers_.main_worker());
    return is_active;
}

void Network::nudge() {
    const auto send = [](Worker& worker) { worker.send_own_batches(true); };
    workers_.visit_own(nullptr, send);
    if (const Lock lock(workers_.main_worker().mutex, std::try_to_lock); lock) send(workers_.main_worker());
}

Lock Network::prepare_wait(bool is_for_program) {
    const auto prepare = [&](Worker& worker) {
        if (is_for_program) worker.expects_quiet = false;
        worker.send_own_batches(false);
    };
    workers_.visit_own(nullptr, prepare);
    Lock lock(workers_.main_worker().mutex);
    prepare(workers_.main_worker());
    return lock;
}

bool Network::send_aside(int pe, Location to, std::span<const std::byte> bytes, Location word, std::uint64_t value) {
    Worker& main = workers_.main_worker();
    const Lock lock(main.mutex);
    const bool has_room = main.send_aside(pe, to, bytes, word, value);
    main.issued();
    return has_room;
}

bool Network::is_aside_busy(int pe) {
    const Lock lock(workers_.main_worker().mutex);
    return workers_.main_worker().is_aside_busy(pe);
}

Health Network::health() {
    Health health;
    for (const RailInfo& rail : job_.info.rails) health.rails.push_back({rail.nic});
    std::array<unsigned, max_rails> bad_counts{};
    for (std::size_t number = 0; number < workers_.size(); ++number) {
        Worker& worker = workers_[number];
        const Lock lock(worker.mutex);
        for (std::size_t rail = 0; rail < health.rails.size(); ++rail) {
            const Traffic& traffic = worker.rails()[rail].traffic;
            health.rails[rail].bytes += traffic.bytes[outward] + traffic.bytes[inward];
            health.rails[rail].failures += traffic.losses;
        }
        for (Link* link : worker.monitor.troubled())
            if (link->health != Link::Health::up && link->watch().is_announced && ++bad_counts[link->rails.local] <= 16)
                health.bad_links.push_back({link->peer->pe, link->rails.local, link->rails.remote, !link->is_down()});
        worker.for_each_busy([&](const Stream& stream) {
            if (stream.stalled <= std::max(health.unanswered, tuning::call_period)) return;
            health.unanswered = stream.stalled;
            health.oldest_work = worker.watchdog.describe(stream);
        });
    }
    return health;
}

std::vector<Network::RailTotals> Network::totals() {
    std::vector<RailTotals> totals(job_.info.rails.size());
    for (std::size_t number = 0; number < workers_.size(); ++number) {
        Worker& worker = workers_[number];
        const Lock lock(worker.mutex);
        worker.close_runs();
        for (std::size_t rail = 0; rail < totals.size(); ++rail) {
            RailQueue& queue = worker.rails()[rail];
            const Traffic& traffic = queue.traffic;
            RailTotals& sum = totals[rail];
            sum.traffic.operations += traffic.operations;
            for (const Direction direction : {outward, inward})
                sum.traffic.bytes[direction] += traffic.bytes[direction];
            // One that proves writes is read from a cache, and so may be behind.
            const auto counted = queue.rail.limits().counted_write > 0 ? std::nullopt : queue.rail.counters();
            sum.native_puts += counted ? (*counted)[outward] : traffic.completed[outward];
            sum.native_gets +=
                counted ? (*counted)[inward] - std::min((*counted)[inward], queue.flushes) : traffic.completed[inward];
            sum.traffic.losses += traffic.losses;
            sum.traffic.returns += traffic.returns;
            sum.traffic.slowdowns += traffic.slowdowns;
            sum.traffic.paused += traffic.paused;
            sum.left_out = (left_out_ >> rail & 1) && sum.traffic.returns == 0;
        }
        for (Link* link : worker.monitor.troubled())
            totals[link->rails.local].links_down += link->health != Link::Health::up && link->watch().is_announced;
        // Reading a counter makes progress, and may leave completions that no descriptor shows.
        worker.rails().suspect(any_rail);
        worker.duty.worked([] { return true; });
    }
    return totals;
}

Network::Counts Network::counts(StreamSet& streams) {
    const Lock lock(streams.worker.mutex);
    streams.busy.for_each([&](Stream& stream) { stream.close_runs(streams.worker); });
    Counts counts{streams.completed, streams.completed};
    streams.busy.for_each([&](const Stream& stream) {
        stream.unfinished().for_each([&](const Request& request) {
            counts.issued[request.kind.direction] += request.kind.calls;
            counts.issued[inward] += request.fetches;
        });
    });
    return counts;
}

}  // namespace railshmem
