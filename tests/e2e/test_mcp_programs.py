"""`run` and `start` steps in a live run."""

import json
from pathlib import Path

from test_mcp import serve  # noqa: F401


def test_a_live_run_takes_lines_and_programs(project, serve):  # noqa: F811
    server = serve(blocked_executables=["tac"])
    run = server.start(steps=[{"run": "mkdir d; cd d"}])["run"]

    def take(*steps, status="passed"):
        return server.call("live_step", status, run=run, steps=list(steps))

    said = take({"run": "basename $PWD", "store": {"folder": ".+"}})
    assert said["screen"]["lines"] == ["<folder>"]
    shown = take({"start": {"name": "a", "command": "cat"}}, {"type": "in {{stored.folder}}\n"})
    assert shown["screen"]["lines"] == ["in <folder>", "in <folder>"]
    take({"start": {"name": "b", "command": "tac"}}, status="refused")
    take({"type": "x", "in": "b"}, status="invalid")
    ended = server.call("live_end", run=run)
    whole = json.loads(Path(ended["capture_path"]).read_text())
    assert project.capture(ended["scenario"])["programs"] == whole["programs"]
