/* The generic names, as C++ overloads. */
#ifndef RAILSHMEM_OVERLOADS_H
#define RAILSHMEM_OVERLOADS_H

#include <railshmem/families.h>
#include <railshmem/forward.h>

/* clang-format off */

/* A template can stand beside the C function of the same signature, as shmem_wait_until on long must. */
#define RAILSHMEM_OVERLOAD(prefix, head, operation, ...) \
    template <typename = void> RAILSHMEM_FORWARD(shmem##operation, prefix##head##operation, __VA_ARGS__)
#define RAILSHMEM_OVERLOAD_WITH_CONTEXT(prefix, head, operation, Result, ...) \
    RAILSHMEM_OVERLOAD(prefix, head, operation, Result, __VA_ARGS__) \
    RAILSHMEM_OVERLOAD(prefix##_ctx, head, operation, Result, shmem_ctx_t, __VA_ARGS__)

/* Programs include C headers inside extern "C". */
extern "C++" {
RAILSHMEM_GENERIC_FAMILIES(RAILSHMEM_DISTINCT, RAILSHMEM_OVERLOAD, RAILSHMEM_OVERLOAD_WITH_CONTEXT, shmem)
RAILSHMEM_OVERLOAD(shmem, _ctx, _signal_set, void, shmem_ctx_t, uint64_t*, uint64_t, int)
RAILSHMEM_OVERLOAD(shmem, _ctx, _signal_add, void, shmem_ctx_t, uint64_t*, uint64_t, int)
RAILSHMEM_OVERLOAD(shmem, _team, _sync, int, shmem_team_t)
}

/* clang-format on */

#endif
