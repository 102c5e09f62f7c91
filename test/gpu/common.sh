# shellcheck shell=bash
# The tests of GPU memory run on the imitated driver, or with REAL_GPU=1 on the machine's own.
# shellcheck source=test/faults/common.sh
. "$SOURCE/test/faults/common.sh"

gpu=$BUILD/test/gpu/gpu
[[ ${REAL_GPU:-} ]] || export LD_LIBRARY_PATH=$BUILD/test/gpu/imitation${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export SHMEM_DEVICE_SIZE=8M

# imitated TEST...: for a test that needs a knob of the imitation.
imitated() {
  if [[ ${REAL_GPU:-} ]]; then skip "$2" "it needs the imitated driver"; else "$@"; fi
}

# everything NAME JOB...: transfers, ordering, collectives and threads.
everything() {
  passes "$1: transfers" "${@:2}" "$gpu" transfers "${SHAPES:-all}"
  for case in ordering collectives threads; do passes "$1: $case" "${@:2}" "$gpu" "$case"; done
}
