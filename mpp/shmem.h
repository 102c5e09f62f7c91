/* OpenSHMEM 1.6, as RailSHMEM provides it. See railshmem(7).
 *
 *   railshmem/constants.h   handles, structures and constants
 *   railshmem/routines.h    the routines that exist once
 *   railshmem/families.h    the routines that exist for each type of a table in railshmem/types.h */
#ifndef RAILSHMEM_SHMEM_H
#define RAILSHMEM_SHMEM_H

#include <railshmem/routines.h>

RAILSHMEM_ROUTINES(shmem)
RAILSHMEM_UNPREFIXED_ROUTINES()

#if defined(__cplusplus)
#include <railshmem/overloads.h>
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#include <railshmem/generic.h>
#endif

#endif
