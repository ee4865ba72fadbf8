#!/usr/bin/env bash
# Runs libFuzzer for SECONDS (300) on each TARGET... in tests/fuzz (all), under ASan and UBSan.
source tools/dev/common.sh

seconds=300
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then seconds=$1 && shift; fi
targets=("$@")
((${#targets[@]})) || mapfile -t targets < <(basename -s .cc tests/fuzz/*.cc)
for target in "${targets[@]}"; do
  [[ -f tests/fuzz/$target.cc ]] && continue
  echo "usage: ./dev fuzz [SECONDS] [TARGET...]; there is no tests/fuzz/$target.cc" >&2
  exit 2
done

need_list build
need clang
need "libclang-rt-$(clang -dumpversion | cut -d. -f1)-dev" 2>/dev/null || true # Else part of clang.
configure build/fuzz -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS='-O1 -gline-tables-only -w -fsanitize=fuzzer-no-link' -DRETAKE_TESTS=OFF \
  -DRETAKE_SANITIZE=address,undefined -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=32 \
  -DCMAKE_PROJECT_INCLUDE="$PWD/tests/fuzz/targets.cmake"
ninja -C build/fuzz -j "$(nproc)" --quiet "${targets[@]/#/fuzz_}"

status=0
TIMEFORMAT='%0U'
for target in "${targets[@]}"; do
  # The corpus grows from run to run. An input that shows a fault is kept beside it.
  folder=build/fuzz/work/$target
  "$PYTHON" tests/fuzz/seeds.py "$target" "$folder"
  verdict='no fault'
  cpu=$({ time "build/fuzz/fuzz_$target" "$folder/corpus" -dict="$folder/words" -max_len=8192 \
    -max_total_time="$seconds" -timeout=60 -rss_limit_mb=2000 -print_final_stats=1 -print_funcs=0 \
    -artifact_prefix="$folder/" >"$folder/log" 2>&1; } 2>&1) || verdict="FAULT: see $folder/log" status=1
  runs=$(sed -n 's/^stat::number_of_executed_units: *//p' "$folder/log")
  printf '%-10s %9s inputs in %4s s of CPU, %s\n' "$target" "$runs" "$cpu" "$verdict"
done
exit "$status"
