#include "runtime/runtime.hpp"

#include "collective/check.hpp"
#include "memory/executable.hpp"
#include "runtime/statistics.hpp"

namespace railshmem {

Runtime::Runtime(Launcher& launcher, Settings settings, bool expects_devices)
    : launcher_(launcher),
      settings_(std::move(settings)),
      memory_(settings_.heap_size, launcher.local_pes().size(),
              sizeof(Porter::Desk) + Neighbourhood::registry_size(launcher.pes())),
      neighbours_(launcher, memory_, !settings_.disable_shared_memory) {
    patience = {launcher.local_pes().size() > neighbours_.cores(), settings_.stall_seconds};
    checks_collectives = settings_.check;

    const Host host{host_name(), launcher.local_pes(), neighbours_.are_mapped() && !neighbours_.are_variables_far(),
                    neighbours_.smallest_heap()};
    const bool is_one_island = host.shares_memory && static_cast<int>(host.pes.size()) == launcher.pes();
    if (!is_one_island) {
        open_network_ = std::make_unique<OpenNetwork>(launcher, settings_, memory_, neighbours_, host, expects_devices);
        network_ = &open_network_->network();
        extra_memory_.find_near_rails = [this](const Gpu& gpu) { return open_network_->rails_near(gpu); };
    }
    const Hosts hosts = is_one_island ? Hosts{{host}} : open_network_->hosts();
    memory_.limit_heap(hosts.smallest_heap());
    set_routes();

    teams_ = std::make_unique<Teams>(hosts.islands(launcher.pes()), host.pes);
    active_sets_ = std::make_unique<ActiveSets>(*teams_);
    heap_ = std::make_unique<Heap>(memory_.segments()[heap_segment], memory_.heap_alignment(), teams_->world().group);
    std::vector<int> others = host.pes;
    std::erase_if(others, [](int pe) { return pe == routes.me || !is_mapped(pe); });
    extra_heaps_ =
        std::make_unique<ExtraHeaps>(extra_memory_, teams_->world().group, others, settings_.device_heap_size);
    job_exit_ = std::make_unique<JobExit>(launcher, teams_->island_of());
    if (settings_.debug) describe_self();
    teams_->world().group.sync();
}

void Runtime::set_routes() {
    const auto pes = static_cast<unsigned>(launcher_.pes());
    routes = {pes,
              network_ && network_->has_one_actor() ? 0 : pes,
              memory_.segments(),
              {},
              network_,
              launcher_.pe(),
              neighbours_.are_variables_far(),
              &extra_memory_};
    for (std::size_t segment = 0; segment < segment_count; ++segment)
        routes.bases[segment] = neighbours_.bases(segment);
    for (Context* context : {&default_context, &note_context, &bulk_context}) {
        const auto purpose = context == &note_context ? Crew::Purpose::notes : Crew::Purpose::shared;
        *context = {network_ ? network_->open_channel(purpose) : nullptr, {0, 1, launcher_.pes()}};
    }
}

void Runtime::describe_self() const {
    std::string text = concat(
        "host ", host_name(), ", local rank ", launcher_.local_rank(), ", heap ",
        size_text(memory_.segments()[heap_segment].size), ", shares memory with ", teams_->shared().group.size() - 1,
        " other PEs",
        routes.are_variables_far ? " (but not static variables: threads ran before the library was loaded)" : "");
    if (network_) {
        std::array<std::vector<std::string>, 2> nics;
        for (const RailReport& rail : rail_reports())
            if (!rail.is_bad) nics.at(rail.transmits).push_back(rail.nic);
        text += concat(", provider ", network_->card().provider, ", policy ", name_of(settings_.policy),
                       ", NICs: ", joined(nics[1]),
                       nics[0].empty() ? "" : concat(" (also receives on ", joined(nics[0]), ')'));
    }
    write_line(text);
}

bool Runtime::runs_same_executable(int pe) const {
    return is_mapped(pe) && !routes.are_variables_far
               ? routes.bases[data_segment][pe] != nullptr
               : open_network_->directory().card(pe).executable == Executable::instance().identity;
}

void Runtime::finish() {
    check_call(teams_->world().group);
    if (network_) network_->quiet_all_channels();
    teams_->farewell().sync();
    if (extra_heaps_->let_go()) teams_->farewell().sync();
    job_exit_.reset();
    if (settings_.print_statistics) print_statistics();
    if (!network_) return;
    // Our last notes may still be on their way, so the rails stay open until every PE has had its own.
    network_->expect_failures();
    if (!launcher_.meet(300))
        throw Error("the launcher did not confirm that all PEs have finished. Look for an earlier message.");
}

Runtime::~Runtime() {
    job_exit_.reset();
    open_network_.reset();
    extra_heaps_.reset();
    routes = {};
    default_context = note_context = bulk_context = {};
}

}  // namespace railshmem
