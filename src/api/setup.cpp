// Start-up, shutdown and queries.
#include "api/define.hpp"
#include "runtime/lifetime.hpp"

using namespace railshmem;

namespace {

bool is_pe(int pe) {
    check_initialized();
    return static_cast<unsigned>(pe) < routes.pes;
}

int my_pe() {
    check_initialized();
    return routes.me;
}

int pe_count() {
    check_initialized();
    return static_cast<int>(routes.pes);
}

}  // namespace

ROUTINE(void, shmem_init, ()) {
    NAME_ROUTINE();
    ending_job_on_error([] { initialize(false); });
}

// Every thread level costs the same, so the highest is always in force.
ROUTINE(int, shmem_init_thread, (int /*requested*/, int* provided)) {
    NAME_ROUTINE();
    ending_job_on_error([] { initialize(false); });
    if (provided) *provided = SHMEM_THREAD_MULTIPLE;
    return 0;
}

ROUTINE(void, shmem_query_thread, (int* provided)) { NAME_ROUTINE(), *given(provided) = SHMEM_THREAD_MULTIPLE; }

ROUTINE(void, start_pes, (int /*npes*/)) {
    NAME_ROUTINE();
    ending_job_on_error([] { initialize(true); });
}

ROUTINE(void, shmem_finalize, ()) {
    ENTER();
    refuse_in_handler();
    ending_job_on_error(finalize);
}

ROUTINE(void, shmem_global_exit, (int status)) {
    NAME_ROUTINE();
    const bool had_races = routes.observer && routes.observer->races() > 0;
    runtime().job_exit().end_job(status == 0 && had_races ? Observer::status_after_race : status);
}

ROUTINE(void, shmem_query_initialized, (int* initialized)) {
    NAME_ROUTINE(), *given(initialized) = live_runtime != nullptr;
}

ROUTINE(int, shmem_my_pe, ()) { return NAME_ROUTINE(), my_pe(); }
ROUTINE(int, _my_pe, ()) { return NAME_ROUTINE(), my_pe(); }
ROUTINE(int, shmem_n_pes, ()) { return NAME_ROUTINE(), pe_count(); }
ROUTINE(int, _num_pes, ()) { return NAME_ROUTINE(), pe_count(); }

ROUTINE(int, shmem_pe_accessible, (int pe)) {
    NAME_ROUTINE();
    return ending_job_on_error([&] { return is_pe(pe) && runtime().runs_same_executable(pe); });
}

ROUTINE(int, shmem_addr_accessible, (const void* address, int pe)) {
    NAME_ROUTINE();
    if (!is_pe(pe)) return 0;
    if (routes.segments[heap_segment].holds(address, 1) || extra_heap_of(address)) return 1;
    return ending_job_on_error([&] { return is_symmetric(address, 1) && runtime().runs_same_executable(pe); });
}

ROUTINE(void*, shmem_ptr, (const void* address, int pe)) {
    NAME_ROUTINE();
    return is_pe(pe) ? loadable(address, pe) : nullptr;
}

ROUTINE(void, shmem_info_get_version, (int* major, int* minor)) {
    NAME_ROUTINE();
    *given(major) = SHMEM_MAJOR_VERSION;
    *given(minor) = SHMEM_MINOR_VERSION;
}

ROUTINE(void, shmem_info_get_name, (char* name)) {
    NAME_ROUTINE(), std::memcpy(given(name), SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

// Only a profiler gives it a meaning.
ROUTINE(void, shmem_pcontrol, (int /*level*/, ...)) {}
