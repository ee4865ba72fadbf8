#!/usr/bin/env bash
# Runs libFuzzer for SECONDS (300) of CPU time on each TARGET... in tests/fuzz (all), under ASan and UBSan.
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
need_clang_sanitizers
need dpkg-dev procps

# Builds libvterm and libyaml from the distribution's source, so that the fuzzer sees into them.
instrument_libraries() (
  mkdir -p build/fuzz/libraries/lists/partial && cd build/fuzz/libraries
  # shellcheck disable=SC1091,SC2016 # The host has that file, and apt fills in the names.
  source /etc/os-release && apt-get indextargets "Origin: ${ID^}" "Codename: $VERSION_CODENAME" \
    --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' | sort -u >sources.list
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" source libvterm libyaml >/dev/null
  local cc=(clang -c -O1 -gline-tables-only -w "-fsanitize=fuzzer-no-link,address")
  (cd libyaml-*/ && "${cc[@]}" -Iinclude -DYAML_VERSION_{MAJOR,MINOR,PATCH}=0 \
    -DYAML_VERSION_STRING='""' src/*.c && ar rcs ../libyaml.a ./*.o)
  (cd libvterm-*/ && make -s src/encoding/{DECdrawing,uk}.inc && "${cc[@]}" -Iinclude src/*.c &&
    ar rcs ../libvterm.a ./*.o)
)

libraries=$PWD/build/fuzz/libraries
[[ -f $libraries/libvterm.a ]] || instrument_libraries
configure build/fuzz -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS='-O1 -gline-tables-only -w -fsanitize=fuzzer-no-link' -DRETAKE_TESTS=OFF \
  -DRETAKE_SANITIZE=address,undefined -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=32 \
  -DRETAKE_ARCHIVE_vterm="$libraries/libvterm.a" -DRETAKE_ARCHIVE_yaml="$libraries/libyaml.a" \
  -DCMAKE_PROJECT_INCLUDE="$PWD/tests/fuzz/targets.cmake"
ninja -C build/fuzz -j "$(nproc)" --quiet "${targets[@]/#/fuzz_}"

fuzz_one() {
  # The corpus grows from run to run. An input that shows a fault is kept beside it.
  local target=$1 folder=build/fuzz/work/$1 verdict='no fault' cpu=0 used runs
  "$PYTHON" tests/fuzz/seeds.py "$target" "$folder"
  "build/fuzz/fuzz_$target" "$folder/corpus" -dict="$folder/words" -max_len=8192 -timeout=60 \
    -rss_limit_mb=2000 -print_final_stats=1 -print_funcs=0 -artifact_prefix="$folder/" \
    >"$folder/log" 2>&1 &
  # libFuzzer's own limit counts real time, of which a loaded host gives it a fraction.
  while used=$(ps -o cputimes= -p $!) && cpu=$((used)) && ((cpu < seconds)); do sleep 1; done
  kill -USR1 $! 2>/dev/null
  wait $! || verdict="FAULT: see $folder/log"
  runs=$(sed -n 's/^stat::number_of_executed_units: *//p' "$folder/log")
  printf '%-10s %9s inputs in %4s s of CPU, %s\n' "$target" "$runs" "$cpu" "$verdict"
  [[ $verdict == 'no fault' ]]
}

export seconds
export -f fuzz_one
# shellcheck disable=SC2016 # The inner shell expands it.
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz_one "$1"' - || exit 1
