"""`observe: trace`: the tree of processes, the accesses, and what cannot be traced."""

import ast
import json
import os
import platform
import re
import shutil
import subprocess
from collections import Counter

import pytest
from harness import screen

MODES = ["full", "fallback", "off"]


def traced(project, scenario, mode="full", **options):
    """The capture of a traced run with pipes, in the full sandbox, the fallback or none."""
    flags = ["--sandbox", "off"] if mode == "off" else []
    if mode == "fallback":
        options["prefix"] = [project.probe("without"), "namespaces"]
    return project.capture({"observe": "trace", "stdio": "pipes", **scenario}, *flags, **options)


def walk(node):
    yield node
    for child in node["children"]:
        yield from walk(child)


def outline(node):
    end = node["exit"]["code"] if node["exit"]["signal"] is None else -node["exit"]["signal"]
    return (" ".join(node["command"]), end, *map(outline, node["children"]))


def listed(capture, folder=None):
    """Each access as one line, with `folder` left out."""
    lines = [
        " ".join([a["kind"], a["target"], a.get("to", ""), "refused" * a.get("refused", False)])
        for a in capture.get("accesses", [])
    ]
    return [" ".join(line.replace(f"{folder}/", "").split()) for line in lines]


def outside_folder(project):
    folder = project.top / "outside"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in ("old", "doomed", "moved"):
        (folder / name).write_text("x\n")
    return folder


def test_the_tree_has_every_fork_exec_and_exit(any_user_project):
    script = """
        env PATH=/nowhere:/usr/bin:/bin true
        (exit 3)
        sh -c 'kill -KILL $$'
        python3 -c 'import threading; threading.Thread().start()'
        exit 5
    """
    tree = traced(any_user_project, {"script": script})["processes"]["tree"]
    assert tree["exit"] == {"code": 5, "signal": None}
    probed, subshell, killed, threaded = tree["children"]
    assert probed["execs"] == [["true"]]
    assert subshell["forked_only"] and outline(subshell) == (" ".join(tree["command"]), 3)
    assert outline(killed) == ("sh -c kill -KILL $$", -9)
    assert threaded["children"] == []


def test_a_thousand_short_processes_are_all_seen(project):
    script = "for i in $(seq 1000); do /bin/true; done"
    tree = traced(project, {"script": script, "timeout_ms": 110000})["processes"]["tree"]
    assert Counter(map(outline, tree["children"])) == {("/bin/true", 0): 1000, ("seq 1000", 0): 1}


def test_passing_the_limit_on_processes_is_inconclusive(project):
    scenario = {"script": "for i in 1 2 3 4; do /bin/true; done", "limits": {"processes": 2}}
    capture = traced(project, scenario, status=4)
    assert capture["truncated"] and len(capture["processes"]["tree"]["children"]) == 2


def test_shell_lines_are_recorded_and_setup_is_not(project):
    scenario = {"setup": ["/bin/echo x > $TMPDIR/early"], "shell": ["/bin/true; :", "exit 2"]}
    capture = traced(project, scenario)
    first, second = map(outline, capture["processes"]["tree"]["children"])
    assert first[1:] == (0, ("/bin/true", 0)) and second[1:] == (2,)
    assert listed(capture) == []


def test_a_thread_may_exec_and_a_leftover_has_no_status(project):
    probe = project.probe("traced")
    command = [probe, "exec-in-thread", "/bin/sh", "-c", "sleep 100 & exit 7"]
    capture = traced(project, {"command": command})
    assert outline(capture["processes"]["tree"])[1:] == (7, ("sleep 100", None))
    assert capture["processes"]["leftovers"] == [["sleep", "100"]]


GIT = "git -c user.name=a -c user.email=a@example.test"
MAKEFILE = "all: a b c d e f\n\tcat $^ | sort > $@\n%:: \n\tsh -c 'echo $@ > $@'; /bin/true\n"
JOBS = {
    "git": ({"f": "x\n"}, "git init -q; git add f", f"{GIT} commit -q -m one".split()),
    "make": ({"Makefile": MAKEFILE}, "true", ["make", "-r", "-j4"]),
}


@pytest.mark.parametrize("job", JOBS)
def test_the_execs_agree_with_strace(project, job):
    files, setup, command = JOBS[job]
    scenario = {"files": files, "setup": [setup], "command": command}
    tree = traced(project, scenario)["processes"]["tree"]
    started = [node for node in walk(tree) if not node.get("forked_only")]
    ours = [words for node in started for words in [node["command"], *node.get("execs", [])]]

    for name, text in files.items():
        project.write(f"bare/{name}", text)
    bare = {"cwd": project.folder / "bare", "env": project.environment, "check": True}
    subprocess.run(["sh", "-c", setup], capture_output=True, **bare)
    strace = ["strace", "-ff", "-s9999", "-v", "-eexecve", "-o", project.top / "calls"]
    subprocess.run([*strace, *command], capture_output=True, **bare)
    calls = "".join(path.read_text() for path in project.top.glob("calls.*"))
    theirs = re.findall(r'^execve\("[^"]*", (\[.*?"\]), \[.* = 0$', calls, re.MULTILINE)
    assert len(ours) > 1 and sorted(ours) == sorted(map(ast.literal_eval, theirs))


