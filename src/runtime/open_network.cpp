#include "runtime/open_network.hpp"

#include "memory/executable.hpp"
#include "network/assignment.hpp"
#include "network/nearness.hpp"
#include "runtime/board.hpp"
#include "runtime/mailboxes.hpp"
#include "runtime/probing.hpp"

namespace railshmem {
namespace {

constexpr std::size_t worker_buffers = 32 << 20;

// A gateway writes to its neighbours' variables on the word of the sender, so all of them must run one executable.
Nodes nodes_of(const Hosts& hosts, const Launcher& launcher) {
    // On hosts of equal size the gateway is the PE of our local rank. Smaller hosts take turns over a larger one's PEs.
    auto turn = static_cast<std::size_t>(launcher.local_rank());
    for (std::size_t host = 0; host < hosts.mine; ++host) turn += hosts.all[host].pes.size();
    Nodes nodes(launcher.pes(), turn);
    for (const Host& host : hosts.all)
        if (host.pes.size() > 2 && host.executable == Executable::instance().identity) nodes.add(host.pes);
    return nodes;
}

NodeMemory node_memory_of(const Hosts& hosts, const Launcher& launcher, const Segments& segments,
                          const Neighbours& neighbours) {
    const std::size_t addressed = Board::end(launcher.pes()) + Mailboxes::room_for(launcher);
    NodeMemory near{.sizes = {hosts.smallest_heap(), segments[data_segment].size, addressed},
                    .registry_offset = addressed};
    const int me = launcher.pe();
    std::span members(&me, 1);
    if (const Host& host = hosts.all[hosts.mine]; host.executable != 0) {
        const auto rank = static_cast<std::size_t>(launcher.local_rank());
        near.my_index = rank % Nodes::width;
        members = std::span(host.pes).subspan(rank - near.my_index);
        members = members.first(std::min(members.size(), Nodes::width));
    }
    for (const int pe : members) {
        NodeMemory::Bases& bases = near.members.emplace_back();
        for (std::size_t segment = 0; segment < segment_count; ++segment)
            bases[segment] = neighbours.bases(segment)[pe];
    }
    return near;
}

HostRing ring_of(const Hosts& hosts) {
    const std::size_t count = hosts.all.size();
    const Host& next = hosts.all[(hosts.mine + 1) % count];
    const Host& previous = hosts.all[(hosts.mine + count - 1) % count];
    return {count,
            hosts.mine == 0,
            {next.name, next.pes},
            {previous.name, previous.pes},
            Location::at(scratch_segment, Board::offset + offsetof(Board, call))};
}

}  // namespace

OpenNetwork::OpenNetwork(Launcher& launcher, const Settings& settings, SymmetricMemory& memory,
                         const Neighbours& neighbours, Host host, bool expects_devices)
    : directory_(launcher),
      selection_(
          select_nics(settings, static_cast<int>(host.pes.size()) < launcher.pes(), settings.failover_seconds > 0)),
      may_warn_(launcher.pe() == 0) {
    if (expects_devices) {
        topology_ = Topology::of_this_host();
        ask_for_device_memory(selection_);
    }
    sharing_ = sharing_of(selection_.nics, settings.policy, host.pes.size(), expects_devices);
    if (launcher.local_rank() == 0)
        for (const std::string& warning : selection_.warnings) warn(warning);
    if (abilities_of(selection_.nics.front()).pins_memory) {
        // The same on all PEs of the host, however many NICs each will open.
        pin_budget_ = neighbours.pin_budget();
        const std::size_t fitting =
            pin_budget_->default_heap(pinning_demand(memory.segments(), selection_.nics.size(), host.pes.size()));
        if (!settings.heap_size) host.smallest_heap = std::min<std::size_t>(host.smallest_heap, fitting);
        memory.limit_heap(host.smallest_heap);
        memory.prefer_huge_pages();
    }
    if (std::all_of(host.pes.begin(), host.pes.end(), [&](int pe) { return neighbours.bases(data_segment)[pe]; }))
        host.executable = Executable::instance().identity;
    const std::vector<std::string> failures = open_working_rails(launcher, settings, memory.segments(), host);
    if (launcher.local_rank() == 0 && descriptors_->is_short()) warn(descriptors_->shortage());
    directory_.publish_info(network_->info());
    Hosts::publish(launcher, host);
    launcher.exchange(Launcher::Scope::job);

    hosts_ = Hosts::read(launcher);
    NodeMemory node_memory = node_memory_of(hosts_, launcher, memory.segments(), neighbours);
    for (const std::string& failure : failures)
        if (node_memory.is_news(std::hash<std::string>()(failure))) warn(failure);
    network_->start(nodes_of(hosts_, launcher), std::move(node_memory), ring_of(hosts_));
    progress_thread_ = std::make_unique<ProgressThread>(network_->progress());
    if (hosts_.all.size() > 1)
        leave_out_bad_rails(*network_, launcher, directory_, hosts_, settings.timeout_seconds, *descriptors_);
    else
        network_->end_probes(0);
}

// PEs that are all bound to one package may crowd its NICs twice as much.
PinBudget::Demand OpenNetwork::pinning_demand(const Segments& segments, std::size_t rails,
                                              std::size_t local_pes) const {
    const Provider& provider = *selection_.provider;
    return {segments[data_segment].size + worker_buffers, rails, provider.endpoint_memory,
            provider.nic_memory / std::min(local_pes, 2 * sharing_.pes)};
}

RailSet OpenNetwork::rails_near(const Gpu& gpu) {
    const std::vector<Nic>& nics = selection_.nics;
    const std::vector<RailInfo>& rails = network_->info().rails;
    const auto complain = [&](const std::string& text) {
        if (std::exchange(may_warn_, false)) warn(text);
    };
    if (!topology_ && selection_.provider->pci_since)
        complain(
            "shmem_init saw no sign of a program for GPUs, so their memory passes through the host, and perhaps "
            "through far NICs. Set SHMEM_DEVICE_SIZE, or choose the device before shmem_init.");
    if (nics.size() == 1) return any_rail;
    const Topology topology = topology_ ? *topology_ : Topology::of_this_host();
    RailSet near = 0;
    RailSet all = 0;
    for (std::size_t rail = 0; rail < rails.size(); ++rail)
        if (!rails[rail].is_last_resort) all |= RailSet{1} << rail;
    if (!can_place(nics, topology)) {
        const auto says_so = [](const std::string& text) { return text.find("no PCI addresses") != std::string::npos; };
        if (std::none_of(selection_.warnings.begin(), selection_.warnings.end(), says_so))
            complain(unplaced_warning(nics));
        // The PEs are not all to send through the first.
        return std::count_if(rails.begin(), rails.end(), [](const RailInfo& rail) { return rail.transmits; }) > 1 &&
                       all != 0
                   ? all
                   : any_rail;
    }
    for (const Accelerator& accelerator : accelerators_of(nics, topology))
        for (const std::size_t nic : accelerator.pci == gpu.pci() ? accelerator.nics : std::vector<std::size_t>())
            for (std::size_t rail = 0; rail < rails.size(); ++rail)
                if (rails[rail].nic == nics[nic].name) near |= RailSet{1} << rail;
    return near != 0 ? near : any_rail;
}

// Returns a warning for each NIC that had to be left out.
std::vector<std::string> OpenNetwork::open_working_rails(const Launcher& launcher, const Settings& settings,
                                                         const Segments& segments, const Host& host) {
    std::vector<Nic>& nics = selection_.nics;
    const auto is_up = [](const Nic& nic) { return nic.link != LinkState::down; };
    for (std::vector<std::string> failures;;) {
        try {
            open_rails(launcher, settings, segments, host);
            return failures;
        } catch (const NicError& error) {
            const Nic& nic = *error.nic;
            if (is_up(nic) && std::count_if(nics.begin(), nics.end(), is_up) == 1) throw;
            if (is_up(nic))
                failures.push_back(concat("NIC ", nic.name, " of ", host.name, " is left out: ", error.what()));
            nics.erase(nics.begin() + (&nic - nics.data()));
        }
    }
}

void OpenNetwork::open_rails(const Launcher& launcher, const Settings& settings, const Segments& segments,
                             const Host& host) {
    const Provider& provider = *selection_.provider;
    auto roles =
        assign_nics(selection_.nics, settings.policy, launcher.local_rank(), static_cast<int>(host.pes.size()));
    if (topology_)
        for (const Accelerator& accelerator : accelerators_of(selection_.nics, *topology_))
            for (const std::size_t nic : accelerator.nics) roles[nic].open = true;
    PeerInfo info{host.name, selection_.nics.front().provider, secret_number(), Executable::instance().identity, false,
                  {}};
    Setup setup{settings, provider, {}, segments, static_cast<unsigned>(launcher.local_rank())};
    std::size_t transmitting = 0;
    for (std::size_t i = 0; i < roles.size() && info.rails.size() < max_rails; ++i) {
        if (!roles[i].open) continue;
        const Nic& nic = *setup.nics.emplace_back(&selection_.nics[i]);
        info.rails.push_back({nic.name,
                              {},
                              nic.address,
                              roles[i].transmit,
                              roles[i].is_last_resort,
                              nic.link == LinkState::down,
                              provider.fabric_is_subnet ? nic.fabric : "",
                              nic.mtu});
        transmitting += roles[i].transmit;
    }

    auto spare_workers = static_cast<unsigned>(std::min<std::size_t>(provider.spare_workers, sharing_.spare_workers));
    if (pin_budget_) {
        const std::size_t heap = segments[heap_segment].size;
        const PinBudget::Demand demand = pinning_demand(segments, info.rails.size(), host.pes.size());
        pin_budget_->claim(heap, demand);
        spare_workers = static_cast<unsigned>(
            std::min<std::size_t>(spare_workers, pin_budget_->room_for_workers(worker_buffers, heap, demand)));
    }

    // A peer may send on other rails than we do.
    const auto pes = static_cast<std::size_t>(launcher.pes());
    const std::size_t node = host.shares_memory ? host.pes.size() : 1;
    const std::size_t links = (pes - node) * std::min(info.rails.size(), 2 * transmitting);
    descriptors_ = std::make_unique<DescriptorBudget>(
        DescriptorBudget::Demand{info.rails.size(), links * provider.sockets_per_link, spare_workers});
    setup.spare_workers = descriptors_->spare_workers();
    setup.seed = secret_number();
    // Room for an open batch to each node, and for another on its way.
    setup.capacities.buffers += 2 * std::min<std::size_t>(pes / std::min(node, Nodes::width), 2048);
    Job job{launcher.pe(), launcher.pes(), directory_, std::move(info)};
    job.is_routed = [this](const RailInfo& from, const IpAddress& to) {
        return routes_.leads_out_of(from.nic, from.address, to);
    };
    job.check_host = [this] { descriptors_->check(); };
    try {
        network_ = std::make_unique<Network>(std::move(job), std::move(setup));
    } catch (const Error& error) {
        // Providers give other reasons when a socket cannot be opened.
        if (descriptors_->is_short()) throw Error("", error.what(), " Also, ", descriptors_->shortage());
        throw;
    }
}

}  // namespace railshmem
