dnl A user's project, configured with CC=oshcc.
AC_INIT([hello], [1])
AC_PROG_CC
AC_PROG_CPP
AC_CHECK_DECL([shmem_ctx_session_start], [], [AC_MSG_ERROR([no header of OpenSHMEM 1.6])], [#include <shmem.h>])
AC_CHECK_FUNC([shmem_init], [], [AC_MSG_ERROR([no library])])
AC_CHECK_FUNC([shmem_no_such_routine], [AC_MSG_ERROR([a failed link went unnoticed])])