def test_unordered_makes_a_parallel_build_repeat(project):
    script = "for i in 3 1 4 2; do (sleep 0.00$i; /bin/echo $i >/dev/null) & done; wait"
    scenario = {"script": script, "normalization": {"unordered": ["process"]}}
    children = traced(project, scenario)["processes"]["tree"]["children"]
    assert [child["command"][-1] for child in children] == ["1", "2", "3", "4"]


CHANGES = """
    cd "$1"
    echo x >> old; echo x >> old; rm doomed; mv moved there; chmod 600 old
    mkdir folder; ln -s ../old folder/link; echo x > folder/link
    echo x > brief; rm brief; rm -f absent; mkdir -p folder
    sed -i s/x/y/ there
    mktemp >/dev/null; touch "$(mktemp -d)/inner" "$TMPDIR/fixed"
    echo x > /dev/null; echo x > /dev/stdout; echo x > /proc/$$/fd/1
    echo x > "$HOME/note"; id -un nobody
    cd - >/dev/null; echo x > kept; echo x > "$TMPDIR/passing"; mv "$TMPDIR/passing" arrived
"""


@pytest.mark.parametrize("mode", MODES)
def test_changes_outside_are_listed_alike_in_every_mode(any_user_project, mode):
    folder = outside_folder(any_user_project)
    scenario = {"command": ["sh", "-ec", CHANGES, "sh", folder], "sandbox": {"write": [folder]}}
    capture = traced(any_user_project, scenario, mode)
    assert capture["exit"]["code"] == 0, capture["streams"]
    assert sorted(listed(capture, folder)) == [
        "chmod old",
        "delete doomed",
        "rename moved there",
        "write <temporary-root>/tmp/<temporary-name>",
        "write <temporary-root>/tmp/<temporary-name>/inner",
        "write <temporary-root>/tmp/fixed",
        "write folder",
        "write folder/link",
        "write old",
        "write there",
    ]
    evidence = capture["evidence"]
    assert f"{folder}/brief" in evidence["transient_files"]
    (deletion,) = [a for a in evidence["accesses"] if a["target"] == f"{folder}/doomed"]
    assert deletion["process"] == ["rm", "doomed"]
    assert "<working-directory>/kept" in [access["target"] for access in evidence["accesses"]]


@pytest.mark.parametrize("sandbox", ["preferred", "off"])
def test_a_baseline_lists_the_same_moves_as_a_whole_capture(project, sandbox):
    script = 'touch a b; mv a b given "$TMPDIR"; rm "$TMPDIR/b" "$TMPDIR/given"'
    scenario = {"script": script, "files": {"given": ""}, "sandbox": {"mode": sandbox}}
    capture = traced(project, scenario)
    project.retake("test", "-u")
    baseline = json.loads(project.read("it.baseline.json"))
    assert listed(capture) == listed(baseline) == ["write <temporary-root>/tmp/a"]


@pytest.mark.parametrize("mode", ["full", "fallback"])
def test_refused_attempts_and_hidden_reads_are_listed(any_user_project, mode):
    folder = outside_folder(any_user_project)
    script = f"""
        echo x > {folder}/new; unlink {folder}/doomed; rm -f {folder}/absent
        ln -s {folder}/old link; cat link
    """
    scenario = {"script": script, "sandbox": {"hide": [folder / "old"]}}
    capture = traced(any_user_project, scenario, mode)
    expected = ["delete doomed refused", "read_hidden old refused", "write new refused"]
    assert listed(capture, folder) == expected
    assert (folder / "doomed").exists() and not (folder / "new").exists()


SOCKETS = """
import socket, urllib.request, os
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())
local = socket.socket(socket.AF_UNIX); local.bind("s"); local.listen()
socket.socket(socket.AF_UNIX).connect("s")
socket.getaddrinfo("localhost", 80)
"""
DATAGRAMS = """
import socket
server, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
server.bind(("127.0.0.1", 4000))
client.sendto(b"x", ("127.0.0.1", 4000))
server.sendmsg([b"x"], [], 0, server.recvfrom(1)[1])
client.connect(("127.0.0.1", 4001))
socket.socket().connect_ex(("192.0.2.1", 80))
"""


@pytest.mark.parametrize("mode", MODES)
def test_sockets_are_listed_without_the_ports_that_the_kernel_picked(project, mode):
    assert listed(traced(project, {"command": ["python3", "-c", SOCKETS]}, mode)) == [
        "connect tcp 127.0.0.1:<port>",
        "connect unix <working-directory>/s",
        "listen tcp 127.0.0.1:<port>",
        "listen unix <working-directory>/s",
    ]


def test_datagrams_and_refused_connections_are_listed(project):
    scenario = {"command": ["python3", "-c", DATAGRAMS], "sandbox": {"mode": "required"}}
    assert listed(traced(project, scenario)) == [
        "connect tcp 192.0.2.1:80 refused",
        "connect udp 127.0.0.1:4001",
        "listen udp 127.0.0.1:4000",
        "send udp 127.0.0.1:4000",
        "send udp 127.0.0.1:<port>",
    ]


