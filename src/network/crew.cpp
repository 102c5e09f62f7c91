#include "network/crew.hpp"

namespace railshmem {

Crew::Crew(const Job& job, const Setup& setup, const Neighbourhood& neighbourhood, const Failures& failures)
    : job_(job),
      setup_(setup),
      neighbourhood_(neighbourhood),
      failures_(failures),
      limit_(std::min(1 + setup.spare_workers, max_workers)) {
    add_worker();
}

void Crew::add_worker() {
    const std::size_t number = size();
    auto worker =
        std::make_unique<Worker>(static_cast<unsigned>(number), job_, setup_, neighbourhood_, failures_, alarm_);
    worker->ports().retire(retired_);
    // Nobody addresses a spare worker's memory, but it sends from there.
    if (number > 0)
        for (const Extent region : job_.card.regions.of(setup_.segments))
            worker->ports().register_local({region.base, region.size});
    for (const auto& [memory, residence] : registered_)
        worker->ports().register_local({memory.base, memory.size}, residence);
    workers_[number] = std::move(worker);
    size_.store(number + 1, std::memory_order_release);
}

void Crew::retire(RailSet rails) {
    const std::lock_guard guard(mutex_);
    retired_ = rails;
    for (std::size_t number = 0; number < size(); ++number) {
        const Worker::Lock lock(workers_[number]->mutex());
        workers_[number]->ports().retire(rails);
    }
}

void Crew::register_memory(Extent memory, Residence residence, std::optional<std::size_t> region) {
    const std::lock_guard guard(mutex_);
    const std::span bytes(memory.base, memory.size);
    for (std::size_t number = 0; number < size(); ++number) {
        const Worker::Lock lock(workers_[number]->mutex());
        Ports& ports = workers_[number]->ports();
        if (number > 0 || !region)
            ports.register_local(bytes, residence);
        else
            for (std::size_t rail = 0; rail < ports.size(); ++rail) ports[rail].expose(*region, bytes, residence);
    }
    registered_.emplace_back(memory, residence);
}

// Contexts share the spare workers once there can be no more.
unsigned Crew::find_spare() {
    const auto least_used = [&] {
        const auto first = channel_counts_.begin();
        return size() == 1 ? 0U : static_cast<unsigned>(std::min_element(first + 1, first + size()) - first);
    };
    if (size() < limit_ && (size() == 1 || channel_counts_[least_used()] > 0)) {
        try {
            add_worker();
        } catch (const Error& error) {
            limit_ = size();
            warn("further private contexts will share endpoints, which is slower: ", error.what());
        }
    }
    return least_used();
}

Channel& Crew::open_channel(Purpose purpose) {
    const std::lock_guard guard(mutex_);
    const unsigned number = purpose == Purpose::exclusive ? find_spare() : 0;
    const Batching asked = setup_.settings.batching;
    const Batching batching = asked == Batching::automatic && !setup_.provider.offloads_rma ? Batching::on : asked;
    Channel& channel = channels_.emplace_back(job_.islands, number, purpose == Purpose::notes, batching);
    ++channel_counts_[number];
    return channel;
}

void Crew::close_channel(const Channel& channel) {
    const std::lock_guard guard(mutex_);
    --channel_counts_[channel.worker];
    channels_.remove_if([&](const Channel& other) { return &other == &channel; });
}

std::vector<Channel*> Crew::channels() {
    const std::lock_guard guard(mutex_);
    std::vector<Channel*> all;
    for (Channel& channel : channels_) all.push_back(&channel);
    return all;
}

}  // namespace railshmem
