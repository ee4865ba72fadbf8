#!/usr/bin/env bash
# Runs clang-tidy on the libraries and tests of FOLDER..., or on everything.
source tools/dev/common.sh

need_list build lint
# One unity file for each folder: parsing the same headers for each source would take an hour.
rm -rf build/tidy
configure build/tidy -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
wanted=$(IFS='|' && echo "$*")
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' build/tidy/compile_commands.json |
  grep -E "${wanted:+/(retake_)?($wanted)(_test)?\.dir/|/tests/($wanted)/}" |
  xargs -d '\n' -P "$(nproc)" -n 1 clang-tidy -p build/tidy --quiet --config-file=.clang-tidy \
    --extra-arg=-Wno-unknown-warning-option 2> >(grep -v 'warnings\? generated' >&2)
