#!/usr/bin/env bash
# Builds the optimized binary, build/retake.
source tools/dev/common.sh

build_release retake
