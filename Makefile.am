# One Makefile builds everything. Each part of the tree adds its own targets in a fragment.
ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -I$(srcdir)/mpp -I$(srcdir)/src $(OFI_CFLAGS) $(PMIX_CFLAGS) $(HWLOC_CFLAGS) $(CUDA_CFLAGS) $(LIBDW_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
language_flags = -std=c++20 -pthread -fPIC -fvisibility=hidden -fvisibility-inlines-hidden -fopenmp-simd $(WARNINGS)
AM_CXXFLAGS = $(language_flags) -include src/base/standard.hpp

BUILT_SOURCES = src/base/standard.hpp.gch
src/base/standard.hpp.gch: src/base/standard.hpp Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CXX) $(CPPFLAGS) $(language_flags) $(CXXFLAGS) -x c++-header $(srcdir)/src/base/standard.hpp -o $@

# Most of the time for a small source goes to the headers that it shares with its neighbours, so the sources of a folder
# are compiled as one unit: units/src-network-link.cpp includes those of src/network/link that are in `unit_sources`.
units =
unit_sources =

LDADD = librailshmem.la
if STATIC_ONLY
# Programs in C are linked by the C compiler.
LDADD += -lstdc++ -lm
endif

noinst_LTLIBRARIES =
bin_PROGRAMS =
bin_SCRIPTS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
CLEANFILES = $(BUILT_SOURCES) $(units)
EXTRA_DIST = $(unit_sources) autogen.sh .clang-format .clang-tidy

dist_doc_DATA = README.md CHANGELOG.md
manualdir = $(docdir)/docs
dist_manual_DATA = docs/architecture.md docs/checking.md docs/contributing.md docs/debugging.md docs/extensions.md docs/gpus.md \
  docs/installing.md docs/launching.md docs/migrating.md \
  docs/nics.md docs/performance.md docs/process.md docs/providers.md docs/security.md docs/troubleshooting.md \
  docs/one-rail.svg docs/profile.png docs/uneven-rails.svg

include src/library.am
include src/profile/profile.am
include src/tools/tools.am
include mpp/headers.am
include src/races/races.am
include man/man.am
include examples/examples.am
include bench/bench.am
include test/test.am

# A unit is written only if its list has changed, or each new Makefile would have everything compiled again.
$(units): Makefile
	@$(MKDIR_P) $(@D) && folder=$$(basename $@ .cpp | tr - /) && \
	  lines=$$(printf '%s\n' $(unit_sources) | sed -n "s|^$$folder/[^/]*\.cpp$$|#include \"&\"|p") && \
	  if test ! -f $@ || test "$$lines" != "$$(cat $@)"; then echo "$$lines" >$@; fi
