// Fence, quiet and locks.
#include "api/define.hpp"
#include "comm/lock.hpp"

using namespace railshmem;

namespace {

void quiet_toward(Context& context, const int* pes, size_t count) {
    check_alive(context);
    if (count > 0) given(pes, "the array of PEs");
    order_stores<std::memory_order_seq_cst>();
    for (const int member : std::span(pes, count)) {
        const int pe = world_pe(context, member);
        check_pe(pe);
        quiet_far(context, pe);
    }
}

}  // namespace

ROUTINE(void, shmem_fence, ()) { NAME_ROUTINE(), fence(default_context); }
ROUTINE(void, shmem_quiet, ()) { NAME_ROUTINE(), list_thread(), quiet(default_context); }
ROUTINE(void, shmem_pe_quiet, (const int* pes, size_t count)) {
    NAME_ROUTINE(), list_thread(), quiet_toward(default_context, pes, count);
}

ROUTINE(void, shmem_ctx_fence, (shmem_ctx_t handle)) {
    NAME_ROUTINE();
    if (handle != SHMEM_CTX_INVALID) fence(context_of(handle));
}

ROUTINE(void, shmem_ctx_quiet, (shmem_ctx_t handle)) {
    NAME_ROUTINE(), list_thread();
    if (handle != SHMEM_CTX_INVALID) quiet(context_of(handle));
}

ROUTINE(void, shmem_ctx_pe_quiet, (shmem_ctx_t handle, const int* pes, size_t count)) {
    NAME_ROUTINE(), list_thread();
    if (handle != SHMEM_CTX_INVALID) quiet_toward(context_of(handle), pes, count);
}

ROUTINE(void, shmem_set_lock, (long* lock)) { ENTER(), refuse_in_handler(), set_lock(lock); }
ROUTINE(int, shmem_test_lock, (long* lock)) { return ENTER(), try_lock(lock) ? 0 : 1; }
ROUTINE(void, shmem_clear_lock, (long* lock)) { ENTER(), clear_lock(lock); }
