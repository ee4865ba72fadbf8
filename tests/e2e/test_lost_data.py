"""retake replaces no file of the user's, and touches no process that it did not start."""

import json
import os
import shlex
import signal
import subprocess

import pytest
from suite_helpers import echo, hang, processes_naming, wait_until

HAR = {"log": {"version": "1.2", "creator": {"name": "retake", "version": "1"}, "entries": []}}
KEY = "-----BEGIN PRIVATE KEY-----\nbWFkZSB1cA==\n-----END PRIVATE KEY-----\n"
RECORD = ("--record-network", "--allow-host-network")


def contents(folder):
    return {
        path: (os.readlink(path) if path.is_symlink() else path.read_bytes(), path.lstat().st_mode)
        for path in folder.rglob("*")
        if (path.is_symlink() or path.is_file()) and ".retake" not in path.parts
    }


def in_real_folder(files):
    return {"command": "true", "working_directory": "real", "files": files}


@pytest.mark.parametrize(
    "entry, victim",
    [
        ({"notes.txt": "x"}, "notes.txt"),
        ({"notes.txt": ""}, "notes.txt"),
        ({"./sub/../notes.txt": {"base64": "AA=="}}, "notes.txt"),
        ({"{{workspace}}/notes.txt": "x"}, "notes.txt"),
        ({"notes.txt": {"symlink": "elsewhere"}}, "notes.txt"),
        ({"notes.txt": {"text": "mine", "mode": "777"}}, "notes.txt"),
        ({".": {"from": "fixture"}}, "sub/deep.txt"),
        ({"link": "mine"}, "link"),
        ({"sub/": {"text": "", "mode": "700"}}, "sub"),
    ],
)
def test_files_replace_nothing_in_a_real_folder(any_user_project, entry, victim):
    project = any_user_project
    real = project.write("real/notes.txt", "mine").parent
    project.write("real/sub/deep.txt", "mine too")
    (real / "link").symlink_to("notes.txt")
    project.write("fixture/sub/deep.txt", "other")
    before = contents(real)
    told = project.run(in_real_folder({"first.txt": "new", **entry}), status=2).stderr
    assert "it.retake.json:" in told and f"would replace {real / victim}," in told
    assert contents(real) == before


def test_files_that_are_already_there_are_left_alone(project):
    mine = project.write("real/notes.txt", "mine", mode=0o600)
    project.write("fixture/a.txt", "from the fixture")
    files = {".": {"from": "fixture"}, "a.txt": "laid over it", "notes.txt": "mine"}
    before = mine.stat()
    for _ in range(2):
        project.run(in_real_folder(files))
    assert project.read("real/a.txt") == "laid over it"
    assert (mine.stat().st_ino, mine.stat().st_mode) == (before.st_ino, before.st_mode)


def test_an_audit_lays_files_over_its_view_only(project):
    project.write("notes.txt", "mine")
    project.scenario({"command": "grep -q given notes.txt", "files": {"notes.txt": "given"}})
    project.retake("audit", "it.retake.json", "--fail-on", "never")
    assert project.read("notes.txt") == "mine"


@pytest.mark.parametrize(
    "first, second",
    [
        ("a.retake.yaml", "a.retake.json"),
        ("a.retake.yml", "a.yaml"),
        ("a.scenario", "a.retake.yaml"),
        ("a.retake.yaml#x", "a.x.retake.yaml"),
        ("a.x.retake.yaml#y", "a.retake.yaml#x.y"),
    ],
)
def test_two_scenarios_cannot_share_a_baseline(project, first, second):
    def write(id, word):
        path, _, case = id.partition("#")
        project.write(path, {"command": f"echo {word}", **({"cases": {case: {}}} if case else {})})

    write(first, "one")
    project.retake("test", "-u", first)
    write(second, "two")
    before = contents(project.folder)
    for command, selected in [("test -u", first), ("test -u", second), ("check", second)]:
        told = project.retake(*command.split(), selected, status=2).stderr
        assert "is also the baseline of" in told and first in told and second in told
    assert contents(project.folder) == before


def test_names_that_only_look_alike_do_not_clash(project):
    echo(project, "a", cases={"x": {}})
    echo(project, "a.y")
    project.write("a.y.json", {"some": "data"})
    project.write("a.y.retake.yaml", "command: 'true'\nbaseline: false\n")
    assert "2 updated" in project.retake("test", "-u").stdout


def test_neither_record_nor_review_takes_the_baseline_of_another(project):
    echo(project, "a")
    project.retake("test", status=1)
    told = project.retake("record", "--force", "-o", "a.retake.yaml", "--", "true", status=2)
    assert "is also the baseline of a.retake.json" in told.stderr
    project.write("a.retake.yaml", "command: 'true'")
    assert "0 accepted" in project.retake("review", input="a\n", status=None).stdout
    assert not (project.folder / "a.baseline.json").exists()


def test_a_recording_does_not_replace_the_cassette_of_another(project):
    project.write("api.har", HAR)
    echo(project, "a", replay={"cassette": "api.har"})
    echo(project, "sub/b", replay={"cassette": "../api.har"})
    project.retake("test", "-u")
    before = contents(project.folder)
    for command in ("test", "run"):
        told = project.retake(command, "a.retake.json", *RECORD, status=2).stderr
        assert "api.har is also the cassette of sub/b.retake.json" in told
    assert contents(project.folder) == before


