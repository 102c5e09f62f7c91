// Teams.
#include "api/team_handles.hpp"
#include "collective/check.hpp"

using namespace railshmem;

namespace {

constexpr int failure = 1;

// The arguments are the same on all PEs, so all refuse together.
bool is_valid(const shmem_team_config_t* config, long mask) {
    return mask == 0 || (mask == SHMEM_TEAM_NUM_CONTEXTS && config);
}

int split(Team& parent, const Members& members, const shmem_team_config_t* config, long mask, shmem_team_t* handle) {
    refuse_in_handler();
    Team* team = nullptr;
    const bool made = ending_job_on_error(
        [&] { return runtime().teams().split(parent, members, mask ? config->num_contexts : 0, team); });
    *handle = reinterpret_cast<shmem_team_t>(team);
    return made ? 0 : failure;
}

bool is_member(const Team* team, int pe) { return team && pe >= 0 && pe < team->group.members().size; }

}  // namespace

ROUTINE(int, shmem_team_my_pe, (shmem_team_t handle)) {
    ENTER();
    const Team* team = team_of(handle);
    return team ? team->group.index() : -1;
}

ROUTINE(int, shmem_team_n_pes, (shmem_team_t handle)) {
    ENTER();
    const Team* team = team_of(handle);
    return team ? team->group.members().size : -1;
}

ROUTINE(int, shmem_team_get_config, (shmem_team_t handle, long mask, shmem_team_config_t* config)) {
    ENTER();
    const Team* team = team_of(handle);
    if (!team || !is_valid(config, mask)) return failure;
    if (mask) config->num_contexts = team->reserved_contexts;
    return 0;
}

ROUTINE(int, shmem_team_translate_pe, (shmem_team_t from_handle, int pe, shmem_team_t to_handle)) {
    ENTER();
    const Team* from = team_of(from_handle);
    const Team* to = team_of(to_handle);
    return to && is_member(from, pe) ? to->group.members().index_of(from->group.members().world_pe(pe)) : -1;
}

ROUTINE(void*, shmem_team_ptr, (shmem_team_t handle, const void* address, int pe)) {
    ENTER();
    const Team* team = team_of(handle);
    return is_member(team, pe) ? loadable(address, team->group.members().world_pe(pe)) : nullptr;
}

ROUTINE(int, shmem_team_split_strided,
        (shmem_team_t parent_handle, int start, int stride, int size, const shmem_team_config_t* config, long mask,
         shmem_team_t* team)) {
    ENTER();
    *given(team) = SHMEM_TEAM_INVALID;
    Team* parent = team_of(parent_handle);
    if (!parent) return failure;
    check_call(parent->group, "start ", start, ", stride ", stride, ", size ", size);
    const auto members = parent->group.members().subset(start, stride, size);
    return members && is_valid(config, mask) ? split(*parent, *members, config, mask, team) : failure;
}

ROUTINE(int, shmem_team_split_2d,
        (shmem_team_t parent_handle, int width, const shmem_team_config_t* row_config, long row_mask, shmem_team_t* row,
         const shmem_team_config_t* column_config, long column_mask, shmem_team_t* column)) {
    ENTER();
    *given(row) = *given(column) = SHMEM_TEAM_INVALID;
    Team* parent = team_of(parent_handle);
    if (!parent) return failure;
    check_call(parent->group, "xrange ", width);
    if (width < 1 || !is_valid(row_config, row_mask) || !is_valid(column_config, column_mask)) return failure;
    const Members& all = parent->group.members();
    const int index = parent->group.index();
    if (split(*parent, all.row(index, width), row_config, row_mask, row) != 0) return failure;
    if (split(*parent, all.column(index, width), column_config, column_mask, column) == 0) return 0;
    runtime().teams().destroy(team_of(std::exchange(*row, SHMEM_TEAM_INVALID)));
    return failure;
}

ROUTINE(void, shmem_team_destroy, (shmem_team_t handle)) {
    ENTER();
    if (Team* team = team_of(handle); team && !runtime().teams().destroy(team))
        fail("the team is predefined. Only a team that a split made can be destroyed.");
}
