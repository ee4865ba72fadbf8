"""Steps, and the readiness that they wait for."""

import os

import pytest
from harness import screen, transcript

PYTHON = "/usr/bin/python3"
BASH = {"command": "bash --norc --noprofile", "environment": {"PS1": "$ ", "HISTFILE": ""}}


def python(source, steps, **more):
    return {"interpreter": PYTHON, "script": source, "steps": steps, **more}


def guesses(capture):
    return [step.get("guessed") or "" for step in capture["evidence"]["steps"]]


def test_input_waits_for_a_reader_and_not_for_silence(project):
    script = 'echo a; sleep 0.3; printf "b? "; read x; echo "got $x"'
    capture = project.capture({"script": script, "steps": [{"snapshot": "s"}, {"type": "y\n"}]})
    assert screen(capture, "s") == ["a", "b?"]
    assert transcript(capture) == ["a", "b? y", "got y"]
    assert guesses(capture) == ["", ""]


def test_the_echo_never_races_the_output(project):
    lines = [f"line {n}" for n in range(300)]
    capture = project.capture({"command": "cat", "steps": [{"type": "\n".join(lines) + "\n"}]})
    assert transcript(capture) == [line for line in lines for _ in range(2)]


def test_a_target_that_wants_more_input_is_stopped_and_passes(project):
    script = "trap 'echo dying > last.txt' HUP TERM; echo '> '; read x"
    capture = project.capture({"script": script, "steps": []})
    assert capture["exit"] == {"code": None, "signal": None, "reason": "stopped"}
    assert screen(capture, "final") == [">"]
    assert capture["filesystem_effects"] == capture["processes"]["leftovers"] == []


def test_steps_work_through_pipes(project):
    capture = project.capture(
        {
            "script": "echo ready; while read x; do echo out $x; echo err $x >&2; done; echo end",
            "stdio": "pipes",
            "steps": [
                {"wait": "ready"},
                {"type": "a"},
                {"press": "Enter"},
                {"wait": "err a"},
                {"snapshot": "one"},
                {"paste": "b\n"},
                {"close_stdin": True},
                {"wait": {"exit": True}},
            ],
        }
    )
    assert capture["streams"]["stdout"] == ["ready", "out a", "out b", "end", ""]
    assert capture["streams"]["stderr"] == ["err a", "err b", ""]
    assert screen(capture, "one") == ["ready", "out a", "err a"]


def test_close_stdin_ends_an_unfinished_line_too(project):
    capture = project.capture(
        {"command": "wc -c", "steps": [{"type": "abc"}, {"close_stdin": True}]}
    )
    assert transcript(capture) == ["abc3"]


def test_a_snapshot_never_shows_half_a_synchronized_update(project):
    script = r"printf '\033[?2026hONE'; sleep 0.3; printf 'TWO\033[?2026l'; read x"
    capture = project.capture({"script": script, "steps": [{"wait": "ONE"}, {"snapshot": "s"}]})
    assert screen(capture, "s") == ["ONETWO"]


def test_a_snapshot_after_a_resize_waits_for_a_delayed_redraw(project):
    source = """
import os, select, signal
wake, woken = os.pipe()
os.set_blocking(woken, False)
signal.set_wakeup_fd(woken)
signal.signal(signal.SIGWINCH, lambda *_: None)
while True:
    print(*os.get_terminal_size())
    select.select([0, wake], [], [])
    os.read(wake, 1)
    select.select([0], [], [], 0.2)
"""
    steps = [{"resize": {"columns": 50, "rows": 10}}, {"snapshot": "s"}]
    assert screen(project.capture(python(source, steps)), "s") == ["80 24", "50 10"]


@pytest.mark.parametrize("delay", [0.025, 1.0])
def test_escape_and_the_next_key_arrive_as_two_keys(project, delay):
    source = f"""
import os, select, tty
tty.setcbreak(0)
for _ in range(2):
    key = os.read(0, 1)
    if key == b"\\x1b" and select.select([0], [], [], {delay})[0]:
        key += os.read(0, 1)
    print(key)
"""
    capture = project.capture(python(source, [{"press": ["Escape", "x"]}]))
    assert transcript(capture) == [r"b'\x1b'", "b'x'"]


