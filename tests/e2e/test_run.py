"""The surroundings of a run, its events, its deadlines and its end."""

import os
import select
import signal
import subprocess
from pathlib import Path

import pytest
from harness import transcript

MODES = pytest.mark.parametrize("mode", ["preferred", "off"])


def stdout(capture):
    return capture["streams"]["stdout"][:-1]


def descendants(pid):
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            found += [child, *descendants(child)]
    return found


@MODES
def test_no_byte_is_lost_at_exit(project, mode):
    for _ in range(5):
        capture = project.capture({"command": "seq 1 20000"}, "--sandbox", mode)
        assert transcript(capture) == [str(n) for n in range(1, 20001)]


def test_the_terminal_is_a_controlling_terminal_and_pipes_are_not(project):
    script = "if (: < /dev/tty) 2>/dev/null; then stty size; tty; else echo none; fi"
    terminal = {"columns": 100, "rows": 30}
    capture = project.capture({"script": script, "terminal": terminal})
    assert transcript(capture) == ["30 100", "<terminal>"]
    assert stdout(project.capture({"script": script, "stdio": "pipes"})) == ["none"]


@MODES
def test_the_environment_is_clean(project, mode):
    scenario = {"command": "env", "stdio": "pipes", "inherit_environment": ["KEPT"]}
    scenario["environment"] = {"A": "{{env.B}}!", "B": "{{home}}", "C": "{{other}} {{{{home}}"}
    capture = project.capture(scenario, "--sandbox", mode, env={"KEPT": "1", "DROPPED": "1"})
    assert dict(line.split("=", 1) for line in stdout(capture)) == {
        "A": "<temporary-root>/home!",
        "B": "<temporary-root>/home",
        "C": "{{other}} {{home}}",
        "ESCDELAY": "25",
        "HOME": "<temporary-root>/home",
        "KEPT": "1",
        "LANG": "C.UTF-8",
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "PWD": "<working-directory>",
        "REA_PROCESS_RUN_ID": "<run-id>",
        "REA_REPLAY_HTTP_URL": "http://127.0.0.1:<port>",
        "REA_REPLAY_WEBSOCKET_URL": "ws://127.0.0.1:<port>/ws",
        "RETAKE_HTTP_URL": "http://127.0.0.1:<port>",
        "RETAKE_WEBSOCKET_URL": "ws://127.0.0.1:<port>/ws",
        "TERM": "xterm-256color",
        "TMPDIR": "<temporary-root>/tmp",
        "TZ": "UTC",
    }


