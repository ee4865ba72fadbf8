#!/usr/bin/env bash
# Times retake, its peers and the physical floor: [--scale N] [ROW...]
source tools/dev/common.sh

need_examples
need_list races
need expect python3-pexpect python3-cram python3-grpcio bats strace bubblewrap chromium
if [[ ! -x build/vhs/bin/vhs ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "./dev bench needs micromamba, to install VHS from conda-forge" >&2
    exit 2
  fi
  micromamba create -y -q -p "$PWD/build/vhs" --override-channels -c conda-forge vhs
fi
need_node_modules bench
build_release retake bench_tools >&2
"$PYTHON" bench/run.py "$@"