@pytest.mark.parametrize(
    "query, end, reply",
    [
        (r"ab\033[6n", "R", r"\x1b[1;3R"),
        (r"\033[c", "c", r"\x1b[?"),
        (r"\033]11;?\007", r"\007", "rgb:1010/2020/3030"),
    ],
)
def test_queries_are_answered(project, query, end, reply):
    source = f"""
import os, tty
tty.setcbreak(0)
for byte in b"{query}":
    os.write(1, bytes([byte]))
answer = b""
while not answer.endswith(b"{end}"):
    answer += os.read(0, 1)
print(answer)
"""
    capture = project.capture(python(source, [], terminal={"background": "#102030"}))
    assert reply in transcript(capture)[0]


def test_wide_characters_take_two_columns(project):
    capture = project.capture({"command": ["printf", r"日本語\033[7G[OK]"]})
    assert transcript(capture) == ["日本語[OK]"]


def test_keys_paste_and_mouse_follow_the_targets_modes(project):
    source = r"""
import os, tty
tty.setraw(0)
os.write(1, b"\033[?1h\033[?2004h\033[?1000;1006h   [go]\r\n")
while True:
    os.write(1, repr(os.read(0, 99)).encode() + b"\r\n")
"""
    steps = [{"press": "up"}, {"paste": "a\nb"}, {"click": {"text": "[go]"}}, {"scroll": -1}]
    assert transcript(project.capture(python(source, steps)))[1:] == [
        r"b'\x1bOA'",
        r"b'\x1b[200~a\rb\x1b[201~'",
        r"b'\x1b[<0;4;1M\x1b[<0;4;1m'",
        r"b'\x1b[<64;4;1M'",
    ]


def test_a_line_past_the_terminals_limit_is_never_lost_silently(project):
    outcome = project.run({"command": "wc -c", "steps": [{"type": "x" * 5000 + "\n"}]}, status=1)
    assert "line limit of 4095" in outcome.stderr
    steps = [{"type": "x" * 4095 + "\n"}, {"close_stdin": True}]
    assert transcript(project.capture({"command": "wc -c", "steps": steps}))[-1] == "4096"


def test_a_large_paste_reaches_a_raw_reader_whole(project):
    script = r"stty raw -echo; printf '\033[?2004h'; head -c 100012 | wc -c"
    capture = project.capture({"script": script, "steps": [{"paste": "x" * 100000}]})
    assert transcript(capture) == ["100012"]


@pytest.mark.parametrize(
    "script, wait",
    [
        ("printf '%078dneedle\\n' 0; read x", "needle"),
        ("echo needle; seq 1 5000; read x", "needle"),
        ("printf 'needle\\rhidden'; read x", "needle"),
        ("sleep 0.2; echo took 12 ms; sleep 20", {"regex": r"took \d+ ms$"}),
        ("printf busy; sleep 0.2; printf '\\rdone'; sleep 20", {"gone": "busy"}),
        ("sleep 0.2; touch made; sleep 20", {"file": "made"}),
        ("sleep 0.2; touch $TMPDIR/made; sleep 20", {"file": "{{env.TMPDIR}}/made"}),
        ("echo needle; while :; do :; done", "needle"),
    ],
)
def test_waits_find_what_they_look_for(project, script, wait):
    capture = project.capture({"script": script, "steps": [{"wait": wait}, {"signal": "KILL"}]})
    assert capture["exit"]["signal"] == 9


def test_the_echo_of_typed_text_does_not_end_a_wait(project):
    steps = [{"type": "hello\n"}, {"wait": "hello"}]
    outcome = project.run({"script": "cat > /dev/null", "steps": steps}, status=1)
    assert "echo of what was typed" in outcome.stderr
    project.run({"script": "cat", "steps": steps})


