AC_INIT([RailSHMEM], [0.1.0], [], [railshmem])
AC_CONFIG_SRCDIR([src/base/settings.cpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

dnl -g1 gives stacks their functions and lines. -g would add a third to the build's time, and most of its size.
: "${CXXFLAGS=-g1 -O2}"
AC_PROG_CC
AC_PROG_CXX
AC_PROG_AWK
AC_PROG_LN_S
dnl oshrun names it in full, so that it runs whatever the path holds.
AC_PATH_PROG([BASH_PROGRAM], [bash], [/bin/bash], [/bin:/usr/bin:$PATH])
AM_PROG_AR
LT_INIT([pic-only])
AM_CONDITIONAL([STATIC_ONLY], [test "$enable_shared" = no])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_LANG([C++])
AC_MSG_CHECKING([whether $CXX compiles C++20])
saved_CXXFLAGS=$CXXFLAGS
CXXFLAGS="$CXXFLAGS -std=c++20"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <span>]], [[std::span<int> none;]])],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_ERROR([RailSHMEM needs a C++20 compiler. Install GCC 12 or later, or name one with CXX=.])])
CXXFLAGS=$saved_CXXFLAGS

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AC_SUBST([WARNINGS], ["-Wall -Wextra -Wpedantic -Wshadow"])
dnl Clang warns of each loop that it cannot vectorize, and of what GCC 12's own headers call.
AS_CASE([`$CXX --version`], [*clang*], [WARNINGS="$WARNINGS -Wno-pass-failed -Wno-deprecated-declarations"])
AM_CONDITIONAL([IS_CROSS], [test "$cross_compiling" = yes])
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])

default_policy=single
dnl POLICY_OPTION(name, what it does)
AC_DEFUN([POLICY_OPTION], [
  AC_ARG_ENABLE([ofi-tx-load-balancing-$1],
    [AS_HELP_STRING([--enable-ofi-tx-load-balancing-$1], [by default, $2])],
    [AS_IF([test "$enableval" != no], [
      AS_IF([test $default_policy != single],
        [AC_MSG_ERROR([--enable-ofi-tx-load-balancing-$default_policy and --enable-ofi-tx-load-balancing-$1 each set the default policy, and there is only one. Give one of them; SHMEM_OFI_TX_POLICY selects any policy at run time.])])
      default_policy=$1])])])
POLICY_OPTION([round-robin], [send on each NIC in turn])
POLICY_OPTION([random], [send on a NIC picked at random])
POLICY_OPTION([adaptive], [send on the NIC that will deliver soonest])
AC_DEFINE_UNQUOTED([RAILSHMEM_DEFAULT_POLICY], ["$default_policy"], [The policy when SHMEM_OFI_TX_POLICY is not set.])

AC_ARG_WITH([ofi], [AS_HELP_STRING([--with-ofi@<:@=DIR@:>@], [use the libfabric installed under DIR])])
AC_ARG_WITH([pmix], [AS_HELP_STRING([--with-pmix@<:@=DIR@:>@], [use the PMIx installed under DIR])])
AC_ARG_WITH([hwloc], [AS_HELP_STRING([--with-hwloc@<:@=DIR@:>@],
  [use the hwloc installed under DIR; --without-hwloc deals NICs out by local rank alone])])

