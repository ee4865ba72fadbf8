#!/usr/bin/env bash
# Runs the unit tests and a slice of the end-to-end tests under AddressSanitizer and UBSan.
source tools/dev/common.sh

need_examples
need_list build test
# clang compiles these checks in half of GCC's time, and sooner still where they are calls.
need_clang_sanitizers
configure build/sanitize -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS='-g1 -D_GLIBCXX_ASSERTIONS -fsanitize-address-outline-instrumentation' \
  -DRETAKE_SANITIZE=address,undefined -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
ninja -C build/sanitize -j "$(nproc)" retake probes unit_tests

# A report ends the process with a signal, which no test takes for one of retake's own statuses.
export ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1
ctest --test-dir build/sanitize -j "$(nproc)" --output-on-failure
build/sanitize/retake test fixtures
RETAKE_BUILD=build/sanitize "$PYTHON" -m pytest -q -n "$(nproc)" "$@" \
  tests/e2e/test_{run,steps,unruly_targets,docs}.py
