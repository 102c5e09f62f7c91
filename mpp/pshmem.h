/* The profiling interface: every routine again, with a p before its name. A tool defines the shmem_ routines that it
 * wants to see, and calls their twins. The library never calls a routine by its public name. */
#ifndef RAILSHMEM_PSHMEM_H
#define RAILSHMEM_PSHMEM_H

#include <railshmem/extensions.h>
#include <shmem.h>

RAILSHMEM_ROUTINES(pshmem)
RAILSHMEM_UNPREFIXED_ROUTINES(p)
RAILSHMEM_EXTENSIONS(pshmemx)

#endif
