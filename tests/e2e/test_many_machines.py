"""Timings, GitHub's limits and its action, and commands that share a real folder."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest
import yaml

from harness import REPOSITORY, RETAKE


def passing(project, *names):
    for name in names:
        project.scenario({"command": "true", "baseline": False}, name)


def write_timings(project, name="timings.json", **seconds):
    scenarios = [
        {"path": f"{stem}.retake.json", "status": "passed", "duration_ms": time * 1000}
        for stem, time in seconds.items()
    ]
    heading = {"format": "retake.report", "schema_version": 1, "counts": {"total": len(scenarios)}}
    project.write(name, {**heading, "scenarios": scenarios})


def listed(project, *flags):
    return [line[0] for line in project.retake("test", "--list", *flags).stdout.split()]


def test_timings_balance_the_shards_and_new_scenarios_count_as_the_median(project):
    passing(project, *"abcdef")
    write_timings(project, a=1, b=9, c=2, d=3, e=3, gone=50)
    flags = ("--timings", "timings.json", "--shard")
    assert listed(project, *flags, "1/2") == list("bc")
    assert listed(project, *flags, "2/2") == list("adef")
    assert listed(project, *flags, "7/7") == []


def test_a_real_report_serves_as_timings_and_merge_wants_the_same_for_each_shard(project):
    passing(project, *"abcd")
    project.retake("test", "--report", "json=all.json")
    for index in 1, 2:
        flags = ("--shard", f"{index}/2", "--report", f"json={index}.json")
        assert not project.retake("test", "--timings", "all.json", *flags).stderr
    assert "4 passed" in project.retake("merge", "1.json", "2.json").stdout
    project.retake("test", *flags)
    assert "timings" in project.retake("merge", "1.json", "2.json", status=2).stderr


def test_the_longest_starts_first_but_real_folders_keep_their_order(project):
    log = project.write("real/log", "")
    for name in "abcde":
        keys = {"working_directory": "real"} if name in "bd" else {}
        project.scenario({"script": f"echo {name} >> {log}", "baseline": False, **keys}, name)
    write_timings(project, a=1, b=2, c=5, d=4, e=3)
    flags = ("-j1", "--timings", "timings.json", "--allow-write", log.parent)
    output = project.retake("test", *flags).stdout
    assert log.read_text().split() == list("cbeda")
    assert re.findall(r"(\w)\.retake", output) == list("abcde")


def test_timings_that_cannot_serve_are_named(project):
    passing(project, "a")
    assert "none.json" in project.retake("test", "--timings", "none.json", status=2).stderr
    wrong = project.retake("test", "--timings", "a.retake.json", status=2).stderr
    assert "--timings: a.retake.json: this is not a report" in wrong
    write_timings(project, other=1)
    assert "knows none" in project.retake("test", "--timings", "timings.json").stderr


def test_github_gets_ten_annotations_of_a_kind_and_all_in_the_summary(project):
    hostile = "</pre></details>\\n\\n# [x](http://a.test) <img src=x>"
    for number in range(12):
        keys = {"script": f"printf '{hostile}'", "expect": {"contains": "absent"}}
        project.scenario({**keys, "baseline": False}, f"s{number:02}")
        project.write(f"gone{number:02}.baseline.json", '{"format": "retake.capture"}')
    summary = project.write("summary.md", "earlier\n")
    environment = {"GITHUB_STEP_SUMMARY": str(summary)}
    lines = project.retake("test", "--report", "github=-", status=1, env=environment).stdout
    kinds = [line.split()[0] for line in lines.splitlines()]
    assert kinds == ["::error"] * 10 + ["::warning"] * 10 + ["::notice"] * 2
    assert "2 more failures" in lines
    text = summary.read_text()
    assert text.startswith("earlier\n") and "gone11.baseline.json" in text
    blocks = [line for line in text.splitlines()[3:] if line]
    assert len(blocks) == 24 and all(line.startswith(("<details>", "<p>")) for line in blocks)
    assert "s11.retake.json" in blocks[11] and "&lt;img" in text and "<img" not in text

    summary.write_text("x" * (2**20 - 600))
    project.retake("test", "--report", "github=-", status=1, env=environment)
    assert summary.stat().st_size <= 2**20 and "no room" in summary.read_text()


def action_step(project, script, status=0, **environment):
    """Runs a script of the action as a runner would, and returns its outputs and its text."""
    temporary = project.top / "runner"
    temporary.mkdir(exist_ok=True)
    (temporary / "output").write_text("")
    runner = {
        "GITHUB_ACTION_PATH": REPOSITORY,
        "GITHUB_OUTPUT": temporary / "output",
        "GITHUB_PATH": temporary / "path",
        "RUNNER_TEMP": temporary,
        "PATH": f"{project.folder}/tools:{temporary}/retake/bin:/usr/bin:/bin",
    }
    done = subprocess.run(
        ["bash", REPOSITORY / "packaging/action" / script],
        env={**project.environment, **runner, **environment},
        cwd=project.folder,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    outputs = (temporary / "output").read_text().splitlines()
    return dict(line.split("=", 1) for line in outputs), done.stdout


def test_the_action_installs_a_package_and_runs_a_shard(project):
    project.write("top/bin/retake", f'#!/bin/sh\nexec {RETAKE} "$@"\n', mode=0o755)
    subprocess.run(["tar", "-czf", "retake.tar.gz", "top"], cwd=project.folder, check=True)
    action_step(project, "install.sh", PACKAGE="retake.tar.gz")
    assert (project.top / "runner/path").read_text() == f"{project.top}/runner/retake/bin\n"
    action_step(project, "install.sh")  # As from the cache.

    project.scenario({"command": "false", "baseline": False}, "my tests/a")
    passing(project, "other")
    inputs = {"ARGS": "'my tests' -j 1", "SHARD": "1/1", "TIMINGS": "not-yet.json"}
    outputs, printed = action_step(project, "test.sh", status=1, **inputs)
    assert printed.startswith("::error file=my tests/a.retake.json") and outputs["suffix"] == "-1"
    assert sorted(os.listdir(outputs["folder"])) == [
        f"retake-1.{x}" for x in ("html", "json", "xml")
    ]
    with open(outputs["report"]) as report:
        assert json.load(report)["counts"]["total"] == 1


def test_the_action_sets_only_what_forbids_namespaces(project):
    restricted = '[ "$2" = kernel.apparmor_restrict_unprivileged_userns ] && echo 1'
    for name, line in {"sysctl": restricted, "sudo": 'echo sudo "$@"', "retake": ":"}.items():
        project.write(f"tools/{name}", f"#!/bin/sh\n{line}\n", mode=0o755)
    _, printed = action_step(project, "namespaces.sh")
    assert printed == "sudo -n sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0\n"


def test_the_action_s_cache_key_follows_its_source(project):
    def key():
        return action_step(project, "cache-key.sh", GITHUB_ACTION_PATH=project.folder)[0]["key"]

    project.write("main.cc", "one")
    first = key()
    project.write("build/retake", "made")
    assert key() == first
    project.write("main.cc", "two")
    assert key() != first


def test_actionlint_accepts_the_action_and_the_manual_s_workflow(project):
    actionlint = shutil.which("actionlint") or pytest.skip("actionlint is not installed")
    (project.folder / ".git").mkdir()
    action = yaml.safe_load(
        project.write("action.yml", (REPOSITORY / "action.yml").read_bytes()).read_text()
    )
    example = re.search(r"```yaml\n(on: push.*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.S)
    project.write(".github/workflows/manual.yml", example[1].replace("OWNER/retake@main", "./"))
    # It reads no steps of an action, so they are given to it as a workflow's.
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    project.write(".github/workflows/steps.yml", workflow)
    done = subprocess.run([actionlint], cwd=project.folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


class Holder:
    """A `retake run` whose scenario works in a real folder until it is released."""

    def __init__(self, project, folder):
        self.gate = project.folder / folder / "gate"
        self.gate.parent.mkdir(parents=True, exist_ok=True)
        os.mkfifo(self.gate)
        script = "echo started; cat gate; echo first > order"
        path = project.scenario({"script": script, "working_directory": folder}, "holder")
        self.retake = project.start("run", "--follow", "-o", "held.json", path)
        assert b"started" in self.retake.stderr.readline()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.retake.kill()
        self.retake.communicate()

    def release(self):
        self.gate.write_text("")
        assert self.retake.wait(timeout=120) == 0


def start_waiting(project, command, folder):
    keys = {"script": f"cat {project.folder}/real/inner/order", "working_directory": folder}
    keys["sandbox"] = {"read": ["/", str(project.folder)]}
    waiter = project.start(command, project.scenario({**keys, "baseline": False}))
    assert b"waiting for another retake" in waiter.stderr.readline()
    return waiter


@pytest.mark.parametrize(
    "command,folder", [("test", "real"), ("run", "real/inner"), ("test", "real/inner/deep")]
)
def test_commands_take_turns_on_folders_that_overlap(any_user_project, command, folder):
    (any_user_project.folder / "real/inner/deep").mkdir(parents=True)
    with Holder(any_user_project, "real/inner") as holder:
        with start_waiting(any_user_project, command, folder) as waiter:
            holder.release()
            output, errors = waiter.communicate(timeout=120)
    assert waiter.returncode == 0, errors
    assert (b"1 passed" if command == "test" else b'"first"') in output


def test_a_wait_ends_at_a_signal_and_a_turn_with_its_holder(project):
    (project.folder / "real/other").mkdir(parents=True)
    with Holder(project, "real/inner"):
        keys = {"script": "flock -n .. true", "baseline": False}
        beside = project.scenario({**keys, "working_directory": "real/other"}, "beside")
        assert not project.retake("test", beside).stderr
        with start_waiting(project, "test", "real") as waiter:
            waiter.send_signal(signal.SIGTERM)
            assert b"1 not run" in waiter.communicate(timeout=120)[0]
    project.retake("test", project.scenario({**keys, "working_directory": "real/inner"}))


@pytest.mark.parametrize("mode", ["preferred", "off"])
def test_a_retake_inside_a_scenario_does_not_wait_for_that_scenario(project, mode):
    keys = {"baseline": False, "working_directory": str(project.folder / "real")}
    project.scenario({**keys, "command": "true"}, "real/inner")
    outer = {**keys, "command": [str(RETAKE), "test", "--sandbox", "off", "inner.retake.json"]}
    project.retake("test", "--sandbox", mode, project.scenario(outer))
