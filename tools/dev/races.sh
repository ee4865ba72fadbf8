#!/usr/bin/env bash
# Repeats racy programs under `schedule: 0`, and looks for planted races: [--runs N] [NAME...]
source tools/dev/common.sh

need_examples
need_list races
build_release retake >&2
PYTHONPATH=tools "$PYTHON" bench/races.py build/retake "$@"
