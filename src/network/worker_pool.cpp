#include "network/worker_pool.hpp"

namespace railshmem {

WorkerPool::WorkerPool(const Job& job, const Setup& setup, const NodeMemory& memory)
    : job_(job), setup_(setup), memory_(memory), limit_(std::min(1 + setup.spare_workers, max_workers)) {
    add_worker();
}

void WorkerPool::add_worker() {
    const std::size_t number = size();
    auto worker = std::make_unique<Worker>(static_cast<unsigned>(number), job_, setup_, memory_, alarm_);
    worker->rails().retire(retired_);
    // Nobody addresses a spare worker's memory, but it sends from there.
    if (number > 0)
        for (const Extent region : job_.info.regions.of(setup_.segments))
            worker->rails().register_local({region.base, region.size});
    for (const auto& [memory, residence] : registered_)
        worker->rails().register_local({memory.base, memory.size}, residence);
    workers_[number] = std::move(worker);
    size_.store(number + 1, std::memory_order_release);
}

void WorkerPool::retire(RailSet rails) {
    const std::lock_guard guard(mutex_);
    retired_ = rails;
    for (std::size_t number = 0; number < size(); ++number) {
        const Worker::Lock lock(workers_[number]->mutex);
        workers_[number]->rails().retire(rails);
    }
}

void WorkerPool::register_memory(Extent memory, const Residence& residence, std::optional<std::size_t> extra) {
    const std::lock_guard guard(mutex_);
    const std::span bytes(memory.base, memory.size);
    for (std::size_t number = 0; number < size(); ++number) {
        const Worker::Lock lock(workers_[number]->mutex);
        Rails& rails = workers_[number]->rails();
        if (number > 0 || !extra)
            rails.register_local(bytes, residence);
        else
            for (std::size_t rail = 0; rail < rails.size(); ++rail)
                rails[rail].extra_keys[*extra] = rails[rail].rail.expose(bytes, residence);
    }
    registered_.emplace_back(memory, residence);
}

// Contexts share the spare workers once there can be no more.
unsigned WorkerPool::find_spare() {
    const auto least_used = [&] {
        const auto first = set_counts_.begin();
        return size() == 1 ? 0U : static_cast<unsigned>(std::min_element(first + 1, first + size()) - first);
    };
    if (size() < limit_ && (size() == 1 || set_counts_[least_used()] > 0)) {
        try {
            add_worker();
        } catch (const Error& error) {
            limit_ = size();
            warn("further private contexts will share endpoints, which is slower: ", error.what());
        }
    }
    return least_used();
}

StreamSet& WorkerPool::open_streams(Purpose purpose) {
    const std::lock_guard guard(mutex_);
    const unsigned number = purpose == Purpose::exclusive ? find_spare() : 0;
    const Batching asked = setup_.settings.batching;
    const Batching batching = asked == Batching::all || (asked == Batching::automatic && !setup_.provider.offloads_rma)
                                  ? Batching::on
                                  : asked;
    StreamSet& streams =
        sets_.try_emplace(++sets_opened_, *workers_[number], job_.nodes, purpose >= Purpose::control, batching)
            .first->second;
    if (purpose == Purpose::mail) streams.in_batch_session = streams.prefers_gateways = true;
    streams.pool = this;
    streams.serial = sets_opened_;
    ++set_counts_[number];
    return streams;
}

void WorkerPool::close_streams(StreamSet& streams) {
    const std::lock_guard guard(mutex_);
    Worker& worker = streams.worker;
    const Worker::Lock lock(worker.mutex);
    worker.unlist(streams);
    --set_counts_[worker.number];
    sets_.erase(sets_.find(streams.serial));
}

std::vector<StreamSet*> WorkerPool::stream_sets() {
    const std::lock_guard guard(mutex_);
    std::vector<StreamSet*> all;
    for (auto& [serial, streams] : sets_) all.push_back(&streams);
    return all;
}

bool WorkerPool::help(const Worker& waited_at) {
    bool is_active = false;
    visit_own(&waited_at, [&](Worker& other) { is_active |= other.poll_in_passing(); });
    Worker& main = main_worker();
    if (&main == &waited_at) return is_active;
    main.duty.mark_polled();
    if (main.rails().descriptors_tell_all() && main.rails().readable() == 0) return is_active;
    const Worker::Lock lock(main.mutex, std::try_to_lock);
    return (lock && main.poll_in_passing()) || is_active;
}

void WorkerPool::pause(Worker& worker, Worker::Lock& lock, bool helps, Backoff& backoff) {
    Rails& rails = worker.rails();
    lock.unlock();
    Seconds nap = backoff.pause();
    if (nap > 0 && rails.needs_polling() && !wait_rules.crowded) {
        yield_cpu();
        nap = 0;
    }
    if (nap == 0 && helps && size() > 1 && help(worker)) backoff.restart();
    if (worker.mutex.is_wanted()) yield_cpu();
    lock.lock();
    if (nap == 0) return;

    const auto watched = rails.descriptors();
    std::array<pollfd, max_rails> descriptors;
    std::copy(watched.begin(), watched.end(), descriptors.begin());
    if (!rails.descriptors_suffice()) nap = std::min(nap, 2 * tuning::shortest_nap);
    if (worker.needs_timer()) nap = std::min(nap, tuning::tick);
    if (!rails.may_sleep()) return;
    lock.unlock();
    const bool was_woken = sleep_on({descriptors.data(), watched.size()}, nap);
    lock.lock();
    if (!was_woken) return;
    backoff.restart();
    worker.expect_events();
}

}  // namespace railshmem
