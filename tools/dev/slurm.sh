#!/usr/bin/env bash
# Runs a suite (FOLDER, or the examples) as a job array on a private Slurm, and as one process.
source tools/dev/common.sh

need_list slurm
if [[ -z ${RETAKE_BUILD:-} ]]; then build_release retake; fi
if (($# == 0)); then
  need_list examples
  need_node_modules fixtures
fi
retake=$(realpath "${RETAKE_BUILD:-build}/retake")
suite=$(realpath "${1:-fixtures}")

# The daemons see no real network, and all of them end with the namespace's first process.
as_root unshare --net --pid --fork --kill-child --mount-proc --uts --ipc \
  env PATH="$PATH:/usr/sbin" bash tools/slurm/job-array.sh "$retake" "$suite"
