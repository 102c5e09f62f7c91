// Finds the team behind a handle.
#pragma once

#include "api/define.hpp"
#include "runtime/lifetime.hpp"

namespace railshmem {

// Null for SHMEM_TEAM_INVALID.
inline Team* team_of(shmem_team_t handle) {
    Teams& teams = runtime().teams();
    if (handle == SHMEM_TEAM_WORLD) return &teams.world();
    if (handle == SHMEM_TEAM_SHARED) return &teams.shared();
    if (handle == SHMEMX_TEAM_NODE) return &teams.node();
    if (handle == SHMEM_TEAM_INVALID) return nullptr;
    if (!teams.is_team(handle)) [[unlikely]]
        fail("the handle ", Address{handle}, " is no team. Use a predefined one, or one that a split has set.");
    auto* team = reinterpret_cast<Team*>(handle);
    if (team->is_destroyed) [[unlikely]]
        fail("the team was destroyed. Call shmem_team_destroy only after its last use, and once.");
    return team;
}

inline Group& group_of(shmem_team_t handle) {
    refuse_in_handler();
    Team* team = team_of(handle);
    if (!team) fail("the team is SHMEM_TEAM_INVALID. Only members of a team may call its collectives.");
    return team->group;
}

}  // namespace railshmem
