#include "runtime/runtime.hpp"

#include "base/sanitizer.hpp"
#include "collective/check.hpp"
#include "memory/executable.hpp"
#include "runtime/statistics.hpp"

namespace railshmem {

Runtime::Runtime(Launcher& launcher, Settings settings, bool expects_devices)
    : launcher_(launcher),
      settings_(std::move(settings)),
      memory_(settings_.heap_size, launcher.local_pes().size(),
              Board::end(launcher.pes()) - SymmetricMemory::scratch_size + Mailboxes::room_for(launcher) +
                  NodeMemory::registry_size(launcher.pes())),
      neighbours_(launcher, memory_, !settings_.disable_shared_memory) {
    wait_rules = {launcher.local_pes().size() > neighbours_.cores(), settings_.stall_seconds, true};
    list_thread();
    Stack::here();  // The first loads a library, which a wait must not.
    checks_collectives = settings_.checking != Checking::off;
    errors_dump_core = settings_.dumps_core;

    const Host host{host_name(), launcher.local_pes(), neighbours_.are_mapped() && !neighbours_.are_variables_far(),
                    neighbours_.smallest_heap()};
    const bool is_one_node = host.shares_memory && static_cast<int>(host.pes.size()) == launcher.pes();
    if (!is_one_node) {
        // That costs pinned memory and speed, so it takes a sign from the program. libfabric, which starts next, may
        // start the driver too.
        if (!expects_devices)
            expects_devices = settings_.device_heap_size ? *settings_.device_heap_size > 0 : program_uses_gpus();
        expects_devices &= supports_devices;
        open_network_ = std::make_unique<OpenNetwork>(launcher, settings_, memory_, neighbours_, host, expects_devices);
        network_ = &open_network_->network();
        extra_memory_.find_near_rails = [this](const Gpu& gpu) { return open_network_->rails_near(gpu); };
    }
    hosts_ = is_one_node ? Hosts{{host}} : open_network_->hosts();
    memory_.limit_heap(hosts_.smallest_heap());
    set_routes();

    teams_ = std::make_unique<Teams>(hosts_.nodes(launcher.pes()), host.pes, !checks_collectives);
    requests = requests_.get();
    active_sets_ = std::make_unique<ActiveSets>(*teams_);
    mailboxes_ = std::make_unique<Mailboxes>(*teams_, Board::end(launcher.pes()), Mailboxes::room_for(launcher));
    std::vector<int> others = host.pes;
    std::erase_if(others, [](int pe) { return pe == routes.me || !is_mapped(pe); });
    extra_heaps_ =
        std::make_unique<ExtraHeaps>(extra_memory_, teams_->world().group, others, settings_.device_heap_size);
    collection_ = std::make_unique<Collection>();
    job_exit_ = std::make_unique<JobExit>(launcher, teams_->node_of(), *collection_);
    if (settings_.debug) describe_self();
    compare_settings();
    if (settings_.checking == Checking::races) start_observer(is_one_node);
    const std::uint64_t job = start_heap_and_checks();
    Collection::start(settings_.wants_profile);
    status_thread_ = std::make_unique<StatusThread>(job, hosts_, *heap_, *collection_);
}

// PEs that differed in these would wait for each other for ever, or lose updates.
void Runtime::compare_settings() {
    struct Fact {
        std::uint32_t value;
        const char* difference;
    };
    const std::array facts{
        Fact{static_cast<std::uint32_t>(settings_.checking), "differ in SHMEM_CHECK"},
        Fact{collector.give != nullptr, "differ in whether LD_PRELOAD has the profiler"},
        Fact{network_ && network_->info().native_atomics, "carry out atomics differently, by SHMEM_OFI_BATCH"}};
    // The greatest and the least value of each, with the first PE that has it.
    std::array<std::uint64_t, 2 * facts.size()> extremes{};
    for (std::size_t i = 0; i < extremes.size(); ++i)
        extremes[i] = std::uint64_t{i % 2 ? ~facts[i / 2].value : facts[i / 2].value} << 32 |
                      ~static_cast<std::uint32_t>(routes.me);
    teams_->world().group.combine_all(extremes.data(), extremes.size(), reduction_by<Max, std::uint64_t>);
    for (std::size_t i = 0; i < facts.size(); ++i) {
        const auto other = static_cast<int>(
            std::max(~static_cast<std::uint32_t>(extremes[2 * i]), ~static_cast<std::uint32_t>(extremes[2 * i + 1])));
        // One of the two is PE 0, and the others wait in the next exchange.
        if (other != 0 && routes.me == 0)
            throw Error("PE 0 and PE ", other, ' ', facts[i].difference,
                        ". Give all PEs the same value: oshrun passes it on, and mpirun needs -x.");
    }
}

// The others open PE 0's file as they did its heap.
void Runtime::start_observer(bool is_one_node) {
    if (!is_one_node && routes.me == 0)
        throw Error("the check for races needs all PEs on one host, sharing their memory",
                    hosts_.all.size() > 1 ? "" : " and their static variables",
                    ". Start them so, or set SHMEM_CHECK=off.");
    Descriptor file = routes.me == 0 ? create_memory_file("races", race_file_size(launcher_.pes())) : Descriptor();
    auto name = std::bit_cast<std::array<std::uint64_t, 3>>(routes.me == 0 ? offer_file(file.get()) : OfferedFile{});
    teams_->world().group.combine_all(name.data(), name.size(), reduction_by<Max, std::uint64_t>);
    if (routes.me != 0) file = open_offered(std::bit_cast<OfferedFile>(name), 0);
    observer_ = start_race_detector(file);
    (routes.observer = observer_.get())->adopt(default_context);
    teams_->world().group.sync();
}

// Its exchange is start-up's last barrier.
std::uint64_t Runtime::start_heap_and_checks() {
    const std::uint64_t seed = routes.me > 0 ? 0 : settings_.check_seed.value_or(secret_number() % 1'000'000'000);
    std::array<std::uint64_t, 3> agreed{seed, checks_collectives || has_address_sanitizer(), secret_number()};
    teams_->world().group.combine_all(agreed.data(), agreed.size(), reduction_by<Max, std::uint64_t>);
    heap_ = std::make_unique<Heap>(memory_.segments()[heap_segment], memory_.heap_alignment(), teams_->world().group,
                                   Heap::Options{.is_guarded = agreed[1] != 0, .is_dumped = settings_.dumps_core});
    if (checks_collectives) routes.blocks[0] = heap_->blocks();
    if (settings_.checking != Checking::strict) return agreed[2];
    if (routes.me == 0) write_line(concat("SHMEM_CHECK=strict is delaying operations, with SHMEM_CHECK_SEED=", seed));
    delayer_ = std::make_unique<Delayer>(agreed[0] << 32 | static_cast<std::uint64_t>(routes.me) << 12);
    (routes.delayer = delayer_.get())->adopt(default_context);
    return agreed[2];
}

void Runtime::set_routes() {
    const auto pes = static_cast<unsigned>(launcher_.pes());
    const unsigned quick_pes = checks_collectives ? 0 : pes;
    routes = {quick_pes,
              network_ && network_->has_one_actor() ? 0 : quick_pes,
              memory_.segments(),
              {},
              network_,
              launcher_.pe(),
              pes,
              neighbours_.are_variables_far(),
              &extra_memory_};
    for (std::size_t segment = 0; segment < segment_count; ++segment)
        routes.bases[segment] = neighbours_.bases(segment);
    for (Context* context : {&default_context, &control_context, &bulk_context, &other_bulk_context}) {
        const auto purpose = context == &control_context ? Purpose::control : Purpose::shared;
        *context = {
            network_ ? network_->open_streams(purpose) : nullptr, {0, 1, launcher_.pes()}, nullptr, nullptr, !network_};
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
        text += concat(", provider ", network_->info().provider, ", policy ", name_of(settings_.policy),
                       ", NICs: ", joined(nics[1]),
                       nics[0].empty() ? "" : concat(" (also receives on ", joined(nics[0]), ')'));
    }
    write_line(text);
}

bool Runtime::runs_same_executable(int pe) const {
    return is_mapped(pe) && !routes.are_variables_far
               ? routes.bases[data_segment][pe] != nullptr
               : open_network_->directory().info(pe).executable == Executable::instance().identity;
}

void Runtime::finish() {
    mailboxes_->destroy_own();
    requests_->finish_all();
    check_call(teams_->world().group);
    if (delayer_) delayer_->quiet_all();
    if (network_) network_->quiet_all();
    // The first PE that ends with a failure makes the launcher kill the rest.
    if (observer_) std::fflush(nullptr);
    teams_->finalize().sync();
    if (extra_heaps_->let_go()) teams_->finalize().sync();
    job_exit_.reset();
    collection_->finish(300);
    if (settings_.print_statistics) print_statistics();
    if (!network_) return;
    // Our last control messages may still be on their way, so the rails stay open until every PE has had its own.
    network_->expect_failures();
    if (!launcher_.meet(settings_.timeout_seconds == 0 ? 1e9 : std::max(300.0, settings_.timeout_seconds + 5)))
        throw Error("the launcher did not confirm that all PEs have finished. Look for an earlier message.");
}

Runtime::~Runtime() {
    status_thread_.reset();
    job_exit_.reset();
    mailboxes_.reset();
    requests_.reset();
    delayer_.reset();
    if (observer_) observer_->stop();
    open_network_.reset();
    extra_heaps_.reset();
    routes = {};
    default_context = control_context = bulk_context = other_bulk_context = {};
}

}  // namespace railshmem
