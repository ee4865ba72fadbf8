#!/usr/bin/env bash
# Runs the terminal's tests against libvterm 0.3.3, from conda-forge or from the folder PREFIX.
source tools/dev/common.sh

need_list build
prefix=$(realpath -m "${1:-build/libvterm-0.3.3}")
if [[ ! -f $prefix/include/vterm.h ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "./dev vterm needs micromamba, or the prefix of an installed libvterm" >&2
    exit 2
  fi
  micromamba create -y -q -p "$prefix" --override-channels -c conda-forge libvterm=0.3.3
fi
configure build/vterm -DCMAKE_BUILD_TYPE=Quick -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
cmake -B build/vterm -DRETAKE_VTERM_PREFIX="$prefix" --log-level=WARNING >/dev/null
ninja -C build/vterm -j "$(nproc)" --quiet pty_test
ctest --test-dir build/vterm -R '^pty$' --output-on-failure
