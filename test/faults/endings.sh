# shellcheck shell=bash disable=SC2154
# It follows test/faults/common.sh.
# The ways in which a job of four PEs ends badly. The last of them ends, while the others wait or compute.
export TMPDIR=$scratch/tmp
mkdir "$TMPDIR"

leftovers() {
  local process
  while read -r _ process; do
    # A process that has ended may still wait for its parent to notice.
    limited sh -c "while grep -qs '^State:.[^Z]' /proc/$process/status; do sleep 0.05; done" || return
  done < <(grep -Eo 'process [0-9]+$' "$scratch/job")
  ! find "$TMPDIR" /run/cluster/shm.* -type f | grep .
}

# ending NAME STATUS PATTERN COMMAND...
ending() {
  ends "$@"
  cp "$output" "$scratch/job"
  printed "and all four had started" 4 'process [0-9]+$'
  passes "and no process or file is left" leftovers
}

# quick_endings WHERE LAUNCH...
quick_endings() {
  local last=("${@:2}" "$faults" last_pe)
  ending "$1: shmem_global_exit(0) ends all PEs, and flushes output" 0 'last words' "${last[@]}" global_exit 0
  ending "$1: shmem_global_exit(7) gives status 7" 7 'last words' "${last[@]}" global_exit 7
  ending "$1: a PE that returns 6 without finalize ends the job" 6 'last words' "${last[@]}" exit 6
  ending "$1: an error ends the job" 1 'PE 3: error: shmem_long_p: ' "${last[@]}" error 0
  ending "$1: a PE that is killed ends the job, though its child lives" failure '' "${last[@]}" signal 9
}

# all_endings WHERE LAUNCH...
all_endings() {
  quick_endings "$@"
  ending "$1: a PE that returns 0 while the others wait for it ends the job" failure 'PE 3: .*without.* shmem_finalize' \
    "${@:2}" "$faults" last_pe exit 0
}