def test_a_failed_step_ends_early_and_explains_itself(project):
    outcome = project.run(
        """
        script: echo 'Welcome back'; echo other; cat
        timeout_ms: 3600000
        steps:
          - snapshot: first
          - wait: Welcom bak
        """,
        status=1,
    )
    assert outcome.json()["exit"]["reason"] == "step_failed"
    for part in [
        "it.retake.yaml:5",
        "step 2",
        "nothing more will come",
        "1 | other",
        "nearest text, on row 0: Welcome back",
        "cat: waiting for input",
        "waiting for a child process",
    ]:
        assert part in outcome.stderr


def test_typing_at_a_target_that_never_reads_fails_unless_told_not_to_wait(project):
    scenario = python("import signal; signal.pause()", [{"type": "x"}], timeout_ms=3600000)
    assert "ready: false" in project.run(scenario, status=1).stderr
    scenario["steps"] = [{"type": "x", "ready": False}, {"signal": "KILL"}]
    assert transcript(project.capture(scenario)) == ["x"]


def test_a_step_after_the_targets_end_fails(project):
    outcome = project.run({"script": "exit 3", "steps": [{"type": "x"}]}, status=1)
    assert "had exited with code 3" in outcome.stderr


def test_a_steps_own_timeout_bounds_it(project):
    steps = [{"wait": "never", "timeout_ms": 50}]
    outcome = project.run({"command": "sleep 20", "steps": steps}, status=1)
    assert outcome.json()["exit"]["reason"] == "step_failed"
    assert "timeout_ms of 50" in outcome.stderr


def test_an_alarm_that_proc_hides_is_waited_for(project):
    source = """
import signal
signal.signal(signal.SIGALRM, lambda *_: print("rang"))
signal.setitimer(signal.ITIMER_REAL, 0.3)
input()
"""
    assert project.capture(python(source, [{"wait": "rang"}]))["exit"]["reason"] == "stopped"


def test_ctrl_c_needs_no_reader(project):
    steps = [{"type": "sleep 20\n"}, {"press": "Ctrl+C"}, {"type": "echo $?\n"}]
    assert transcript(project.capture({**BASH, "steps": steps}))[-2] == "130"


def test_checkpoints_hold_the_changes_since_the_last(project):
    steps = [{"type": "touch a\n"}, {"checkpoint": "1"}, {"type": "mv a b\n"}, {"checkpoint": "2"}]
    capture = project.capture({**BASH, "steps": steps})
    changes = [
        [(effect["path"], effect["status"]) for effect in checkpoint["filesystem_effects"]]
        for checkpoint in capture["checkpoints"]
    ]
    assert changes == [[("a", "created")], [("a", "deleted"), ("b", "created")]]


def test_a_delayed_reply_counts_as_busy(project):
    source = """
import os, threading, urllib.request
url = os.environ["RETAKE_HTTP_URL"] + "/slow"
threading.Thread(target=lambda: print(urllib.request.urlopen(url).read())).start()
input()
"""
    replay = {"http": [{"path": "/slow", "body": "late", "delay_ms": 300}]}
    capture = project.capture(python(source, [{"snapshot": "s"}], replay=replay))
    assert screen(capture, "s") == ["b'late'"]


def test_sensitive_text_reaches_the_target_and_no_artifact(project):
    steps = [{"type": "made-up-passphrase\n", "sensitive": True}]
    outcome = project.run({"script": 'read x; echo "$x" | tee saved; echo ${#x}', "steps": steps})
    assert transcript(outcome.json()) == ["<redacted>", "<redacted>", "18"]
    assert "made-up-passphrase" not in outcome.output


def test_pressed_keys_cannot_be_called_sensitive(project):
    steps = [{"press": ["p", "w"], "sensitive": True}]
    assert (
        'give the text to "type"'
        in project.run({"command": "cat", "steps": steps}, status=2).stderr
    )


