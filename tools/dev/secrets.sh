#!/usr/bin/env bash
# Counts the made-up secrets that leak, and the lines of manuals that are masked: [--pages N]
source tools/dev/common.sh

build_release retake >&2
"$PYTHON" tools/measure_secrets.py build/retake "$@"
