#!/usr/bin/env bash
# Builds TARGET... (retake, probes, pty_test, ...) unoptimized, file by file, in build/quick.
source tools/dev/common.sh

need_list build
need mold
configure build/quick -DCMAKE_BUILD_TYPE=Quick -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold
(($#)) || set -- retake probes
ninja -C build/quick -j "$(nproc)" -k 4 --quiet "$@"
