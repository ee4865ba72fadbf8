#!/usr/bin/env bash
# Times retake, its peers and the physical floor: [--scale N] [ROW...]
source tools/dev/common.sh

need_examples
need expect python3-pexpect python3-cram bats strace bubblewrap
need_node_modules bench
build_release retake bench_tools >&2
"$PYTHON" bench/run.py "$@"
