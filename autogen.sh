#!/bin/sh
# Generates ./configure in a fresh clone. A release tarball already has it.
cd "$(dirname "$0")" && exec autoreconf --install
