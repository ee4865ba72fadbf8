"""Each guard of the sandbox, on and off, as root and as an ordinary user."""

import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from sandboxing import (
    MODES,
    attempt,
    attempting,
    capture_in,
    how,
    needs_landlock,
    needs_namespaces,
    needs_program,
    stdout,
)

each_mode = pytest.mark.parametrize("mode", MODES)
confined_modes = pytest.mark.parametrize("mode", ["full", "fallback"])
WRITE_RESULT = {"full": "EROFS", "fallback": "EACCES", "off": "ok"}


@pytest.fixture
def outside():
    """A folder that anyone may write, and that a private /tmp does not cover."""
    folder = Path(tempfile.mkdtemp(prefix="e2e-", dir="/var/tmp"))
    folder.chmod(0o777)
    yield folder
    shutil.rmtree(folder)


def open_file(path, text="as it was\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o666)
    return path


def script(text, **keys):
    return {"script": text, "stdio": "pipes", **keys}


@each_mode
def test_a_write_outside_directly_through_a_link_or_to_the_baseline(
    any_user_project, outside, mode
):
    project = any_user_project
    linked = open_file(outside / "linked")
    baseline = open_file(project.folder / "it.baseline.json")
    words = ["write", outside / "new", "write", "link", "write", baseline, "write", "inside"]
    results = attempt(project, mode, *words, files={"link": {"symlink": str(linked)}})
    assert results == [WRITE_RESULT[mode]] * 3 + ["ok"]
    changed = [(outside / "new").exists()] + [
        "written" in f.read_text() for f in (linked, baseline)
    ]
    assert changed == [mode == "off"] * 3


@confined_modes
def test_declared_places_can_be_written(any_user_project, outside, mode):
    for name in ("root", "write", "work"):
        (outside / name).mkdir()
        (outside / name).chmod(0o777)
    places = ["x", "{{home}}/x", "{{env.TMPDIR}}/x", "/dev/null"]
    places += [outside / name / "x" for name in ("root", "write", "flag")] + [outside / "x"]
    results = attempt(
        any_user_project,
        mode,
        *[word for place in places for word in ("write", place)],
        flags=["--allow-write", outside / "flag"],
        working_directory=outside / "work",
        filesystem_roots=[outside / "root"],
        sandbox={"write": [outside / "write"]},
    )
    assert results == ["ok"] * 7 + [WRITE_RESULT[mode]]
    assert len(list(outside.glob("*/x"))) == 4


def test_the_scenarios_own_files_stay_read_only_in_a_writable_folder(any_user_project):
    project = any_user_project
    project.write("retake.yaml", "defaults: {}\n")
    project.write("it.baseline.json", "{}")
    project.write("policy.yaml", "enabled: true\n")
    names = ["it.retake.json", "it.baseline.json", "retake.yaml", "policy.yaml"]
    words = [word for name in names for word in ("write", name, "unlink", name)]
    flags = ["--policy", "policy.yaml"]
    results = attempt(project, "full", *words, "write", "new", flags=flags, working_directory=".")
    assert results == ["EROFS", "EBUSY"] * 4 + ["ok"]


@pytest.mark.parametrize("mode, before", [("fallback", "{}"), ("full", None)])
def test_a_baseline_that_the_kernel_cannot_guard_is_put_back(project, mode, before):
    baseline = project.folder / "it.baseline.json"
    if before:
        baseline.write_text(before)
    flags, options = how(project, mode)
    scenario = attempting(project, "write", baseline.name, working_directory=".")
    assert "changed its own baseline" in project.run(scenario, *flags, status=1, **options).stderr
    assert (baseline.read_text() if baseline.exists() else None) == before


@each_mode
def test_credentials_and_hidden_paths_cannot_be_read(any_user_project, outside, mode):
    project = any_user_project
    project.environment["HOME"] = str(outside)
    secrets = [
        open_file(outside / ".ssh" / "id_made_up"),
        open_file(outside / ".netrc"),
        open_file(outside / "folder" / "file"),
        open_file(project.folder / "private"),
    ]
    words = [word for path in [*secrets, "link"] for word in ("read", path)]
    results = attempt(
        project,
        mode,
        *words,
        "read",
        open_file(outside / "public"),
        files={"link": {"symlink": str(secrets[2])}},
        sandbox={"hide": [outside / "folder", "private"]},
    )
    assert results == ["ok" if mode == "off" else "EACCES"] * 5 + ["ok"]


def test_credentials_are_hidden_in_the_home_that_passwd_gives_too(project, outside):
    # Only retake's own mount namespace gets this passwd.
    needs_namespaces(project)
    passwd = project.write("passwd", f"root:x:0:0::{outside}:/bin/sh\n")
    prefix = ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" /etc/passwd && exec "$@"', passwd]
    scenario = attempting(project, "read", open_file(outside / ".aws" / "credentials"))
    assert stdout(project.capture(scenario, prefix=prefix)) == ["EACCES"]
    assert stdout(project.capture(scenario)) == ["ok"]


@confined_modes
def test_a_scenario_that_names_a_credential_may_read_it(project, outside, mode):
    project.environment["HOME"] = str(outside)
    named, other = open_file(outside / ".netrc"), open_file(outside / ".npmrc")
    results = attempt(project, mode, "read", named, "read", other, sandbox={"read": ["/", named]})
    assert results == ["ok", "EACCES"]


@pytest.mark.parametrize("mode, unlisted", [("full", "ENOENT"), ("fallback", "EACCES")])
def test_sandbox_read_narrows_what_is_visible(any_user_project, outside, mode, unlisted):
    project = any_user_project
    paths = [outside / "data" / "a", outside / "other", project.folder / "beside"]
    words = [word for path in paths for word in ("read", open_file(path))]
    results = attempt(project, mode, *words, "write", "x", sandbox={"read": [outside / "data"]})
    assert results == ["ok", unlisted, unlisted, "ok"]


def test_tmp_is_private_but_shows_what_the_scenario_needs(any_user_project):
    project = any_user_project
    with tempfile.TemporaryDirectory(dir="/tmp") as other, tempfile.TemporaryDirectory() as tools:
        os.chmod(other, 0o755)
        os.chmod(tools, 0o755)
        tool = open_file(Path(tools, "real", "tool"), '#!/bin/sh\ncat "$(realpath "$0")".data\n')
        tool.chmod(0o755)
        open_file(Path(tools, "real", "tool.data"), "neighbour\n")
        Path(tools, "link").symlink_to("real")
        project.write("data", "beside\n")
        private = f"{project.top}.private"
        lines = f"tool; cat {{{{scenario_dir}}}}/data; test -e {other} || echo unseen; : >{private}"
        capture = capture_in(
            project, "full", script(lines, programs={"tool": f"{tools}/link/tool"})
        )
    assert (stdout(capture), capture["exit"]["code"]) == (["neighbour", "beside", "unseen"], 0)
    assert not os.path.exists(private)


def test_a_fifo_of_the_hosts_cannot_be_written(project, outside):
    needs_landlock(2)
    os.mkfifo(outside / "fifo")
    reader = os.open(outside / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    try:
        assert attempt(project, "full", "write", outside / "fifo") == ["EACCES"]
        assert attempt(project, "off", "write", outside / "fifo") == ["ok"]
    finally:
        os.close(reader)


@pytest.mark.parametrize("observe", ["sample", "trace"])
@pytest.mark.parametrize("mode", [*MODES, "bare"])
def test_only_the_runs_own_servers_can_be_reached(any_user_project, mode, observe):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = "127.0.0.1:%d" % server.getsockname()[1]
        words = ["tcp", address, "own-tcp", "127.0.0.1", "own-unix", "socket"]
        results = attempt(any_user_project, mode, *words, observe=observe)
        reached = bool(select.select([server], [], [], 0)[0])
    assert results == ["ok" if mode == "off" else "ECONNREFUSED", "ok", "ok"]
    assert reached == (mode == "off")


@each_mode
def test_an_address_beyond_the_loopback_is_unreachable(project, mode):
    # retake runs in a network of the test's own, where that address is one more of the loopback's.
    needs_namespaces(project)
    needs_program("ip")
    flags, options = how(project, mode)
    prepare = 'ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$@"'
    prefix = ["unshare", "-rn", "sh", "-c", prepare, "sh", *options.get("prefix", [])]
    scenario = attempting(project, "tcp", "192.0.2.1:80", "udp", "192.0.2.1:53")
    expected = ["ECONNREFUSED", "ok"] if mode == "off" else ["ENETUNREACH"] * 2
    assert stdout(project.capture(scenario, *flags, prefix=prefix)) == expected


@confined_modes
def test_the_hosts_network_needs_permission(project, mode):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = "127.0.0.1:%d" % server.getsockname()[1]
        scenario = attempting(project, "tcp", address, network_access="host")
        assert "--allow-host-network" in project.run(scenario, status=3).stderr
        capture = capture_in(project, mode, scenario, "--allow-host-network")
    assert stdout(capture) == ["ok"]
    assert capture["evidence"]["enforcement"]["network"]["level"] == "not_enforced"


@pytest.mark.parametrize("mode", [*MODES, "bare", "full-without-landlock"])
def test_the_hosts_unix_sockets_are_out_of_reach(any_user_project, outside, mode):
    path, name = outside / "socket", outside.name
    with socket.socket(socket.AF_UNIX) as named, socket.socket(socket.AF_UNIX) as abstract:
        named.bind(str(path))
        path.chmod(0o777)
        abstract.bind(f"\0{name}")
        named.listen()
        abstract.listen()
        words = ["unix", path, "unix", f"@{name}", "own-unix", f"@own-{name}"]
        results = attempt(any_user_project, mode, *words)
        assert results == (["ok"] * 3 if mode == "off" else ["EACCES", "ECONNREFUSED", "ok"])
        assert attempt(any_user_project, mode, "unix", path, sandbox={"write": [path]}) == ["ok"]


@pytest.mark.parametrize("mode, result", [("full", "ESRCH"), ("fallback", "EPERM"), ("off", "ok")])
def test_a_process_outside_cannot_be_signalled(any_user_project, mode, result):
    if mode == "fallback":
        needs_landlock(6)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=any_user_project.user) as bystander:
        assert attempt(any_user_project, mode, "signal", bystander.pid) == [result]
    assert bystander.returncode == (-signal.SIGUSR1 if mode == "off" else 0)


@confined_modes
def test_the_runs_processes_reach_each_other_but_cannot_end_their_reaper(project, mode):
    lines = ["sleep 60 >/dev/null 2>&1 & echo $! >pid", "kill $(cat pid)", "kill -9 $PPID; true"]
    capture = capture_in(project, mode, {"shell": [*lines, "true"]})
    assert [command["exit"]["code"] for command in capture["commands"]] == [0] * 4


@confined_modes
def test_there_are_no_capabilities_and_no_new_privileges(any_user_project, mode):
    scenario = script("grep -E '^(CapPrm|CapEff|NoNewPrivs|Seccomp):' /proc/self/status")
    values = [line.split()[1] for line in stdout(capture_in(any_user_project, mode, scenario))]
    assert values == ["0" * 16, "0" * 16, "1", "2"]


@pytest.mark.parametrize("observe", ["sample", "trace"])
@confined_modes
def test_each_seccomp_profile_refuses_more(project, mode, observe):
    calls = ["keyctl", "unshare", "personality", "netlink"]
    words = [word for name in calls for word in ("call", name)]
    for profile, expected in {
        "permissive": ["EPERM", "ok", "ok", "ok"],
        "moderate": ["EPERM", "EPERM", "ok", "ok"],
        "strict": ["EPERM", "EPERM", "EPERM", "EAFNOSUPPORT"],
    }.items():
        keys = {"sandbox": {"seccomp": profile}, "observe": observe}
        assert attempt(project, mode, *words, **keys) == expected


def test_the_full_sandbox_looks_the_same_in_every_run(any_user_project):
    lines = """
        hostname; echo $$ $RETAKE_HTTP_URL; pwd; ls /sys/class/net; test -e /proc/1 || echo alone
        test -w /proc/sys/kernel/hostname || test -e /dev/kmsg || echo sealed
    """
    scenario = script(lines, normalization={"pids": False, "ports": False, "paths": False})
    first, second = (stdout(capture_in(any_user_project, "full", scenario)) for _ in range(2))
    assert first == second
    assert first[0] == "localhost" and first[-3:] == ["lo", "alone", "sealed"]
    assert int(first[1].split()[0]) > 10_000


@each_mode
def test_killing_retake_kills_the_whole_tree(any_user_project, outside, mode):
    os.mkfifo(outside / "alive")
    (outside / "alive").chmod(0o666)
    lines = f"exec 3>{outside}/alive; (setsid env -i sleep 100 &); echo >&3; sleep 100"
    path = any_user_project.scenario(script(lines, sandbox={"write": [outside]}))
    flags, options = how(any_user_project, mode)
    alive = os.open(outside / "alive", os.O_RDONLY | os.O_NONBLOCK)
    with any_user_project.start("run", path, *flags, **options) as retake:
        try:
            assert select.select([alive], [], [], 60)[0] and os.read(alive, 1) == b"\n"
        finally:
            retake.kill()
    assert select.select([alive], [], [], 60)[0] and os.read(alive, 1) == b""
    os.close(alive)


@pytest.mark.parametrize(
    "mode, levels",
    [
        ("full", ["enforced"] * 4),
        ("fallback", ["best_effort"] * 3 + ["enforced"]),
        ("bare", ["best_effort", "not_enforced", "best_effort", "enforced"]),
        ("off", ["not_enforced"] * 2 + ["best_effort", "not_enforced"]),
    ],
)
def test_the_evidence_and_the_doctor_say_what_is_applied(any_user_project, mode, levels):
    project = any_user_project
    keys = ["network", "filesystem", "process_cleanup", "syscalls"]
    enforcement = capture_in(project, mode, {"command": "true"})["evidence"]["enforcement"]
    assert [enforcement[key]["level"] for key in keys] == levels
    if mode == "off":
        return
    options = how(project, mode)[1]
    report = project.retake("doctor", "--json", **options).json()
    assert [report["enforcement"][key] for key in keys] == [enforcement[key] for key in keys]
    checks = {check["name"]: check for check in report["checks"]}
    assert checks["namespaces"]["available"] == checks["audit"]["available"] == (mode == "full")
    text = project.retake("doctor", **options).stdout
    assert all(check["available"] or check["fix"] in text for check in checks.values())


@pytest.mark.parametrize("forbidden_by", ["seccomp", "sysctl"])
def test_without_namespaces_preferred_says_so_once_and_required_refuses(project, forbidden_by):
    prefix = [project.probe("without"), "namespaces"]
    if forbidden_by == "sysctl":
        # The setting belongs to the user namespace that unshare makes.
        needs_namespaces(project)
        forbid = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
        prefix = ["unshare", "-r", "sh", "-c", forbid, "sh"]
    for name in "ab":
        project.scenario({"command": f"touch {name}.ran", "working_directory": "."}, name)
    refused = project.retake("test", "-u", "--sandbox", "required", status=3, prefix=prefix)
    assert "retake doctor" in refused.output and not list(project.folder.glob("*.ran"))
    ran = project.retake("test", "-u", "-j1", prefix=prefix)
    assert ran.output.count("full sandbox is not available") == 1
    assert len(list(project.folder.glob("*.ran"))) == 2


def test_a_flag_does_not_loosen_a_scenario_that_requires_the_sandbox(project):
    needs_namespaces(project)
    outcome = project.run({"command": "true", "sandbox": {"mode": "required"}}, "--sandbox", "off")
    assert outcome.json()["evidence"]["manifest"]["sandbox"] == "full"
    assert "not `off`" in outcome.stderr


def test_one_baseline_passes_in_every_mode(any_user_project):
    project = any_user_project
    project.scenario(
        """
        script: |
          echo $$ $PWD $HOME $TMPDIR; tty; echo one >a; mkdir b; mv a b; mktemp >/dev/null
          echo two >/dev/stdout; curl -s $RETAKE_HTTP_URL/x; tool; setsid sleep 50 &
        replay: {http: [{path: /x, body: served}]}
        command_shims: [{name: tool, routes: [{outputs: [{stream: stdout, data: shimmed}]}]}]
        """
    )
    project.retake("test", "-u")
    assert "servedshimmed" in project.read("it.baseline.json")
    for mode in [*MODES, "bare"]:
        flags, options = how(project, mode)
        project.retake("test", *flags, **options)


@confined_modes
@pytest.mark.parametrize(
    "program, line",
    [
        (
            "tmux",
            "tmux -S s new -d 'sleep 9' && tmux -S s display -p works && tmux -S s kill-server",
        ),
        ("gdb", "gdb -q -batch -ex run --args /bin/echo works 2>&1 | grep -x works"),
    ],
)
def test_demanding_programs_work_inside(project, mode, program, line):
    needs_program(program)
    assert stdout(capture_in(project, mode, script(line))) == ["works"]


def test_retake_falls_back_inside_its_own_sandbox(any_user_project):
    project = any_user_project
    inner = {"inner.yaml": "command: echo inside\n"}
    lines = 'retake run inner.yaml | grep -c -e \'"sandbox": "fallback"\' -e \'^ *"inside"\''
    scenario = script(lines, files=inner, programs={"retake": project.retake_path})
    assert stdout(capture_in(project, "full", scenario)) == ["2"]
