# shellcheck shell=bash
# The harness, and a way to run on many fabrics.
# shellcheck source=test/harness.sh
source "$SOURCE/test/harness.sh"
# shellcheck source=test/strict/profiles.sh
source "$SOURCE/test/strict/profiles.sh"

# for_each FUNCTION: calls it with each line of standard input, which is a fabric, a policy and a batch setting.
# With TEST_FULL=1, each of those fabrics runs with every policy and every batch setting.
for_each() {
  local lines line fabric policy batch
  mapfile -t lines
  if [[ ${TEST_FULL:-} ]]; then
    mapfile -t lines < <(for line in "${lines[@]}"; do
      printf '%s\n' "${line%% *} "{single,round-robin,random,adaptive}" "{auto,on,off}
    done | sort -u)
  fi
  for line in "${lines[@]}"; do
    read -r fabric policy batch <<<"$line"
    # libfabric 1.18 made net the new tcp.
    [[ $fabric != net ]] || SHMEM_OFI_PROVIDER=net oshinfo >/dev/null 2>&1 || fabric=tcp
    SHMEM_OFI_TX_POLICY=$policy SHMEM_OFI_BATCH=$batch on_fabric "$fabric" "$1" "$fabric, $policy, batch $batch"
    ((++seed))
  done
}
