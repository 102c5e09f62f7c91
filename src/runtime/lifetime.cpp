#include "runtime/lifetime.hpp"

#include <pthread.h>

#include <cstdio>

#include "collective/check.hpp"
#include "config.h"
#include "memory/heap_snapshot.hpp"
#include "memory/shared_data.hpp"

namespace railshmem {
namespace {

// How long a PE that ends without finalize waits for the others to end too.
constexpr Seconds grace = 5;

std::mutex mutex;
// Not a smart pointer: it outlives a start that throws, so that the others are told, and static destructors.
std::atomic<Launcher*> live_launcher = nullptr;
unsigned initializations = 0;
bool has_started = false;
bool owes_no_finalize = false;
bool is_forked_child = false;
int exit_status = 0;
bool had_races = false;
bool awaits_heap = false;
std::optional<SuppliedHeap> supplied_heap;

// A bad setting is reported only once the PEs have found each other, so that it ends them all.
Settings early_settings() try { return Settings::read(environ); } catch (const Error&) {
    return {};
}

// The static variables can be moved only before threads start, so before the launcher can be asked whether it is
// worth it. A PE with no neighbours does better to keep its private pages.
[[gnu::constructor(101)]] void prepare_static_data() {
    if (may_have_neighbours() && !early_settings().disable_shared_memory) share_static_data();
}

void prepare_for_exit_and_fork() {
    on_exit([](int status, void*) { exit_status = status; }, nullptr);
    const auto before_fork = [] {
        const Runtime* live = is_forked_child ? nullptr : live_runtime.load();
        live ? heap_snapshot::before_fork(live->memory().segments()[heap_segment], live->memory().heap_file())
             : heap_snapshot::before_fork({}, -1);
    };
    pthread_atfork(before_fork, heap_snapshot::in_parent, [] {
        is_forked_child = true;
        if (Launcher* launcher = live_launcher.exchange(nullptr)) launcher->forget();
        heap_snapshot::in_child();
    });
}

void greet(const Settings& settings) {
    for (const std::string& hint : settings.hints) warn(hint);
    if (settings.print_version || settings.print_info) std::printf("%s, OpenSHMEM 1.6\n", PACKAGE_STRING);
    if (settings.print_info) std::fputs(settings.help().c_str(), stdout);
    std::fflush(stdout);
}

void stop_runtime() {
    awaits_heap = false;
    supplied_heap.reset();
    live_runtime.load()->finish();
    had_races |= routes.observer && routes.observer->races() > 0;
    const std::lock_guard lock(runtime_in_use);
    delete live_runtime.exchange(nullptr);
    delete live_launcher.exchange(nullptr);
}

void start_runtime(std::unique_ptr<Launcher> joined) {
    Launcher& launcher = *(live_launcher = joined.release());
    abort_hook = [](int status) {
        if (Launcher* live = live_launcher) live->abort_job(status);
    };
    Settings settings = Settings::read(environ);
    if (!std::exchange(has_started, true)) {
        prepare_for_exit_and_fork();
        if (launcher.pe() == 0) greet(settings);
    }
    live_runtime = new Runtime(launcher, std::move(settings), awaits_heap);
}

// This runs after the program's exit handlers and destructors, any of which may still use the library.
[[gnu::destructor]] void end_of_process() {
    if (!has_started || is_forked_child) return;
    if (Runtime* live = live_runtime) {
        JobExit& job_exit = live->job_exit();
        if (job_exit.is_ending()) job_exit.leave(exit_status);
        std::fflush(stdout);
        if (exit_status != 0) {
            fcloseall();
            live_launcher.load()->report_failure(exit_status);
            _exit(exit_status);
        }
        current_call.routine = "shmem_finalize";
        if (!owes_no_finalize)
            job_exit.set_deadline(grace, [] {
                fcloseall();
                fail(
                    "this PE ended without calling shmem_finalize, while other PEs are still running. Call it on every "
                    "PE, ",
                    "or end the job with shmem_global_exit.");
            });
        ending_job_on_error(stop_runtime);
    }
    disconnect_launcher();
    if (!had_races || exit_status != 0) return;
    fcloseall();
    _exit(Observer::status_after_race);
}

}  // namespace

void initialize(bool finalizes_at_exit) {
    const std::lock_guard lock(mutex);
    if (finalizes_at_exit && std::exchange(owes_no_finalize, true) && initializations > 0) return;
    if (initializations++ > 0) return;
    reserve_standard_descriptors();
    prepare_static_data();
    start_runtime(join_launcher(early_settings().ports));
}

bool initialize_with(int pe, int pes, const AllGather& all_gather) {
    const std::lock_guard lock(mutex);
    std::unique_ptr<Launcher> launcher;
    try {
        if (pe < 0 || pe >= pes)
            throw Error("this is to be PE ", pe, " of ", pes, ". Give a count of 1 or more, and a number below it.");
        if (!all_gather) throw Error("the gather is NULL. Give a function that gathers from all PEs.");
        if (initializations > 0)
            throw Error("the library is already initialized. Call this in place of the first shmem_init.");
        reserve_standard_descriptors();
        if (pes > 1 && !early_settings().disable_shared_memory) share_static_data();
        launcher = join_by_gather(pe, pes, all_gather, early_settings().ports);
    } catch (const Error& error) {
        write_line_with_caller(concat("error: ", current_call.routine, ": ", error.what()));
        return false;
    }
    initializations = 1;
    start_runtime(std::move(launcher));
    return true;
}

void initialize_before_heap() {
    if (awaits_heap || live_runtime)
        throw Error("the library is already initialized. Call this in place of the first shmem_init, and once.");
    awaits_heap = true;
    initialize(false);
}

void name_heap(const SuppliedHeap& heap) {
    if (!awaits_heap || supplied_heap)
        throw Error("this must be called once, between shmemx_heap_preinit and shmemx_heap_postinit.");
    if (!heap.memory.base || heap.memory.size == 0)
        throw Error("the base is NULL or the size is 0. Allocate the heap first.");
    if (heap.type != SuppliedHeap::host_type)
        open_gpu(heap.type, heap.device);
    else if (heap.device != -1 || gpu_holding(heap.memory.base))
        throw Error("SHMEMX_EXTERNAL_HEAP_HOST is for the host's memory, with the device index -1. For a GPU's, use ",
                    "SHMEMX_EXTERNAL_HEAP_CUDA.");
    else if (reinterpret_cast<std::uintptr_t>(heap.memory.base) % sizeof(std::uint64_t) != 0)
        throw Error("the base is not a multiple of 8, as atomics need. Align it.");
    supplied_heap = heap;
}

void initialize_after_heap() {
    if (!std::exchange(awaits_heap, false)) throw Error("shmemx_heap_preinit has not been called. Call it first.");
    runtime().extra_heaps().supply(std::exchange(supplied_heap, {}));
}

bool request_collection() {
    const std::shared_lock lock(runtime_in_use);
    Runtime* live = is_forked_child ? nullptr : live_runtime.load();
    return live && live->collection().request();
}

void finalize() {
    const std::lock_guard lock(mutex);
    // Programs call it from exit handlers, which also run in a forked child, after a finalize and after a global exit.
    if (is_forked_child || (has_started && initializations == 0) || runtime().job_exit().is_ending()) return;
    if (--initializations == 0) return stop_runtime();
    quiet(default_context);
    Group& world = runtime().teams().world().group;
    observe_as_sync(world, [&] { world.sync(); });
}

}  // namespace railshmem
