#!/usr/bin/env bash
# Builds everything, and runs the unit tests, the examples and the end-to-end tests.
source tools/dev/common.sh

need_examples
for list in tools/packages/test*.txt; do need_list "$(basename "$list" .txt)"; done
if command -v micromamba >/dev/null && [[ ! -x build/actionlint/bin/actionlint ]]; then
  micromamba create -y -q -p "$PWD/build/actionlint" --override-channels -c conda-forge actionlint
fi
PATH=$PATH:$PWD/build/actionlint/bin
build_release retake probes unit_tests
ctest --test-dir build -j "$(nproc)" --output-on-failure
build/retake test fixtures
"$PYTHON" -m pytest -q -n "$(nproc)" -r s "$@"
"$PYTHON" tools/soak.py build/retake 3
