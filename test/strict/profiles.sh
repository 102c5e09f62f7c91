# shellcheck shell=bash
# A way to choose a fabric:
#
#   on_fabric NAME COMMAND...   NAME is a profile of the strict fabric, or a real provider
#
# TEST_SEED seeds both the strict fabric and the memory-model test.
profiles=(cxi efa efa-direct verbs harsh)
seed=${TEST_SEED:-1}

on_fabric() {
  local name=$1 provider=$1
  shift
  if [[ " ${profiles[*]} " == *" $name "* ]]; then
    local -x FI_PROVIDER_PATH=$BUILD/test/strict/.libs FI_STRICT_PROFILE=$name FI_STRICT_SEED=$seed
    [[ $name != verbs ]] || provider='verbs;ofi_rxm'
  fi
  SHMEM_OFI_PROVIDER=$provider "$@"
}
