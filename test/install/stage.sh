# shellcheck shell=bash disable=SC2034
# For tests of an installed copy. `make check` sets the *_DIRECTORY variables to the configured ones.
# shellcheck source=test/harness.sh
. "$SOURCE/test/harness.sh"

stage=$scratch/stage
staged() {
  MAKEFLAGS="" make -s -C "$BUILD" DESTDIR="$stage" "$@"
}
