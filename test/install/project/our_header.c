/* It compiles only with RailSHMEM's shmem.h. */
#include <shmem.h>

#ifndef RAILSHMEM_SHMEM_H
#error this is the shmem.h of another library
#endif
