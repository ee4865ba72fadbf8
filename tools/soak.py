"""Counts the runs of each scenario that differ from its baseline, quiet and under load."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

LONGEST_BURN_SECONDS = 3600
FEWEST_RUNS = 10
AT_ONCE_UNDER_LOAD = 4


@contextmanager
def burners(count: int) -> Iterator[None]:
    # Each has its own session, or the scheduler's autogrouping would shield the target from them.
    burn = ["timeout", str(LONGEST_BURN_SECONDS), "sh", "-c", "while :; do :; done"]
    started = [subprocess.Popen(burn, start_new_session=True) for _ in range(count)]
    try:
        yield
    finally:
        for burner in started:
            burner.terminate()
            burner.wait()


def count_deviations(retake: str, scenario: str, runs: int, seconds: float) -> tuple[int, int]:
    """How many runs were made, and how many of them differed."""
    made = deviations = 0
    start = time.monotonic()
    while made < runs and (made < FEWEST_RUNS or time.monotonic() - start < seconds):
        done = subprocess.run([retake, "test", "-j1", scenario], capture_output=True, text=True)
        made += 1
        if done.returncode != 0:
            deviations += 1
            if deviations == 1:
                print(done.stdout, done.stderr, file=sys.stderr, flush=True)
    return made, deviations


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("retake")
    parser.add_argument("runs", type=int, nargs="?", default=200, help="in each half")
    parser.add_argument("paths", nargs="*", default=["fixtures"])
    parser.add_argument("--seconds", type=float, default=3600, help="bounds one's quiet runs")
    parser.add_argument("--burners", type=int, default=4)
    options = parser.parse_args()
    listed = subprocess.check_output([options.retake, "test", "--list", *options.paths], text=True)
    scenarios = listed.splitlines()

    def quietly(scenario: str) -> tuple[int, int]:
        return count_deviations(options.retake, scenario, options.runs, options.seconds)

    def under_load(scenario: str) -> tuple[int, int]:
        return count_deviations(options.retake, scenario, quiet[scenario][0], LONGEST_BURN_SECONDS)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        quiet = dict(zip(scenarios, pool.map(quietly, scenarios)))
    print(f"{sum(made for made, _ in quiet.values()):,} quiet runs are made\n", flush=True)
    # Several at once add to the load, and keep the burners from taking most of the time.
    with burners(options.burners), ThreadPoolExecutor(AT_ONCE_UNDER_LOAD) as pool:
        loaded = dict(zip(scenarios, pool.map(under_load, scenarios)))
    print("| Scenario | Runs in each half | Differing, quiet | Under load |\n|---|---|---|---|")
    for scenario, (made, differing) in quiet.items():
        print(f"| {scenario} | {made} | {differing} | {loaded[scenario][1]} |")
    counts = [*quiet.values(), *loaded.values()]
    made, differing = sum(it[0] for it in counts), sum(it[1] for it in counts)
    print(f"\n{differing} of {made:,} runs differed")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
