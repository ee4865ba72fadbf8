"""Counts the captures of racy programs under `schedule: 0`, and the finds of planted races."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from racy import PLANTED, PROGRAMS, Racy
from soak import burners

NOBODY = 65534


@dataclass
class Runner:
    """Runs retake in `folder`, as `user` unless that is None."""

    folder: Path
    user: int | None = None

    def run(self, scenario: dict[str, object], *words: str) -> "subprocess.CompletedProcess[str]":
        # Beside the sources, since the sandbox shows nothing else of /tmp.
        (self.folder / "it.retake.json").write_text(json.dumps(scenario))
        return subprocess.run(
            [str(self.folder / "retake"), *words, "it.retake.json"],
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], "HOME": str(self.folder / "home")},
            user=self.user,
            group=self.user,
            extra_groups=None if self.user is None else [],
            capture_output=True,
            text=True,
        )

    def capture(self, scenario: dict[str, object]) -> str:
        """As a baseline would hold it. A run that is forced counts as one of a kind."""
        done = self.run(scenario, "run")
        capture = json.loads(done.stdout or "{}")
        if done.returncode != 0 or capture["exit"]["code"] not in (0, None):
            raise RuntimeError(done.stderr + done.stdout[:2000])
        level = capture.pop("evidence")["enforcement"].get("schedule", {}).get("level", "enforced")
        return json.dumps(capture) if level == "enforced" else str(os.urandom(8))


def count_captures(program: Racy, folder: Path, runs: int, load: int) -> bool:
    line = program.prepare(folder)
    users = [None, NOBODY] if os.geteuid() == 0 else [None]
    runners = [Runner(folder, user) for user in users]
    seeded = program.scenario(line, clock="2020-01-01T00:00:00Z", random_seed=1)
    unscheduled = {runners[0].capture(seeded) for _ in range(10)}
    scenario = program.scenario(line, schedule=0)
    captures: set[str] = set()
    for count in (0, load):
        with burners(count):
            captures |= {runners[n % len(runners)].capture(scenario) for n in range(runs // 2)}
    print(f"| {program.title} | {len(unscheduled)} | {len(captures)} |", flush=True)
    return len(captures) == 1


def count_finds(race: Racy, folder: Path, runs: int) -> None:
    line = race.prepare(folder)
    runner = Runner(folder)

    def is_lost(**keys: object) -> bool:
        capture = json.loads(runner.run(race.scenario(line, **keys), "run").stdout)
        return bool(capture["exit"]["code"] != 0)

    reruns = sum(is_lost(observe="sample") for _ in range(runs))
    finds = [number for number in range(1, runs + 1) if is_lost(schedule=number)]
    first = str(finds[0]) if finds else "none"
    print(f"| {race.title} | {reruns} | {len(finds)} | {first} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("retake", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--burners", type=int, default=4, help="beside half of the runs")
    names = [it.name for it in PROGRAMS + PLANTED]
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no such program: {', '.join(unknown)}")

    def chosen(table: list[Racy], header: str) -> Iterator[Racy]:
        rows = [it for it in table if it.name in (arguments.names or names)]
        if rows:
            print(f"\n{header}\n{'|---' * (header.count('|') - 1)}|")
        for row in rows:
            if missing := row.missing():
                print(f"| {row.title} | skipped: {missing[0]} is not installed |")
            else:
                yield row

    runs = arguments.runs
    with tempfile.TemporaryDirectory(prefix="races-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        shutil.copy(arguments.retake, folder / "retake")
        header = f"| Program | Captures in 10 runs, clock and seed | In {runs}, `schedule: 0` |"
        steady = [
            count_captures(it, folder, runs, arguments.burners) for it in chosen(PROGRAMS, header)
        ]
        header = f"| Planted race | Lost in {runs} reruns | In {runs} schedules | The first |"
        for race in chosen(PLANTED, header):
            count_finds(race, folder, runs)
    return 0 if all(steady) else 1


if __name__ == "__main__":
    sys.exit(main())
