# shellcheck shell=bash
# Shared by the scripts that run the suite. NEWER_LIBFABRIC names a libfabric 2.x, whose tcp provider is "newer" below.
# shellcheck source=test/harness.sh
. "$SOURCE/test/harness.sh"

# run HOSTS PES PLACEMENT POLICY BATCH PROVIDER SHARED-MEMORY [ARGUMENT]...
run() {
  local hosts=$1 pes=$2 placement=$3 provider=$6 options=()
  local name="$pes PEs, $hosts hosts, $placement, $4, batch $5, $provider, shared memory $7${8:+, ${*:8}}"
  local -x SHMEM_OFI_TX_POLICY=$4 SHMEM_OFI_BATCH=$5 SHMEM_OFI_PROVIDER=$provider
  [[ $7 == on ]] || local -x SHMEM_DISABLE_SHARED_MEMORY=1
  [[ $placement == block ]] || options+=(--map-by node)
  case $provider in
    any) SHMEM_OFI_PROVIDER="" ;;
    newer)
      [[ ${NEWER_LIBFABRIC:-} ]] || { skip "$name" "NEWER_LIBFABRIC is not set" && return; }
      SHMEM_OFI_PROVIDER=tcp options+=(-x "LD_PRELOAD=$NEWER_LIBFABRIC")
      ;;
  esac
  local launch=(on_hosts "$hosts")
  ((hosts > 1)) || launch=(on_host)
  ends "$name" 0 "all passed on $pes PEs" "${launch[@]}" "$pes" "${options[@]}" \
    test/spmd/suite --seed $((tests + 1)) "${@:8}"
}
