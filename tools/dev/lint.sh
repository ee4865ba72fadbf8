#!/usr/bin/env bash
# Checks formatting, floors and types, and runs the linters.
source tools/dev/common.sh

need_list build lint
tools/check-floors
sources '*.cc' '*.h' '*.c' | xargs clang-format --dry-run --Werror
sources dev .ci/run tools/check-floors '*.sh' | xargs shellcheck -x
sources '*.py' | xargs "$PYTHON" -m black -q --check --diff -l 100
sources '*.py' | xargs "$PYTHON" -m flake8
sources '*.py' ':!tests' ':!fixtures' | xargs "$PYTHON" -m mypy --no-error-summary
./dev lint-web
./dev tidy
echo "lint: clean"
