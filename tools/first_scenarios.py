#!/usr/bin/env python3
"""Is a user's first scenario right, and does it stay so? Usage: RETAKE [-n RUNS] [NAME...]

Each scenario in tests/field/first has no waits and no settings. The comment beside a snapshot,
`# shows: A | B`, lists texts that a person sees there. The scenario is right where `retake test -u`
writes a baseline that has them, and that baseline then passes RUNS times.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "tests/field/first"
PREFIX = "/opt/field"


def what_is_missing(source: str) -> str:
    """The program, or the folder of libraries, that the scenario needs and this host lacks."""
    (program,) = re.findall(r"^command: (\S+)", source, re.M)
    if not shutil.which(program):
        return str(program)
    folders = re.findall(PREFIX + r"[\w/]+", source)
    return next((str(folder) for folder in folders if not os.path.isdir(folder)), "")


def texts_not_shown(source: str, baseline: Path) -> list[str]:
    screens = {
        screen["name"]: [row if isinstance(row, str) else row["text"] for row in screen["lines"]]
        for screen in json.loads(baseline.read_text())["terminal"]["screens"]
    }
    return [
        text
        for name, texts in re.findall(r"snapshot: (\w+) +# shows: (.*)", source)
        for text in texts.split(" | ")
        if not any(text in row for row in screens[name])
    ]


def judge(retake: str, scenario: Path, runs: int) -> tuple[str, str]:
    """A verdict, and its cause."""
    source = scenario.read_text()
    if missing := what_is_missing(source):
        return "skipped", f"{missing} is not installed"
    with tempfile.TemporaryDirectory() as folder:

        def test(*flags: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(
                [retake, "test", *flags],
                cwd=folder,
                text=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )

        shutil.copy(scenario, folder)
        if (written := test("-u")).returncode != 0:
            return "failed", written.stdout
        (baseline,) = Path(folder).glob("*.baseline.json")
        if absent := texts_not_shown(source, baseline):
            return "wrong", f"the baseline lacks {absent}"
        if (repeated := test("--repeat", str(runs))).returncode != 0:
            return "varies", repeated.stdout
    return "right", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("retake")
    parser.add_argument("-n", "--runs", type=int, default=6)
    parser.add_argument("names", nargs="*")
    options = parser.parse_intermixed_args()
    os.environ["PATH"] = f"{PREFIX}/bin:{os.environ['PATH']}"
    names = options.names or sorted(path.name.split(".")[0] for path in FOLDER.glob("*.yaml"))
    retake = os.path.abspath(options.retake)
    verdicts = []
    for name in names:
        verdict, cause = judge(retake, FOLDER / f"{name}.retake.yaml", options.runs)
        verdicts.append(verdict)
        print(f"{name:16}{verdict:9}{cause}".rstrip(), flush=True)
    right, skipped = verdicts.count("right"), verdicts.count("skipped")
    print(f"{right} passed, {len(names) - right - skipped} failed, {skipped} skipped")
    return 0 if right + skipped == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
