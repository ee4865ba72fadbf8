"""What the tests of `retake test` and its reports share."""

import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

from harness import REPOSITORY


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


def follow_the_readme(project, programs):
    """Runs the README's first screen, with the retake in the folder `programs`."""
    lines = re.search(r"```sh\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.S)[1]
    after_installing = lines.split("\n", 1)[1]
    done = subprocess.run(
        ["sh", "-e", "-c", after_installing],
        cwd=tempfile.mkdtemp(dir=project.folder),
        env={**project.environment, "PATH": f"{programs}:{project.environment['PATH']}"},
        input="Ada\n",
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 1, done.stderr
    assert done.stdout.count("+Hullo, Ada") == 2  # On the screen, and in the file.
