// Contexts and sessions.
#include "api/team_handles.hpp"

using namespace railshmem;

namespace {

int create(shmem_team_t team_handle, long options, shmem_ctx_t* handle) try {
    *given(handle) = SHMEM_CTX_INVALID;
    const Team* team = team_of(team_handle);
    const bool is_exclusive = options & (SHMEM_CTX_PRIVATE | SHMEM_CTX_SERIALIZED);
    if (team)
        *handle = reinterpret_cast<shmem_ctx_t>(runtime().teams().create_context(*team, team_handle, is_exclusive));
    return team ? 0 : 1;
} catch (const std::bad_alloc&) {
    return 1;
}

}  // namespace

ROUTINE(int, shmem_ctx_create, (long options, shmem_ctx_t* handle)) {
    return ENTER(), list_thread(), create(SHMEM_TEAM_WORLD, options, handle);
}
ROUTINE(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* handle)) {
    return ENTER(), list_thread(), create(team, options, handle);
}

ROUTINE(void, shmem_ctx_destroy, (shmem_ctx_t handle)) {
    ENTER();
    if (handle == SHMEM_CTX_DEFAULT)
        fail("SHMEM_CTX_DEFAULT cannot be destroyed. Only a context that was created can.");
    if (handle != SHMEM_CTX_INVALID) runtime().teams().destroy(&context_of(handle));
}

ROUTINE(int, shmem_ctx_get_team, (shmem_ctx_t handle, shmem_team_t* team)) {
    ENTER();
    given(team);
    if (handle == SHMEM_CTX_INVALID) {
        *team = SHMEM_TEAM_INVALID;
        return 1;
    }
    if (handle != SHMEM_CTX_DEFAULT) check_alive(context_of(handle));
    *team = handle == SHMEM_CTX_DEFAULT ? SHMEM_TEAM_WORLD : static_cast<shmem_team_t>(context_of(handle).team);
    return 0;
}

ROUTINE(void, shmem_ctx_session_start,
        (shmem_ctx_t handle, long options, const shmem_ctx_session_config_t* /*config*/, long /*mask*/)) {
    ENTER();
    if (handle == SHMEM_CTX_INVALID) return;
    check_alive(context_of(handle));
    if (options & SHMEM_CTX_SESSION_BATCH) set_batch_session(context_of(handle), true);
}

ROUTINE(void, shmem_ctx_session_stop, (shmem_ctx_t handle)) {
    ENTER();
    if (handle != SHMEM_CTX_INVALID) set_batch_session(context_of(handle), false);
}
