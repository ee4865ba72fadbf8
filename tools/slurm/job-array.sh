#!/usr/bin/env bash
# job-array.sh RETAKE SUITE: starts a one-node Slurm, and checks that a job array gives the results
# of one process. `./dev slurm` runs it as root in namespaces of its own.
set -euo pipefail
retake=$1
suite=$2
[[ $$ == 1 ]] || { echo "run this through ./dev slurm" >&2 && exit 2; }
cluster=$(mktemp -d)
export SLURM_CONF=$cluster/slurm.conf

clean_up() {
  (($? == 0)) || tail -n 20 "$cluster"/*.log >&2
  rm -rf "$cluster"
}
trap clean_up EXIT

# wait_for COMMAND...: gives it a minute to succeed.
wait_for() {
  for _ in $(seq 600); do
    "$@" && return
    sleep 0.1
  done
  echo "gave up waiting for: $*" >&2
  return 1
}

node_is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }

start_cluster() {
  hostname localhost
  ip link set lo up
  # Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 does not count as an address.
  ip address add 127.0.0.2/8 dev lo
  chmod 755 "$cluster"
  mkdir "$cluster/state" "$cluster/spool"
  sed "s|@FOLDER@|$cluster|; s|@CPUS@|$(nproc)|" tools/slurm/slurm.conf.in >"$SLURM_CONF"
  mungekey --create --keyfile="$cluster/munge.key"
  munged --force --key-file="$cluster/munge.key" --socket="$cluster/munge.socket" \
    --pid-file="$cluster/munge.pid" --log-file="$cluster/munge.log" --seed-file="$cluster/munge.seed"
  slurmctld
  slurmd -N localhost
  wait_for node_is_idle
}

results() { jq '{status, counts, scenarios: [.scenarios[] | {id, status, summary, diff}]}' "$1"; }

start_cluster
cd "$suite"
echo "One process:"
"$retake" test --quiet --report "json=$cluster/whole.json" || true

echo "A job array of four on $(sinfo --version):"
sbatch --quiet --wait --array=1-4 --output="$cluster/task-%a.log" \
  --wrap "${retake@Q} test --quiet --shard auto --report json=$cluster/shard-\$SLURM_ARRAY_TASK_ID.json" || true
tail --quiet -n 1 "$cluster"/task-*.log
echo "Merged:"
"$retake" merge "$cluster"/shard-*.json --report "json=$cluster/merged.json" || true

results "$cluster/whole.json" >"$cluster/whole"
results "$cluster/merged.json" >"$cluster/merged"
diff -u "$cluster/whole" "$cluster/merged"
echo "The job array and the one process agree on all $(jq .counts.total "$cluster/whole") scenarios."
