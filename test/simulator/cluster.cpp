#include "cluster.hpp"

#include <numeric>

#include "collective/slots.hpp"

namespace simulator {

using namespace railshmem;

namespace {

// The registry lies on a cache line after the rest.
std::byte* scratch_of(const Pe& pe) {
    return pe.scratch.data() + (-reinterpret_cast<std::uintptr_t>(pe.scratch.data()) & 63);
}

Segments segments_of(const Pe& pe, const Blueprint& plan) {
    return {Extent{pe.heap.data(), plan.heap_size}, Extent{}, Extent{scratch_of(pe), plan.scratch_size}};
}

}  // namespace

Blueprint::Blueprint() : provider(provider_row("tcp")) {
    static const Settings defaults = Settings::read(std::array<const char*, 1>{}.data());
    settings = defaults;
    settings.policy = Policy::adaptive;
    settings.timeout_seconds = 20;
}

Pe::Pe(int number_in_job, std::size_t host_number, int pes, const Blueprint& plan)
    : number(number_in_job),
      host(host_number),
      heap(plan.heap_size),
      scratch(64 + plan.scratch_size + NodeMemory::registry_size(pes)),
      bases{ZeroedArray<std::byte*>(pes), ZeroedArray<std::byte*>(pes), ZeroedArray<std::byte*>(pes)} {}

Cluster::Cluster(Scheduler& scheduler, Blueprint blueprint)
    : plan(std::move(blueprint)),
      fabric(plan.habits),
      cables(plan.hosts.size(), std::vector<Cable>(plan.rails)),
      scheduler_(scheduler) {
    const auto count = static_cast<int>(std::accumulate(plan.hosts.begin(), plan.hosts.end(), 0UL));
    for (const std::size_t size : plan.hosts) {
        std::vector<int>& members = hosts.emplace_back();
        while (members.size() < size) {
            members.push_back(static_cast<int>(pes.size()));
            node_of.push_back(members.front());
            pes.emplace_back(members.back(), hosts.size() - 1, count, plan);
        }
    }
    for (Pe& pe : pes) open_rails(pe);
    for (Pe& pe : pes) start(pe);
}

bool Cluster::is_at_hand(int pe) const {
    return plan.info_delay == 0 ||
           info_comes_.try_emplace({scheduler_.process, pe}, now() + plan.info_delay).first->second <= now();
}

PeerInfo Cluster::info(int pe) const {
    require(is_at_hand(pe), "a worker waits for the info of PE ", pe);
    return pes[static_cast<std::size_t>(pe)].network->info();
}

RailSet Cluster::bad_rails(int pe) const { return pes[static_cast<std::size_t>(pe)].host == 0 ? plan.bad_rails : 0; }

void Cluster::open_rails(Pe& pe) {
    scheduler_.process = &pe;
    const auto rank = static_cast<unsigned>(pe.number - hosts[pe.host].front());
    PeerInfo info{concat("host", pe.host), "simulated", 1 + scheduler_.chance.below(SIZE_MAX), 0, false, {}};
    Setup setup{plan.settings, plan.provider,      {},         segments_of(pe, plan),
                rank,          plan.spare_workers, info.token, plan.capacities};
    for (std::size_t rail = 0; rail < plan.rails; ++rail) {
        Nic& nic = pe.nics.emplace_back();
        nic.process = &pe;
        nic.cable = &cables[pe.host][rail];
        setup.nics.push_back(&nic);
        info.rails.push_back(
            {concat("rail", rail), {}, {}, plan.settings.policy != Policy::single || rail == rank % plan.rails});
    }
    Job job{pe.number, static_cast<int>(pes.size()), *this, std::move(info), plan.gateway_timeout};
    job.tell = [](const std::string& /*line*/) {};
    pe.network = std::make_unique<Network>(std::move(job), std::move(setup));
}

void Cluster::start(Pe& pe) {
    scheduler_.process = &pe;
    const auto count = static_cast<int>(pes.size());
    Nodes nodes(count, static_cast<std::size_t>(pe.number));
    for (const std::vector<int>& members : hosts) nodes.add(members);
    NodeMemory near{{plan.heap_size, 0, plan.scratch_size}, {}, nodes.place_of(pe.number).index, plan.scratch_size};
    for (const int number : hosts[pe.host]) {
        const Segments segments = segments_of(pes[static_cast<std::size_t>(number)], plan);
        for (std::size_t segment = 0; segment < segment_count; ++segment)
            pe.bases[segment][number] = segments[segment].base;
        if (nodes.place_of(number).node == nodes.place_of(pe.number).node)
            near.members.push_back({segments[heap_segment].base, nullptr, segments[scratch_segment].base});
    }
    Network& network = *pe.network;
    const auto neighbour = [&](std::size_t step) {
        const std::size_t host = (pe.host + step) % hosts.size();
        return HostRing::Host{concat("host", host), hosts[host]};
    };
    network.start(std::move(nodes), std::move(near),
                  {hosts.size(), pe.host == 0, neighbour(1), neighbour(hosts.size() - 1),
                   Location::at(scratch_segment, Slots::size - 8)});
    network.end_probes(bad_rails(pe.number));

    pe.routes = {static_cast<unsigned>(count),
                 network.has_one_actor() ? 0 : static_cast<unsigned>(count),
                 segments_of(pe, plan),
                 {pe.bases[0].data(), pe.bases[1].data(), pe.bases[2].data()},
                 &network,
                 pe.number,
                 static_cast<unsigned>(count),
                 false,
                 &pe.extra};
    if (plan.alias.exists) add_alias(pe);
    routes = pe.routes;
    pe.contexts = {open_context(Purpose::shared), open_context(Purpose::control), open_context(Purpose::shared)};
    pe.enter = [&pe] {
        routes = pe.routes;
        default_context = pe.contexts[0];
        control_context = pe.contexts[1];
        bulk_context = pe.contexts[2];
    };
    pe.world = std::make_unique<Group>(Members{0, 1, count}, node_of, Slots::world);
    scheduler_.start(pe, [&network] { network.progress().run(); });
}

void Cluster::add_alias(Pe& pe) const {
    pe.alias_addresses = std::make_unique_for_overwrite<std::byte[]>(plan.heap_size);
    pe.alias.memory = {pe.alias_addresses.get(), plan.heap_size};
    // An initiator asks only whether the target's memory has a GPU.
    if (plan.alias.is_on_device) pe.alias.gpu = reinterpret_cast<Gpu*>(&pe);
    pe.alias.is_registered = plan.alias.is_registered && !pe.network->batches_all();
    pe.extra.add(pe.alias);
    const Extent memory{pe.heap.data(), plan.heap_size};
    if (pe.alias.is_registered) pe.network->expose(supplied_segment, memory, {});
    const RailSet some = 1 + scheduler_.chance.below((1U << plan.rails) - 1);
    pe.network->serve(supplied_segment, {memory}, plan.alias.is_on_device ? some : any_rail);
}

void Cluster::run(const std::function<void(Pe&)>& program, Seconds limit) {
    std::size_t returned = 0;
    for (Pe& pe : pes) scheduler_.start(pe, [&] { program(pe), ++returned; });
    const bool have_returned = scheduler_.run_until([&] { return returned == pes.size(); }, limit);
    require(have_returned, "the job hangs: ", returned, " of its ", pes.size(), " PEs have returned");
}

void Cluster::in_threads(Pe& pe, const std::vector<std::function<void()>>& bodies) {
    Thread& parent = *scheduler_.running;
    std::size_t left = bodies.size();
    for (const auto& body : bodies)
        scheduler_.start(pe, [&] {
            body();
            if (--left == 0) scheduler_.wake(parent, now());
        });
    scheduler_.rest(Thread::Rest::deaf, 1e9);
}

Context open_context(Purpose purpose) {
    return {routes.network->open_streams(purpose), {0, 1, static_cast<int>(routes.pes)}};
}

void barrier(Pe& pe) {
    quiet(default_context);
    pe.world->sync();
}

}  // namespace simulator