dnl DEPENDENCY(VARIABLE, option, pkg-config module, lowest version, Debian package, further remedy)
AC_DEFUN([DEPENDENCY], [
  saved_path=$PKG_CONFIG_PATH
  AS_CASE([$with_$2],
    [no], [AC_MSG_ERROR([RailSHMEM cannot be built without $3. Leave out --without-$2.])],
    [yes|""], [],
    [export PKG_CONFIG_PATH="$with_$2/lib/pkgconfig:$with_$2/lib64/pkgconfig:$PKG_CONFIG_PATH"
     AS_IF([test ! -f "$with_$2/lib/pkgconfig/$3.pc" && test ! -f "$with_$2/lib64/pkgconfig/$3.pc"],
       [AC_MSG_ERROR([$with_$2 has no lib/pkgconfig/$3.pc. Give --with-$2 the prefix that $3 is installed under.])])
     LDFLAGS="$LDFLAGS -Wl,-rpath,$($PKG_CONFIG --variable=libdir $3)"])
  PKG_CHECK_MODULES([$1], [$3 >= $4], [],
    [AC_MSG_ERROR([$3 $4 or later was not found. Install it (Debian: $5), or give its prefix with --with-$2=DIR$6.])])
  $2_found="$($PKG_CONFIG --modversion $3) in $($PKG_CONFIG --variable=prefix $3)"
  PKG_CONFIG_PATH=$saved_path])
DEPENDENCY([OFI], [ofi], [libfabric], [1.17], [libfabric-dev])
DEPENDENCY([PMIX], [pmix], [pmix], [4.0], [libpmix-dev])
AS_IF([test "$with_hwloc" != no], [
  DEPENDENCY([HWLOC], [hwloc], [hwloc], [2.0], [libhwloc-dev], [, or build --without-hwloc])
  AC_DEFINE([RAILSHMEM_HAVE_HWLOC], [1], [Whether hwloc tells which NICs are near a PE.])
], [test $default_policy != single], [
  AC_MSG_ERROR([--enable-ofi-tx-load-balancing-$default_policy needs hwloc, to find the NICs near each PE. Leave out that option or --without-hwloc.])
], [hwloc_found="not used"])
AM_CONDITIONAL([HAVE_HWLOC], [test "$with_hwloc" != no])

AC_ARG_WITH([libdw], [AS_HELP_STRING([--without-libdw], [give no source lines in messages and profiles])])
libdw_found=no
AS_IF([test "$with_libdw" != no], [PKG_CHECK_MODULES([LIBDW], [libdw], [libdw_found=yes], [
  AS_IF([test "$with_libdw" = yes], [AC_MSG_ERROR([libdw was not found. Install it (Debian: libdw-dev), or leave out --with-libdw.])])
  libdw_found="no: libdw was not found (Debian: libdw-dev)"])])
AM_CONDITIONAL([HAVE_LIBDW], [test "$libdw_found" = yes])

AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
  [reach memory on NVIDIA GPUs, using DIR/include/cuda.h; the driver is needed only where a program uses one])], [], [with_cuda=no])
cuda_found="not used"
AS_IF([test "$with_cuda" != no], [
  AS_IF([test "$with_cuda" = yes], [with_cuda=${CUDA_HOME:-/usr/local/cuda}; test -d "$with_cuda" || with_cuda=/usr])
  AS_IF([test ! -f "$with_cuda/include/cuda.h"],
    [AC_MSG_ERROR([$with_cuda has no include/cuda.h. Give --with-cuda the prefix of the CUDA toolkit, or leave it out.])])
  AC_SUBST([CUDA_CFLAGS], ["-idirafter $with_cuda/include"])
  cuda_found="headers in $with_cuda"
  AC_DEFINE([RAILSHMEM_HAVE_CUDA], [1], [Whether memory on NVIDIA GPUs can be used.])])
AM_CONDITIONAL([HAVE_CUDA], [test "$with_cuda" != no])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([openpty], [util])

PKG_CHECK_MODULES([CHECK], [check >= 0.15], [unit_tests=yes], [unit_tests="no: Check was not found (Debian: check)"])
AM_CONDITIONAL([HAVE_CHECK], [test "$unit_tests" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

cat <<SUMMARY

RailSHMEM $PACKAGE_VERSION
  Prefix          $prefix
  Compiler        $CXX $CXXFLAGS
  libfabric       $ofi_found
  PMIx            $pmix_found
  hwloc           $hwloc_found
  CUDA            $cuda_found
  Source lines    $libdw_found
  Default policy  $default_policy
  Unit tests      $unit_tests

SUMMARY
