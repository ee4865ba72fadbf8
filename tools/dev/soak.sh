#!/usr/bin/env bash
# Runs each example RUNS (200) times, quiet and beside four CPU burners: [--seconds S] [RUNS] [PATH...]
source tools/dev/common.sh

need_examples
build_release retake >&2
"$PYTHON" tools/soak.py build/retake "$@"
