// The routines of shmemx.h, apart from those on NICs.
#include "api/define.hpp"
#include "runtime/lifetime.hpp"

using namespace railshmem;

namespace {

shmemx_pcntr_t counters(const char* routine, shmem_ctx_t handle) {
    current_call.routine = routine;
    check_alive(context_of(handle));
    StreamSet* streams = context_of(handle).streams;
    if (!streams) return {};
    const auto [issued, completed] = Network::counts(*streams);
    return {issued[outward], issued[inward], completed[outward], completed[inward], routes.network->applied()};
}

}  // namespace

double shmemx_wtime() { return now(); }

size_t shmemx_heap_size() { return current_call.routine = __func__, runtime().heap().capacity(); }
size_t shmemx_heap_available() { return current_call.routine = __func__, runtime().heap().available(); }

void shmemx_set_collector(const shmemx_collector_t* tool) {
    collector = tool ? Collector{tool->start, tool->give, tool->take} : Collector{};
}

int shmemx_collect() { return ending_job_on_error(request_collection) ? 0 : -1; }

uint64_t shmemx_describe_address(const void* address, char* name, size_t size) {
    const bool is_known = is_symmetric(address, 1) || extra_heap_of(address);
    const SymmetricWord word = is_known ? ending_job_on_error([&] { return name_word(address); }) : SymmetricWord{};
    if (size > 0) name[word.name().copy(given(name), size - 1)] = '\0';
    return is_known ? word.location + 1 : 0;
}

void shmemx_describe_call(const void* return_address, shmemx_call_t* call) {
    const SourceLine place = ending_job_on_error([&] { return describe_call(place_of(return_address)); });
    *given(call) = {};
    // A path's end says the most.
    place.file.copy(call->file, sizeof call->file - 1,
                    place.file.size() - std::min(place.file.size(), sizeof call->file - 1));
    place.function.copy(call->function, sizeof call->function - 1);
    call->line = place.line;
}

int shmemx_init_with(int pe, int npes, shmemx_gather_t gather, void* argument) {
    current_call.routine = __func__;
    const auto bound = [=](const void* mine, void* all, size_t bytes) { return gather(mine, all, bytes, argument); };
    return ending_job_on_error([&] { return initialize_with(pe, npes, gather ? bound : AllGather()) ? 0 : -1; });
}

static_assert(SHMEMX_EXTERNAL_HEAP_HOST == SuppliedHeap::host_type);

void shmemx_heap_preinit() { current_call.routine = __func__, ending_job_on_error(initialize_before_heap); }
void shmemx_heap_postinit() { current_call.routine = __func__, ending_job_on_error(initialize_after_heap); }

int shmemx_heap_preinit_thread(int /*requested*/, int* provided) {
    current_call.routine = __func__;
    ending_job_on_error(initialize_before_heap);
    if (provided) *provided = SHMEM_THREAD_MULTIPLE;
    return 0;
}

void shmemx_heap_create(void* base, size_t size, int device_type, int device_index) {
    current_call.routine = __func__;
    ending_job_on_error([&] { name_heap({{static_cast<std::byte*>(base), size}, device_type, device_index}); });
}

void shmemx_pcntr_get_all(shmem_ctx_t handle, shmemx_pcntr_t* all) { *given(all) = counters(__func__, handle); }
void shmemx_pcntr_get_issued_write(shmem_ctx_t handle, uint64_t* count) {
    *given(count) = counters(__func__, handle).pending_put;
}
void shmemx_pcntr_get_issued_read(shmem_ctx_t handle, uint64_t* count) {
    *given(count) = counters(__func__, handle).pending_get;
}
void shmemx_pcntr_get_completed_write(shmem_ctx_t handle, uint64_t* count) {
    *given(count) = counters(__func__, handle).completed_put;
}
void shmemx_pcntr_get_completed_read(shmem_ctx_t handle, uint64_t* count) {
    *given(count) = counters(__func__, handle).completed_get;
}
void shmemx_pcntr_get_completed_target(uint64_t* count) {
    *given(count) = counters(__func__, SHMEM_CTX_DEFAULT).target;
}
