"""soak.py RETAKE [RUNS] [PATH...] counts the runs of each example that differ from its baseline."""

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

BURNERS = 4
LONGEST_BURN_SECONDS = 3600


@contextmanager
def burners() -> Iterator[None]:
    # Each has its own session, or the scheduler's autogrouping would shield the target from them.
    burn = ["timeout", str(LONGEST_BURN_SECONDS), "sh", "-c", "while :; do :; done"]
    started = [subprocess.Popen(burn, start_new_session=True) for _ in range(BURNERS)]
    try:
        yield
    finally:
        for burner in started:
            burner.terminate()
            burner.wait()


def count_deviations(retake: str, scenario: str, runs: int) -> int:
    deviations = 0
    for _ in range(runs):
        done = subprocess.run([retake, "test", "-j1", scenario], capture_output=True, text=True)
        if done.returncode != 0:
            deviations += 1
            if deviations == 1:
                print(done.stdout, done.stderr, file=sys.stderr)
    return deviations


def main(retake: str, runs: str = "200", *paths: str) -> int:
    listed = subprocess.check_output(
        [retake, "test", "--list", *(paths or ["fixtures"])], text=True
    )
    scenarios = list(dict.fromkeys(line.split("#")[0] for line in listed.splitlines()))

    def count_all(at_once: int) -> list[int]:
        with ThreadPoolExecutor(at_once) as pool:
            return list(pool.map(lambda it: count_deviations(retake, it, int(runs)), scenarios))

    quiet = count_all(1)
    # Several at once add to the load, and keep the burners from taking most of the time.
    with burners():
        loaded = count_all(BURNERS)
    print(f"| Example | Differing in {runs} quiet runs | In {runs} loaded runs |\n|---|---|---|")
    for scenario, on_quiet, on_loaded in zip(scenarios, quiet, loaded):
        print(f"| {scenario.split('.retake.')[0]} | {on_quiet} | {on_loaded} |")
    return 1 if any(quiet + loaded) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