@pytest.mark.parametrize("name", ["a.retake.json", "a.baseline.json", "key.pem"])
def test_a_cassette_replaces_no_other_stored_file(project, name):
    project.write("key.pem", KEY)
    echo(project, "a", replay={"cassette": name})
    before = contents(project.folder)
    assert "no output may replace" in project.retake("test", "-u", *RECORD, status=2).stderr
    assert contents(project.folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "test a.retake.json --report json={}",
        "run a.retake.json -o {}",
        "show capture.json -o {}",
        "merge report.json --report junit={}",
        "audit -o {} -- true",
        "audit --attest {} -- true",
        "audit --report sarif={} -- true",
    ],
)
def test_no_output_replaces_a_stored_file(project, command):
    echo(project, "a")
    project.retake("test", "-u", "--report", "json=report.json")
    project.retake("run", "a.retake.json", "-o", "capture.json")
    stored = {
        "retake.yaml": "defaults: {}",
        "other.retake.yaml": "broken: [",
        "plain.yaml": "comand: ls\nstdio: pipes",
        "plain.json": {"shell": ["ls"]},
        "moved.json": project.read("a.baseline.json"),
        "api.har": "",
        "traffic.json": HAR,
        "rules": "sandbox_mode: required",
        "signing": KEY,
    }
    for name, content in stored.items():
        project.write(name, content)
    (project.folder / "link").symlink_to("other.retake.yaml")
    before = contents(project.folder)
    for name in [*stored, "a.retake.json", "a.baseline.json", "link"]:
        assert name in project.retake(*command.format(name).split(), status=2).stderr
    assert contents(project.folder) == before
    for _ in range(2):
        project.retake(*command.format("out.json").split())


def test_a_policy_in_force_and_a_baseline_to_come_are_kept(project):
    echo(project, "a")
    project.write("empty.json", "{}")
    project.retake(
        "test", "--report", "json=empty.json", env={"RETAKE_POLICY": "empty.json"}, status=2
    )
    project.retake("test", "-u", "--report", "json=a.baseline.json", status=2)
    assert project.read("empty.json") == "{}"
    assert not (project.folder / "a.baseline.json").exists()


def test_record_replaces_only_a_scenario_by_force(project):
    project.write("rules.yaml", "sandbox_mode: required")
    project.write("retake.yaml", "defaults: {}")
    before = contents(project.folder)
    for name in ("rules.yaml", "retake.yaml", "b.baseline.json"):
        project.retake("record", "--force", "-o", name, "--", "true", status=2)
    assert contents(project.folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "test -u it.retake.json",
        "run it.retake.json",
        "audit -- true",
        "record -o new.retake.yaml -- true",
        "doctor",
        "mcp --policy policy.json",
        "test --sandbox off killer.retake.json",
        "run --sandbox off killer.retake.json",
    ],
)
def test_a_child_from_the_shell_is_neither_awaited_nor_killed(project, command):
    echo(project, "it")
    project.scenario({"script": "kill -9 $PPID"}, "killer")
    project.write("policy.json", "{}")
    shell = ["bash", "-c", 'sleep 600 >/dev/null 2>&1 & echo $! > child; exec "$@"', "bash"]
    try:
        # The wait for an inherited child used to end after 30 s.
        status = 4 if "killer" in command else 0
        project.retake(*shlex.split(command), prefix=shell, timeout=25, status=status)
    finally:
        child = int(project.read("child"))
        alive = open(f"/proc/{child}/stat").read().split()[2] != "Z"
        os.kill(child, signal.SIGKILL)
    assert alive


@pytest.mark.parametrize("whole_group", [False, True])
def test_a_signal_reaches_the_worker_and_the_capture_is_written(project, whole_group):
    running = hang(project, "it")
    with project.start("run", "it.retake.json", start_new_session=True) as child:
        wait_until(running, "the target")
        (os.killpg if whole_group else os.kill)(child.pid, signal.SIGTERM)
        out, _ = child.communicate(timeout=60)
    assert (child.returncode, json.loads(out)["exit"]["reason"]) == (4, "cancelled")
    assert not processes_naming(project.top.name + "-it-hangs")


def test_a_leftover_with_the_pid_of_a_dead_helper_is_reported(project):
    unshare = ["unshare", "-Urpf", "--mount-proc"]
    probe = [*unshare, "sh", "-c", "echo 20000 > /proc/sys/kernel/ns_last_pid"]
    if subprocess.run(probe, capture_output=True).returncode != 0:
        pytest.skip("the next pid cannot be chosen on this host")
    script = """
        read old < pid; kill $old
        while test -e /proc/$old; do :; done
        read start rest < /proc/uptime; now=$start
        while test $now = $start; do read now rest < /proc/uptime; done
        echo $((old - 1)) > /proc/sys/kernel/ns_last_pid
        sleep 600 &
        test $! = $old
    """
    keys = {"setup": "sleep 500 & echo $! > pid", "script": script, "expect": {"exit_code": 0}}
    capture = project.capture(keys, "--sandbox", "off", prefix=unshare)
    assert capture["processes"]["leftovers"] == [["sleep", "600"]]
