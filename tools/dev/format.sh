#!/usr/bin/env bash
# Formats the C, C++ and Python files under PATH..., or all of them.
source tools/dev/common.sh

need_list lint
sources "$@" | { grep -E '\.(cc|h|c)$' || true; } | xargs -r clang-format -i
sources "$@" | { grep -E '\.py$' || true; } | xargs -r "$PYTHON" -m black -q -l 100
