# shellcheck shell=bash
# shellcheck source=test/faults/common.sh
. "$SOURCE/test/faults/common.sh"

export debug=$BUILD/test/debug/debug

has_lines() { grep -q '^LIBDW_LIBS = .*ldw' "$BUILD/Makefile"; }

# line FILE COMMENT: the number of the line that ends in the comment.
line() {
  grep -nE "(/[*/]|#) $2( \*/)?\$" "$SOURCE/test/debug/$1" | cut -d: -f1
}
# at COMMENT: a pattern for that line of mistakes.c, as a message gives it.
at() {
  if has_lines; then echo "at [^ ]*mistakes.c:$(line mistakes.c "$1") in"; else echo "in "; fi
}

# Jobs in the background, each with its output in a file of its name. They print "ready as PID" on PE 0.
declare -A job_processes
# start_job NAME COMMAND...
start_job() {
  "${@:2}" >"$scratch/$1" 2>&1 </dev/null &
  job_processes[$1]=$!
}
await_jobs() {
  local job
  for job in "${!job_processes[@]}"; do
    until grep -q '^ready' "$scratch/$job" || ! kill -0 "${job_processes[$job]}" 2>/dev/null; do sleep 0.05; done
  done
}
first_pe() { sed -n 's/^ready as //p' "$scratch/$1"; }
# result_of NAME: its output and its status.
result_of() {
  local status=0
  wait "${job_processes[$1]}" || status=$?
  unset "job_processes[$1]"
  cat "$scratch/$1"
  return $status
}
end_jobs() {
  local job
  for job in "${!job_processes[@]}"; do kill "$(first_pe "$job")"; done
  for job in "${!job_processes[@]}"; do result_of "$job" >/dev/null || true; done
}
