// A serial model of the collectives.
#pragma once

#include "calls.h"

// The world's PEs start + i * stride, for i below size. Every team and active set has this form.
typedef struct {
    int start, stride, size;
    shmem_team_t team;  // not for an active set
} Members;

Members world_members(void);

// The caller's number among the members, or -1.
int own_number(const Members* members);

// Some of the parent's members, in either order, and the team that a split makes of them. All PEs call this.
Members random_split(const Members* parent);

// An active set that fits the job.
Members random_active_set(void);

// Members run the collective on `count` elements, and compare with the model. All PEs call this.
void check_collective(const Variant* variant, Operation operation, const Members* members, size_t count, bool in_place);