@MODES
def test_the_target_inherits_no_descriptor_signal_or_umask(project, mode):
    def spoil():
        os.umask(0o077)
        signal.signal(signal.SIGQUIT, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    lines = ["ls /proc/self/fd", "exec grep -E 'Sig(Blk|Ign)' /proc/self/status", "umask"]
    lines.append("stat -c %a . d d/f")
    with open(os.devnull) as spare:
        capture = project.capture(
            {"shell": lines, "files": {"d/f": ""}},
            *("--sandbox", mode),
            preexec_fn=spoil,
            pass_fds=[spare.fileno()],
        )
    assert [command["stdout"][:-1] for command in capture["commands"]] == [
        ["0", "1", "2", "3"],  # The last is the folder that ls reads.
        ["SigBlk:\t" + "0" * 16, "SigIgn:\t" + "0" * 16],
        ["0022"],
        ["755", "755", "644"],
    ]


def test_paths_and_ports_have_one_length_in_every_mode(any_user_project):
    script = "for p in $PWD $HOME $TMPDIR {{scenario_dir}} $RETAKE_HTTP_URL; do echo ${#p}; done"
    for mode in ["preferred", "off"]:
        capture = any_user_project.capture({"script": script}, "--sandbox", mode)
        assert transcript(capture) == ["31", "31", "30", "35", "22"]


def test_the_hosts_time_zone_and_temporary_files_stay_out(project):
    project.run({"script": "touch $TMPDIR/left"})
    scenario = {"script": "date -d @0 +%F; ls -A $TMPDIR"}
    assert transcript(project.capture(scenario, env={"TZ": "America/Los_Angeles"})) == [
        "1970-01-01"
    ]


def test_files_programs_and_setup_come_first_and_are_not_captured(project):
    project.write("inputs/deep/a.txt", "from a folder\n")
    project.write("build/tool", '#!/bin/sh\necho "tool $*"\n', mode=0o755)
    capture = project.capture(
        """
        programs: {tool: build/tool}
        files:
          in: {from: inputs}
          raw: {base64: aGkK}
          link: {symlink: raw}
          run.sh: {text: "echo ran", mode: "0755"}
          ~/.rc: "in {{home}}\\n"
        setup: [echo noise, echo prepared > prepared]
        script: cat in/deep/a.txt link ~/.rc prepared; ./run.sh; tool x
        """
    )
    expected = ["from a folder", "hi", "in <temporary-root>/home", "prepared", "ran", "tool x"]
    assert transcript(capture) == expected
    assert capture["filesystem_effects"] == []


def test_files_cannot_lead_outside_through_a_link(project):
    files = {"a": {"symlink": str(project.home)}, "a/planted": "x"}
    project.run({"command": "true", "files": files}, status=2)
    assert list(project.home.iterdir()) == []


def test_a_failed_setup_shows_its_output_and_starts_nothing(project):
    outcome = project.run({"setup": ["echo why >&2; exit 7"], "command": "true"}, status=4)
    assert "setup failed (exit code 7)" in outcome.stderr and "why" in outcome.stderr
    assert outcome.stdout == ""


def test_each_shell_line_has_its_own_entry(project):
    lines = [
        "echo a > f; echo out; echo err >&2; exit 3",
        {"run": "cat > f", "stdin": "b"},
        "cat f",
    ]
    first, second, third = project.capture({"shell": lines})["commands"]
    assert (first["exit"]["code"], first["stdout"], first["stderr"]) == (
        3,
        ["out", ""],
        ["err", ""],
    )
    assert [effect["status"] for effect in first["filesystem_effects"]] == ["created"]
    assert [effect["status"] for effect in second["filesystem_effects"]] == ["modified"]
    assert third["stdout"] == ["b"]


def test_shell_lines_can_each_have_the_terminal(project):
    capture = project.capture({"shell": ["tty", "stty size"], "stdio": "terminal"})
    assert [transcript(command) for command in capture["commands"]] == [["<terminal>"], ["24 80"]]


def test_a_large_standard_input_is_piped_and_closed(project):
    project.write("big", b"x" * 3_000_000)
    assert transcript(project.capture({"command": "wc -c", "stdin": {"from": "big"}})) == [
        "3000000"
    ]


@pytest.mark.parametrize(
    "scenario, status, words",
    [
        ({"command": "no-such-program-here"}, 4, "not on PATH"),
        ({"command": "/no/such/program"}, 4, "No such file"),
        ({"command": "./s", "files": {"s": {"text": "#!/no/sh", "mode": "755"}}}, 4, "#! line"),
        ({"command": "true", "programs": {"x": "missing/x"}}, 2, "programs.x"),
        ({"command": "true", "working_directory": "missing"}, 2, "no folder"),
    ],
)
def test_what_cannot_start_is_named(project, scenario, status, words):
    outcome = project.run(scenario, status=status)
    assert words in outcome.stderr and outcome.stdout == ""


@pytest.mark.parametrize(
    "key, reason", [("timeout_ms", "timeout"), ("idle_timeout_ms", "idle_timeout")]
)
def test_a_deadline_fails_unless_it_is_expected(project, key, reason):
    scenario = {"command": "sleep 20", key: 100}
    outcome = project.run(scenario, status=1)
    assert outcome.json()["exit"]["reason"] == reason and key in outcome.stderr
    project.run({**scenario, "expect": {"reason": reason}})


def test_output_past_its_limit_is_truncated_and_inconclusive(project):
    outcome = project.run({"script": "seq 1 1000; exit 5", "limits": {"output_bytes": 9}}, status=4)
    capture = outcome.json()
    assert (capture["truncated"], capture["exit"]["code"]) == (True, 5)
    assert transcript(capture) == ["1", "2", "3"] and "output_bytes" in outcome.stderr


def test_limits_on_evidence_change_no_verdict(project):
    script = "for n in 1 2 3; do echo $n; sleep 0.03; done"
    capture = project.capture({"script": script, "limits": {"frames": 1, "processes": 1}})
    assert capture["truncated"] is False
    assert [frame["data"] for frame in capture["evidence"]["frames"]] == ["1\r\n2\r\n3\r\n"]


def test_an_event_is_never_early_and_waits_for_a_quiet_tree(project):
    script = (
        "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; printf '? '; read a; read b; echo $b"
    )
    events = [{"at_ms": 0, "type": "input", "data": "a\r"}]
    events.append({"at_ms": 300, "type": "input", "data": "b\r"})
    capture = project.capture({"script": script, "events": events})
    assert transcript(capture) == ["? a", "b", "b"]
    assert capture["evidence"]["frames"][-1]["at_ms"] >= 300


def test_a_tree_that_stays_busy_still_gets_its_signal(project):
    events = [{"at_ms": 100, "type": "signal", "signal": "SIGTERM"}]
    capture = project.capture({"script": "while :; do :; done", "events": events})
    assert capture["exit"] == {"code": None, "signal": 15, "reason": "exited"}


@MODES
@pytest.mark.parametrize(
    "start", ["sleep 30 &", "setsid sleep 30 &", "setsid env -i sleep 30 &", "( (sleep 30 &) & ) &"]
)
def test_survivors_are_listed_and_ended(project, mode, start):
    capture = project.capture(
        {"script": f"{start} echo hi", "timeout_ms": 20000}, "--sandbox", mode
    )
    assert capture["exit"]["code"] == 0 and transcript(capture) == ["hi"]
    assert capture["processes"]["leftovers"] == [["sleep", "30"]]
    assert capture["evidence"]["cleanup"]["owned_process_group"] == "verified"


def test_descendants_go_on_for_as_long_as_settle_ms_allows(project):
    scenario = {"script": "(sleep 0.3; echo late; touch late) &", "settle_ms": 10000}
    capture = project.capture(scenario)
    assert transcript(capture) == ["late"] and capture["processes"]["leftovers"] == []
    capture = project.capture({**scenario, "settle_ms": 100})
    assert capture["filesystem_effects"] == []
    assert ["sleep", "0.3"] in capture["processes"]["leftovers"]


def test_what_setup_leaves_running_is_not_the_targets(project):
    capture = project.capture({"setup": ["sleep 30 &"], "command": "true"})
    assert capture["processes"]["leftovers"] == []


def test_no_sample_is_of_retake_itself(project):
    # A traced child is held before its exec, which is when the first sample is taken.
    for _ in range(10):
        capture = project.capture({"command": "sleep 0.02", "observe": "trace"})
        commands = {sample["command"] for sample in capture["evidence"]["process_samples"]}
        assert commands <= {"sleep 0.02"}


def test_a_folder_named_like_home_is_told_apart_from_it(project):
    capture = project.capture({"script": "mkdir ./~; touch ./~/a ~/a root_0:a"})
    paths = {effect["path"] for effect in capture["filesystem_effects"]}
    assert paths == {"./~", "./~/a", "~/a", "./root_0:a"}


def test_samples_have_the_figures_of_each_process(project):
    source = "import time; held = b'x' * 50_000_000; print('y' * 999); time.sleep(0.5)"
    capture = project.capture({"command": ["/usr/bin/python3", "-c", source]})
    sample = capture["evidence"]["process_samples"][-1]
    assert "held" in sample["command"] and sample["threads"] == 1 and sample["cpu_ms"] > 0
    assert sample["memory_kb"] > 45_000 and sample["written_bytes"] >= 1000


@MODES
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_the_tree_ends_when_retake_is_interrupted(project, mode, number):
    script = "setsid env -i sleep 30 & (sleep 30 &); echo up; echo; exec sleep 30"
    path = project.scenario({"script": script})
    flags = ["--follow", "--sandbox", mode, "-o", "capture.json"]
    with project.start("run", path, *flags, stderr=subprocess.STDOUT) as retake:
        assert any(b"up" in line for line in retake.stdout)
        handles = [os.pidfd_open(pid) for pid in descendants(retake.pid)]
        retake.send_signal(number)
        assert retake.wait(60) != 0
    assert len(handles) >= 4
    for handle in handles:
        assert select.select([handle], [], [], 20 if number == signal.SIGKILL else 0)[0]
        os.close(handle)
    if number != signal.SIGKILL:
        assert '"cancelled"' in project.read("capture.json")


def test_a_target_that_kills_its_parent_is_still_ended(project):
    marker = project.folder / "pid"
    script = f"echo $$ > {marker}; kill -9 $PPID; exec sleep 30"
    outcome = project.run({"script": script}, "--sandbox", "off", status=4)
    assert "killed the process that watches" in outcome.stderr
    assert not Path(f"/proc/{marker.read_text().strip()}").exists()


@pytest.mark.parametrize(
    "holds, fails",
    [
        ({"exit_code": 2}, {"exit_code": 0}),
        ({"reason": "exited"}, {"signal": "SIGINT"}),
        ({"contains": ["in {{workspace}}"]}, {"contains": ["goodbye"]}),
        ({"absent": ["goodbye"]}, {"absent": ["hello"]}),
        ({"files": {"f": "^hel+o"}}, {"files": {"f": "^bye"}}),
        ({"files": {"{{workspace}}/f": "."}}, {"files": {"missing": "."}}),
    ],
)
def test_expectations_pass_and_fail(project, holds, fails):
    script = 'echo "hello in $PWD" | tee f; exit 2'
    project.run({"script": script, "expect": holds})
    outcome = project.run({"script": script, "expect": fails}, status=1)
    assert f"expect.{next(iter(fails))}" in outcome.stderr
