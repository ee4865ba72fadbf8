"""Makes a baseline of each case's first program, and tests its second against it.

usage: trial.py RETAKE [NAME...]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harmless import HARMLESS
from planted import PLANTED


def named_cases():
    for kind, groups in (("planted", PLANTED), ("harmless", HARMLESS)):
        for group, cases in groups.items():
            for case in cases:
                yield f"{kind}/{group}/{case.name}", case


def run_side(retake, top, cases, side, *flags):
    """The results of `retake test`, by the name of the case."""
    for name, case in cases.items():
        path = top / "cases" / f"{name}.retake.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(getattr(case, side)))
    subprocess.run(
        [retake, "test", ".", "-j2", "--report", f"json={top}/report.json", *flags],
        cwd=top / "cases",
        env={"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(top / "home")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    report = json.loads((top / "report.json").read_text())
    return {one["id"].removesuffix(".retake.json"): one for one in report["scenarios"]}


def explanation(result):
    problems = [f"{one['summary']}\n{one.get('detail', '')}" for one in result.get("problems", [])]
    return "\n".join([*problems, result.get("diff") or ""])


def fault_of(case, first, second):
    if first["status"] != "updated":
        return f"no baseline was written:\n{explanation(first)}"
    if case.named is None:
        return None if second["status"] == "passed" else f"it fails:\n{explanation(second)}"
    if second["status"] != "failed":
        return f"it is {second['status']}\n{explanation(second)}"
    if case.named not in explanation(second):
        return f"the diff does not say {case.named!r}:\n{explanation(second)}"
    return None


def faults(retake, top, cases):
    """What went wrong, by the name of the case. `top` is an empty folder."""
    (top / "home").mkdir(exist_ok=True)
    first = run_side(retake, top, cases, "before", "-u")
    second = run_side(retake, top, cases, "after")
    found = {name: fault_of(case, first[name], second[name]) for name, case in cases.items()}
    return {name: fault for name, fault in found.items() if fault}


def main():
    retake, *wanted = sys.argv[1:]
    cases = {n: case for n, case in named_cases() if not wanted or any(w in n for w in wanted)}
    with tempfile.TemporaryDirectory() as top:
        found = faults(os.path.abspath(retake), Path(top), cases)
    for name, fault in found.items():
        print(f"{name}: {fault}\n")
    for kind, verb in (("planted", "changes were caught"), ("harmless", "rewrites passed")):
        names = [name for name in cases if name.startswith(kind)]
        print(f"{sum(name not in found for name in names)} of {len(names)} {kind} {verb}")
    return 1 if found or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
