#!/usr/bin/env bash
# Builds everything, and runs the unit tests, the examples and the end-to-end tests.
source tools/dev/common.sh

need_examples
for list in tools/packages/test*.txt; do need_list "$(basename "$list" .txt)"; done
build_release retake probes unit_tests
ctest --test-dir build -j "$(nproc)" --output-on-failure
build/retake test fixtures
"$PYTHON" -m pytest -q -n "$(nproc)" -r s "$@"
"$PYTHON" tools/soak.py build/retake 3
