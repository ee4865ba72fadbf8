"""What the tests of `retake test` and its reports share."""

import json
import time
from pathlib import Path


def wait_until(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return value


def processes_naming(word):
    """The live processes that have `word` in their command line."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if str(word).encode() in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
        except OSError:
            pass
    return found


def echo(project, name, text="hello", /, **keys):
    """Writes a scenario that prints `text`."""
    return project.scenario({"command": ["echo", text], "stdio": "pipes", **keys}, name)


def hang(project, name):
    """Writes a scenario that never ends, and returns a condition for its having started."""
    token = f"{project.top.name}-{name}-hangs"
    project.scenario({"command": ["sh", "-c", "sleep 600; :", token], "stdio": "pipes"}, name)
    return lambda: processes_naming(token)


def report_of(project, *arguments, **options):
    """The JSON report of `retake test`."""
    return project.retake("test", "--report", "json=-", *arguments, **options).json()


def statuses(report):
    return {result["id"].split(".")[0]: result["status"] for result in report["scenarios"]}


def stdout_in(project, baseline):
    return json.loads(project.read(baseline))["streams"]["stdout"]
