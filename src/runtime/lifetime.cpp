#include "runtime/lifetime.hpp"

#include <pthread.h>

#include <cstdio>

#include "config.h"
#include "memory/heap_snapshot.hpp"
#include "memory/shared_data.hpp"

namespace railshmem {
namespace {

// How long a PE that ends without finalize waits for the others to end too.
constexpr Seconds grace = 5;

std::mutex mutex;
unsigned initializations = 0;
bool has_started = false;
bool owes_no_finalize = false;
bool is_forked_child = false;
int exit_status = 0;
bool awaits_heap = false;
std::optional<SuppliedHeap> supplied_heap;

// The static variables can be moved only before threads start, so before the launcher can be asked whether it is
// worth it. A PE with no neighbours does better to keep its private pages.
[[gnu::constructor(101)]] void prepare_static_data() try {
    const char* local_size = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    if (!local_size) local_size = std::getenv("SLURM_STEP_TASKS_PER_NODE");  // such as "1(x8)"
    const bool is_alone = local_size && std::strtol(local_size, nullptr, 10) == 1 && !std::strchr(local_size, ',');
    if (std::getenv("PMIX_NAMESPACE") && !is_alone && !Settings::read(environ).disable_shared_memory)
        share_static_data();
} catch (const Error&) {
    return;  // shmem_init reports a bad setting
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
    delete live_runtime.exchange(nullptr);
}

// This runs after the program's exit handlers and destructors, any of which may still use the library.
[[gnu::destructor]] void end_of_process() {
    if (!has_started || is_forked_child) return;
    if (Runtime* live = live_runtime) {
        JobExit& job_exit = live->job_exit();
        if (job_exit.is_ending()) job_exit.leave(exit_status);
        std::fflush(stdout);
        if (exit_status != 0) {
            // Still connected, so that the launcher ends the other PEs.
            fcloseall();
            _exit(exit_status);
        }
        current_routine = "shmem_finalize";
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
    Launcher::instance().disconnect();
}

}  // namespace

void initialize(bool finalizes_at_exit) {
    const std::lock_guard lock(mutex);
    if (finalizes_at_exit && std::exchange(owes_no_finalize, true) && initializations > 0) return;
    if (initializations++ > 0) return;
    reserve_standard_descriptors();
    prepare_static_data();
    Launcher& launcher = Launcher::instance();
    launcher.begin_round();
    Settings settings = Settings::read(environ);
    if (!std::exchange(has_started, true)) {
        prepare_for_exit_and_fork();
        if (launcher.pe() == 0) greet(settings);
    }
    live_runtime = new Runtime(launcher, std::move(settings), awaits_heap);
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

void finalize() {
    const std::lock_guard lock(mutex);
    // Programs call it from exit handlers, which also run in a forked child, after a finalize and after a global exit.
    if (is_forked_child || (has_started && initializations == 0) || runtime().job_exit().is_ending()) return;
    if (--initializations == 0) return stop_runtime();
    quiet(default_context);
    runtime().teams().world().group.sync();
}

}  // namespace railshmem
