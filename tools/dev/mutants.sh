#!/usr/bin/env bash
# Checks that planted changes fail and harmless rewrites pass, by default settings: [NAME...]
source tools/dev/common.sh

need_examples
need_list test
build_release retake >&2
"$PYTHON" -B tests/mutants/trial.py build/retake "$@"
