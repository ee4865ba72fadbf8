#!/usr/bin/env bash
# Builds TARGET... (retake, probes, pty_test, ...) unoptimized, in build/quick.
source tools/dev/common.sh

need_list build
need mold clang
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
configure build/quick -DCMAKE_BUILD_TYPE=Quick -DCMAKE_CXX_COMPILER=clang++ -DRETAKE_PRECOMPILE=ON \
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=16 \
  -DCMAKE_CXX_FLAGS='-Xclang -fno-pch-timestamp' -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold
(($#)) || set -- retake probes
ninja -C build/quick -j "$(nproc)" -k 20 --quiet "$@"