RESTLESS = {
    "spinner": "while not select.select([0], [], [], 0.02)[0]: os.write(1, b'.\\b')",
    "poller": "while not select.select([0], [], [], 0)[0]: time.sleep(0.01)",
    "busy poller": "while not select.select([0], [], [], 0)[0]: pass",
}


@pytest.mark.parametrize("observe", ["effects", "sample"])
@pytest.mark.parametrize("kind", RESTLESS)
def test_programs_that_never_rest_are_driven_and_a_guess_is_told(project, kind, observe):
    source = f"""
import os, select, time, tty
tty.setcbreak(0)
for _ in range(3):
    {RESTLESS[kind]}
    print("key", os.read(0, 9))
"""
    steps = [{"press": "a"}, {"press": "b"}, {"press": "c"}]
    capture = project.capture(python(source, steps, observe=observe))
    assert transcript(capture) == ["key b'a'", "key b'b'", "key b'c'"]
    is_known = (kind, observe) == ("spinner", "effects")
    assert [bool(guess) for guess in guesses(capture)] == [not is_known] * 3


def test_htop_is_driven(project):
    steps = [{"wait": "Tasks"}, {"press": "F1"}, {"snapshot": "help"}, {"press": ["x", "q"]}]
    capture = project.capture({"command": "htop -d 1", "steps": steps})
    assert capture["exit"]["code"] == 0
    assert "Released under" in "".join(screen(capture, "help"))


@pytest.mark.parametrize("observe", ["effects", "sample"])
def test_a_target_that_hides_its_proc_entries_is_driven(any_user_project, observe):
    source = """
import ctypes, time
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
time.sleep(0.3)
print("hello", input("name? "))
"""
    scenario = {**python(source, [{"type": "ada\n"}]), "observe": observe}
    capture = any_user_project.capture(scenario, "--sandbox", "off")
    assert transcript(capture) == ["name? ada", "hello ada"]
    is_root = any_user_project.user is None and os.geteuid() == 0
    assert bool(guesses(capture)[0]) == (observe == "sample" and not is_root)


def test_a_shell_inside_tmux_is_waited_for(project):
    config = "set -g default-command \"env PS1='$ ' bash --norc\"\nset -g status off\n"
    config += "set -g default-shell /bin/sh\n"
    steps = [{"type": "sleep 0.3; echo one\necho two\n"}, {"snapshot": "s"}]
    scenario = {"command": "tmux -f conf", "files": {"conf": config}, "steps": steps}
    scenario["environment"] = {"TMUX_TMPDIR": "{{env.TMPDIR}}"}
    shown = screen(project.capture(scenario), "s")
    assert shown == ["$ sleep 0.3; echo one", "one", "$ echo two", "two", "$"]


def test_follow_shows_the_run_with_secrets_removed(project):
    scenario = {
        "script": "printf 'key made-up-'; sleep 0.05; echo value-123",
        "environment": {"KEY": "made-up-value-123"},
        "secret_aliases": ["KEY"],
    }
    outcome = project.run(scenario, "--follow", "-o", "capture.json")
    assert "key <secret:KEY>" in outcome.output
    assert "made-up" not in outcome.output


def test_a_steps_description_holds_no_part_of_a_secret(project):
    secret = "madeup" + "x7k2" * 30
    scenario = {"script": "read x", "steps": [{"type": f"key {secret}"}, {"wait": f"no {secret}"}]}
    scenario.update(environment={"KEY": secret}, secret_aliases=["KEY"])
    outcome = project.run(scenario, status=1)
    assert "no <secret:KEY>" in outcome.stderr and "madeup" not in outcome.output


@pytest.mark.parametrize("mode", ["preferred", "off"])
def test_a_driven_program_does_not_take_itself_for_an_orphan(project, mode):
    scenario = {"script": "[ $PPID != 1 ] && kill -0 $PPID && echo held; read x", "steps": []}
    assert transcript(project.capture(scenario, "--sandbox", mode)) == ["held"]
