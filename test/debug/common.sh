# shellcheck shell=bash
# shellcheck source=test/faults/common.sh
. "$SOURCE/test/faults/common.sh"

export debug=$BUILD/test/debug/debug

has_lines() { grep -q '^LIBDW_LIBS = .*ldw' "$BUILD/Makefile"; }

# line FILE COMMENT: the number of the line that ends in the comment.
line() {
  grep -nE "/[*/] $2( \*/)?\$" "$SOURCE/test/debug/$1" | cut -d: -f1
}
# at COMMENT: a pattern for that line of mistakes.c, as a message gives it.
at() {
  if has_lines; then echo "at [^ ]*mistakes.c:$(line mistakes.c "$1") in"; else echo "in "; fi
}
