/* oshcc, pkg-config and CMake put this before each source. Another library's shmem.h would compile and link with
 * RailSHMEM, but its constants differ, so waits and tests would give wrong answers. Each name below is declared by one.
 */
#ifndef RAILSHMEM_GUARD_H
#define RAILSHMEM_GUARD_H

/* clang-format off */
/* NOLINTBEGIN(readability-identifier-naming) */
#define oshmem_ctx_default _Pragma("GCC error \"this is Open MPI's shmem.h. Put RailSHMEM's flags before MPI's, or compile with SHMEM_CC=mpicc oshcc\"") railshmem_wrong_header
#define shmem_impl_ctx_t _Pragma("GCC error \"this is Sandia OpenSHMEM's shmem.h. Put RailSHMEM's flags first, or compile with its oshcc\"") railshmem_wrong_header
/* NOLINTEND(readability-identifier-naming) */
/* clang-format on */

#endif
