#!/bin/sh
# Generates ./configure in a fresh clone. A release tarball already has it.
cd "$(dirname "$0")" && mkdir -p build-aux/m4 && exec autoreconf --install
