#!/usr/bin/env bash
# Builds retake and runs the examples in fixtures/.
source tools/dev/common.sh

need_examples
build_release retake
build/retake test fixtures "$@"
