#!/usr/bin/env bash
# Runs `retake test` with ARGS, SHARD and TIMINGS, and names its reports for the upload.
set -euo pipefail

flags=()
suffix=
if [[ -n ${SHARD:-} ]]; then
  flags+=(--shard "$SHARD")
  suffix=-${SHARD%%/*}
  suffix=${suffix//[^0-9a-z-]/}
fi
if [[ -f ${TIMINGS:-} ]]; then flags+=(--timings "$TIMINGS"); fi
# xargs takes quotes as a shell does, and expands nothing.
words=$(xargs -r printf '%s\n' <<<"${ARGS:-}")
if [[ -n $words ]]; then mapfile -t -O "${#flags[@]}" flags <<<"$words"; fi

folder=$(mktemp -d "$RUNNER_TEMP/retake-reports.XXXXXX")
report=$folder/retake$suffix
printf '%s\n' "folder=$folder" "suffix=$suffix" "report=$report.json" >>"$GITHUB_OUTPUT"
exec retake test --report github=- --report "json=$report.json" --report "junit=$report.xml" \
  --report "html=$report.html" "${flags[@]}"