@pytest.mark.parametrize("mode", MODES)
def test_a_scripted_host_is_listed_alike_in_every_mode(project, mode):
    replay = {"http": [{"host": "api.example.test", "path": "/", "body": "hi"}]}
    scenario = {"command": "curl -s http://api.example.test/", "replay": replay}
    capture = traced(project, scenario, mode)
    assert capture["streams"]["stdout"] == ["hi"]
    assert listed(capture) == ["connect tcp 127.0.0.1:<port>"]


@pytest.mark.parametrize("mode", MODES)
def test_a_shim_is_a_process_and_makes_no_access(project, mode):
    shims = [{"name": "deploy", "routes": [{"arguments": ["now"], "exit_code": 3}]}]
    capture = traced(project, {"script": "deploy now; :", "command_shims": shims}, mode)
    assert outline(capture["processes"]["tree"])[2:] == (("deploy now", 3),)
    assert listed(capture) == []


def test_processes_killed_in_the_middle_of_forks_leave_nothing_stuck(project):
    script = """
        for round in $(seq 30); do
            sh -c 'for i in $(seq 50); do /bin/true; done' & /bin/true; kill -KILL $!; wait
        done
    """
    assert traced(project, {"script": script})["processes"]["leftovers"] == []


def test_job_control_is_as_without_tracing(project):
    steps = [{"type": "cat\n"}, {"press": "Ctrl+Z"}, {"type": "jobs\nfg\nback\n"}]
    steps += [{"press": "Ctrl+C"}, {"type": "echo $?\n"}, {"snapshot": "end"}]
    scenario = {"command": "bash --norc", "environment": {"PS1": "> "}, "steps": steps}
    plain = screen(project.capture(scenario), "end")
    assert "130" in plain and plain.count("back") == 2 and "Stopped" in "".join(plain)
    for keys in ({"observe": "trace"}, {"clock": "2020-01-01T00:00:00Z"}):
        assert screen(project.capture({**scenario, **keys}), "end") == plain


@pytest.mark.parametrize("mode", ["full", "off"])
def test_there_is_no_way_round_the_tracer(any_user_project, mode):
    script = 'traced io_uring; traced 32-bit; traced filters; traced undumpable "$TMPDIR/x"'
    scenario = {"script": script, "programs": {"traced": any_user_project.probe("traced")}}
    capture = traced(any_user_project, scenario, mode)
    assert capture["streams"]["stdout"] == ["ENOSYS"] * 2 + ["ok", "EINVAL", "EINVAL", "0 ok", ""]
    assert "write <temporary-root>/tmp/x" in listed(capture)
    assert ("call 32-bit system call refused" in listed(capture)) == (
        platform.machine() == "x86_64"
    )


def test_an_ignored_signal_does_not_interrupt_a_wait(project):
    capture = traced(project, {"command": [project.probe("traced"), "ignored-signal"]})
    assert capture["streams"]["stdout"] == ["ok", ""]


@pytest.mark.parametrize("command", ["gdb -q -batch -ex run /bin/true", "strace /bin/true"])
def test_a_debugger_gets_a_message_and_no_baseline(project, command):
    project.scenario({"command": command, "observe": "trace"})
    output = project.retake("test", "-u", status=4).output
    assert "uses ptrace itself" in output and "remove `observe: trace`" in output
    assert not list(project.folder.glob("*.baseline.json"))


def test_a_program_that_may_not_be_read_gets_a_message(any_user_project):
    program = shutil.copy("/bin/true", any_user_project.top / "closed")
    os.chmod(program, 0o111)
    scenario = {"script": f"{program}; :", "observe": "trace", "sandbox": {"mode": "off"}}
    is_root = any_user_project.user is None and os.geteuid() == 0
    outcome = any_user_project.run(scenario, status=0 if is_root else 4)
    assert ("Make the file readable" in outcome.stderr) != is_root


def test_leak_sanitizer_gets_a_message_whose_advice_works(project):
    source = project.write("main.c", "int main(void) { return 0; }")
    subprocess.run(["cc", "-fsanitize=address", source, "-o", project.folder / "main"], check=True)
    scenario = {"command": "./main", "random_seed": 1}
    assert "ASAN_OPTIONS: detect_leaks=0" in project.run(scenario, status=4).stderr
    scenario["environment"] = {"ASAN_OPTIONS": "detect_leaks=0"}
    assert project.capture(scenario)["exit"]["code"] == 0


def test_a_host_that_forbids_ptrace_refuses_the_run(project):
    prefix = [project.probe("traced"), "without-ptrace"]
    marker = project.top / "ran"
    scenario = {"command": ["touch", marker], "sandbox": {"mode": "off"}}
    outcome = project.run({**scenario, "observe": "trace"}, prefix=prefix, status=3)
    assert "ptrace_scope" in outcome.stderr and not marker.exists()
    project.run(scenario, prefix=prefix)
    assert marker.exists()
