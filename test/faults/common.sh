# shellcheck shell=bash
# What the fault tests add to the harness.
# shellcheck source=test/harness.sh
. "$SOURCE/test/harness.sh"

export faults=$BUILD/test/faults/faults rails=$SOURCE/scripts/rails

# FAULTS_LIBFABRIC names a libfabric.so.1 for the PEs to load in place of the one that the build found.
if [[ ${FAULTS_LIBFABRIC:-} ]]; then
  on_host() { limited "$BUILD/src/tools/oshrun" -x "LD_PRELOAD=$FAULTS_LIBFABRIC" -n "$@"; }
fi

# printed NAME COUNT PATTERN: one test, that so many lines of the last command's output match.
printed() {
  local found
  found=$(grep -Ec -- "$3" "$output")
  if ((found == $2)); then
    echo "ok $((++tests)) - $1"
  else
    echo "not ok $((++tests)) - $1"
    echo "# $found lines match /$3/, wanted $2"
    tail -n 60 "$output" | sed 's/^/# /'
  fi
}

# told COUNT PATTERN: a command that returns once the job has printed so many lines with the pattern.
told() {
  echo "until [ \$(grep -c '$2' '$output') -ge $1 ]; do sleep 0.05; done"
}
lost() { told "$1" "${2:-}.* has failed"; }
back() { told "$1" "${2:-}.* is in use again"; }

# Whether the library was built with a sanitizer, which needs terabytes of address space and much more memory.
is_sanitized() {
  grep -Eq '__[at]san_init' "$BUILD/.libs/librailshmem.so"
}

# Open MPI waits a second between the signals with which it ends a job.
export OMPI_MCA_odls_base_sigkill_timeout=0
