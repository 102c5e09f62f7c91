# shellcheck shell=bash
# Sourced by every *.test script. `make check` sets SOURCE and BUILD, the tops of the two trees.
#
#   in_cluster -H 3 -r max,max        restarts the script on host0 of a private cluster; call it first
#   passes NAME COMMAND...            one test: the command ends with status 0
#   ends NAME STATUS PATTERN COMMAND...   one test: it ends with STATUS ("failure" for any but 0), and prints PATTERN
#   skip NAME REASON
#   on_host PES PROGRAM...            runs a job on this host
#   on_hosts HOSTS PES PROGRAM...     runs a job on the first HOSTS of the cluster, placed in blocks
#
# Settings go in front: SHMEM_OFI_BATCH=off passes "puts" on_hosts 2 4 test/spmd/rma
# After each test, the file $output holds what the command printed.
set -u
script=$(realpath "$0")
cd "$BUILD" || exit 1

# Our programs come first: Debian's Open MPI has others of the same names.
export PATH="$BUILD/src/tools:$PATH"
export OSHRUN_LAUNCHER=${OSHRUN_LAUNCHER:-mpirun.openmpi}
export SHMEM_OFI_DOMAIN=lo
[[ -z ${CLUSTER_SSH:-} ]] || SHMEM_OFI_DOMAIN='rail*'

tests=0
scratch=$(mktemp -d)
output=$scratch/output
trap 'status=$?; echo "1..$tests"; rm -rf "$scratch"; exit $status' EXIT

skip() {
  echo "ok $((++tests)) - $1 # SKIP $2"
}

in_cluster() {
  [[ -z ${CLUSTER_SSH:-} ]] || return 0
  if ! "$SOURCE/scripts/cluster" -H 1 -- true 2>/dev/null; then
    skip "tests across hosts" "network namespaces are not allowed here"
    exit 0
  fi
  rm -rf "$scratch"
  exec "$SOURCE/scripts/cluster" "$@" -- "$BASH" "$script"
}

ends() {
  local name=$1 wanted=$2 pattern=$3 status=0
  shift 3
  "$@" >"$output" 2>&1 </dev/null || status=$?
  # 124 comes from `timeout`: a job that hangs has not failed in the way that was wanted.
  if [[ $status == "$wanted" || ($wanted == failure && $status != 0 && $status != 124) ]] &&
    { [[ -z $pattern ]] || grep -Eq -- "$pattern" "$output"; }; then
    echo "ok $((++tests)) - $name"
  else
    echo "not ok $((++tests)) - $name"
    echo "# $*: status $status, wanted $wanted${pattern:+ and the text /$pattern/}"
    tail -n 60 "$output" | sed 's/^/# /'
  fi
}

passes() {
  ends "$1" 0 "" "${@:2}"
}

# The limit only ends a job that hangs. No test passes or fails by its speed.
limited() {
  timeout --kill-after=10 "${TEST_TIME_LIMIT:-180}" "$@"
}

on_host() {
  limited "$BUILD/src/tools/oshrun" -n "$@"
}

on_hosts() {
  local hosts=$1 pes=$2 list="" host
  shift 2
  for ((host = 0; host < hosts; host++)); do list+="${list:+,}host$host:$(((pes + hosts - 1 - host) / hosts))"; done
  on_host "$pes" --host "$list" "$@"
}
