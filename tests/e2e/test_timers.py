"""The paced clock: what a step sees of a program's timers, with no waits in the scenario."""

import http.server
import subprocess
import sys
import threading
import time

import pytest
from harness import REPOSITORY, RETAKE, screen, transcript

PRELUDE = """
import os, select, signal, socket, sys, threading, time, tty
tty.setcbreak(0)
def key(timeout=None):
    return os.read(0, 99).decode() if select.select([0], [], [], timeout)[0] else None
def show(text):
    os.write(1, f"\\r\\033[K{text}".encode())
def later(seconds, call, *arguments):
    timer = threading.Timer(seconds, call, arguments)
    timer.daemon = True
    timer.start()
"""
LOOK = {"snapshot": "s"}


def python(source, steps, **more):
    return {"interpreter": "/usr/bin/python3", "script": PRELUDE + source, "steps": steps, **more}


def guesses(capture):
    return [step["guessed"] for step in capture["evidence"]["steps"] if step.get("guessed")]


@pytest.mark.parametrize("observe", ["effects", "sample"])
def test_type_sends_one_key_at_a_time(project, observe):
    source = "while True: print(ascii(key()))"
    capture = project.capture(python(source, [{"type": "ae\u0301\x1b[A\x1b:\n"}], observe=observe))
    assert transcript(capture) == ["'a'", r"'e\u0301'", r"'\x1b[A'", r"'\x1b'", "':'", r"'\n'"]


def test_paste_is_one_burst(project):
    capture = project.capture(python("while True: print(key())", [{"paste": "abc"}]))
    assert transcript(capture) == ["abc"]


def test_typed_keys_are_too_far_apart_for_a_paste_and_near_enough_for_a_chord(project):
    source = """
key(); start = time.monotonic(); key()
print(round((time.monotonic() - start) * 1000), key(0.1))
"""
    for step in [{"type": "abc"}, {"press": ["a", "b", "c"]}]:
        assert transcript(project.capture(python(source, [step]))) == ["20 c"]


def test_a_program_may_end_on_the_first_key_of_a_line(project):
    assert transcript(project.capture(python("print(key())", [{"type": "yes\n"}]))) == ["y"]


TIMERS = {
    "select": "key(0.5); show('done')",
    "thread": "later(0.5, show, 'done')",
    "child": "os.fork() or os.execlp('sh', 'sh', '-c', 'sleep 0.5; printf done')",
    "alarm": "signal.signal(14, lambda *_: show('done')); signal.setitimer(0, 0.5)",
    "chain": "later(0.4, lambda: (show('half'), later(0.4, show, 'done')))",
    "date": "end = time.time() + 0.3\nwhile time.time() < end: key(0.05)\nshow('done')",
    "spinner": "for n in range(20): show(n); key(0.1)\nshow('done')",
    "rounded down": """
end = time.monotonic() + 0.1
while (left := end - time.monotonic()) > 0: key(int(left * 1000) / 1000)
show('done')""",
}


@pytest.mark.parametrize("kind", TIMERS)
def test_a_step_sees_what_near_timers_bring(any_user_project, kind):
    source = f"key()\n{TIMERS[kind]}\nwhile True: key()"
    capture = any_user_project.capture(python(source, [{"press": "x"}, LOOK]))
    assert (screen(capture, "s"), guesses(capture)) == (["done"], [])


def test_a_pinned_clock_sees_the_same(project):
    scenario = python("key(); key(0.5); show('done'); key()", [{"press": "x"}, LOOK])
    assert screen(project.capture({**scenario, "clock": "2020-01-01T00:00:00Z"}), "s") == ["done"]


def test_keys_wait_for_a_splash_screen_to_go(project):
    source = "show('splash'); lost = key(1); show(f'{lost} {key()}'); key()"
    assert screen(project.capture(python(source, [{"press": "x"}, LOOK])), "s") == ["None x"]


def test_a_prompt_with_a_time_out_gets_its_line(project):
    script = 'read -t 1 -p "Name? " name; echo "got $name"'
    scenario = {"interpreter": "bash", "script": script, "steps": [{"type": "Ada\n"}]}
    assert transcript(project.capture(scenario))[-1] == "got Ada"


@pytest.mark.parametrize("ticks", [False, True])
def test_a_toast_is_still_there(project, ticks):
    source = f"""
key(); show('Saved'); later(3, show, '')
while True: key({0.016 if ticks else None})
"""
    capture = project.capture(python(source, [{"press": "s"}, LOOK, {"type": "abc"}]))
    assert screen(capture, "s") == screen(capture, "final") == ["Saved"]


def test_the_last_step_waits_for_a_program_that_saves_and_exits(project):
    source = "key(); key(1.5); open('saved', 'w').close()"
    capture = project.capture(python(source, [{"press": "q"}]))
    assert capture["exit"]["reason"] == "exited"
    assert [effect["path"] for effect in capture["filesystem_effects"]] == ["saved"]


def test_a_wait_keeps_the_moment_that_it_asked_for(project):
    source = "key(); show('loading'); key(0.3); show('done'); key()"
    capture = project.capture(python(source, [{"press": "x"}, {"wait": "loading"}, LOOK]))
    assert screen(capture, "s") == screen(capture, "final") == ["loading"]


def test_a_counter_shows_one_number_however_long_each_frame_takes(project):
    source = """
n, due = 0, time.monotonic()
while True:
    sum(range(int(os.environ["WORK"])))
    show(n := n + 1)
    due += 0.013
    key(max(0, due - time.monotonic()))
"""
    for work in ["0", "100000"]:
        capture = project.capture(python(source, [LOOK], environment={"WORK": work}))
        assert (screen(capture, "s"), guesses(capture)) == (["229"], [])


def test_the_date_stays_real_and_no_span_is_zero(project):
    source = "start = time.perf_counter(); print(time.time(), time.perf_counter() > start); key()"
    before = time.time()
    date, has_moved = transcript(project.capture(python(source, [], normalization={})))[0].split()
    assert before <= float(date) <= time.time() and has_moved == "True"


def test_a_long_sleep_takes_real_time(project):
    script = "read x; touch a; sleep 1; touch b; expr $(stat -c %Y b) - $(stat -c %Y a) '>' 0"
    assert transcript(project.capture({"script": script, "steps": [{"type": "\n"}]}))[-1] == "1"


@pytest.mark.parametrize(
    "work",
    [
        "end = time.monotonic() + 0.1\nwhile time.monotonic() < end: pass",
        "os.system('timeout 0.1 sh -c \"while :; do :; done\"')",
    ],
)
def test_time_passes_for_work_that_only_time_ends(project, work):
    capture = project.capture(python(f"{work}\nshow('done'); key()", [LOOK]))
    assert screen(capture, "s") == ["done"]


ASKS = """
def ask():
    try:
        with socket.create_connection(("127.0.0.1", int(os.environ["PORT"])), 0.5) as server:
            server.send(b"GET /slow HTTP/1.1\\r\\n"); server.send(b"Host: a\\r\\n\\r\\n")
            show(server.recv(12).decode()[-3:])
    except OSError as error:
        show(error)
key(); later(0, ask)
while True: key()
"""


def test_a_time_out_does_not_fire_before_a_scripted_reply(project):
    source = 'os.environ["PORT"] = os.environ["RETAKE_HTTP_URL"].split(":")[-1]' + ASKS
    replay = {"http": [{"path": "/slow", "body": "", "delay_ms": 400}]}
    capture = project.capture(python(source, [{"press": "x"}, LOOK], replay=replay))
    assert screen(capture, "s") == ["200"]


def test_a_time_out_does_not_fire_while_a_child_works(project):
    source = """
import subprocess
def ask():
    show(subprocess.run([sys.executable, "-c", "sum(range(9_000_000))"], timeout=0.1).returncode)
key(); later(0, ask); key()
"""
    assert screen(project.capture(python(source, [{"press": "x"}, LOOK])), "s") == ["0"]


def test_no_timer_is_skipped_while_a_server_outside_the_run_may_answer(project):
    class Slow(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(0.05)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Slow) as server:
        server.timeout = 60
        threading.Thread(target=server.handle_request, daemon=True).start()
        scenario = python(ASKS, [{"press": "x"}, LOOK], network_access="host")
        scenario["environment"] = {"PORT": str(server.server_port)}
        assert screen(project.capture(scenario, "--allow-host-network"), "s") == ["404"]


@pytest.mark.parametrize("keys", [{}, {"clock": "2020-01-01T00:00:00Z"}], ids=["paced", "clock"])
def test_bytes_that_tcp_holds_back_arrive_before_a_timer_fires(project, keys):
    source = """
listener = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(listener.getsockname(), 0.2)
server = listener.accept()[0]
def serve():
    while server.recv(2, socket.MSG_WAITALL): server.send(b"k")
def ask():
    for _ in range(5):
        client.send(b"a"); client.send(b"b"); client.recv(1)
    show("done")
later(0, serve); later(0, ask); key()
"""
    assert screen(project.capture(python(source, [LOOK], **keys)), "s") == ["done"]


def test_an_answer_to_a_query_comes_once_the_program_waits(project):
    source = r"""
os.write(1, b"\033[6n"); sum(range(1_000_000))
print(key(0), ascii(key(0.01))); key()
"""
    assert transcript(project.capture(python(source, []))) == [r"None '\x1b[1;1R'"]


def test_a_program_that_is_told_of_input_by_a_signal_is_a_reader(project):
    source = """
import fcntl
signal.signal(signal.SIGIO, lambda *_: show(key()))
fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid()); fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
while True: signal.pause()
"""
    capture = project.capture(python(source, [{"press": "x"}, LOOK]))
    assert (screen(capture, "s"), guesses(capture)) == (["x"], [])


def test_timers_go_on_once_a_debugger_takes_part_of_the_run(project):
    source = """
later(1.5, show, 'rang'); key()
os.system('strace -o /dev/null sleep 0.1'); key()
"""
    capture = project.capture(python(source, [{"press": "x"}, {"wait": "rang"}, LOOK]))
    assert screen(capture, "s") == ["rang"]


def test_a_background_job_that_outlasts_the_run_leaves_no_half_of_its_files(project):
    source = """
if os.fork() == 0:
    os.mkdir("cache")
    for n in range(100_000): sum(range(1_000_000)); open(f"cache/{n}", "w").close()
key(); key(0.3); open("mine", "w").close(); show("done"); key()
"""
    capture = project.capture(python(source, [{"press": "x"}, LOOK]))
    assert screen(capture, "s") == ["done"]
    assert [effect["path"] for effect in capture["filesystem_effects"]] == ["mine"]
    (guess,) = guesses(capture)
    assert "its files are left out" in guess


@pytest.mark.parametrize("observe", ["effects", "sample"])
def test_gone_needs_text_that_was_there(project, observe):
    source = r"show('Load\033[1ming'); key(); show('done'); key()"
    steps = [{"press": "x"}, LOOK, {"wait": {"gone": "Loading"}}]
    project.run(python(source, steps, observe=observe))
    steps[-1] = {"wait": {"gone": "Laoding"}}
    outcome = project.run(python(source, steps, observe=observe), status=1)
    assert "has never been on the screen" in outcome.stderr


def test_gone_waits_for_text_that_is_about_to_come(project):
    source = "key(0.2); show('Loading'); key(1.3); show('done'); key()"
    capture = project.capture(python(source, [{"wait": {"gone": "Loading"}}, LOOK]))
    assert screen(capture, "s") == ["done"]


def test_a_line_without_stdin_reads_nothing_that_looks_like_a_pipe(any_user_project):
    line = "stat -L -c %F /dev/stdin"
    capture = any_user_project.capture({"shell": [line]})
    assert capture["commands"][0]["stdout"][0] == "character special file"
    capture = any_user_project.capture({"script": line, "stdio": "pipes", "stdin": ""})
    assert capture["streams"]["stdout"][0] == "fifo"


def test_first_scenarios_of_real_programs_are_right():
    """Those that are quick, and whose programs the other tests need anyway."""
    names = ["zsh", "perl-debugger"]
    tool = [sys.executable, REPOSITORY / "tools/first_scenarios.py", RETAKE, "-n", "2", *names]
    outcome = subprocess.run(tool, capture_output=True, text=True, timeout=300)
    assert outcome.returncode == 0 and "0 passed" not in outcome.stdout, outcome.stdout


def test_keys_are_apart_on_a_pinned_clock_too(project):
    source = "key(); start = time.time(); key(); print(round((time.time() - start) * 1000))"
    scenario = python(source, [{"type": "ab"}], clock="2020-01-01T00:00:00Z")
    assert transcript(project.capture(scenario)) == ["20"]


def test_a_slow_start_that_ends_in_raw_mode_is_not_taken_for_polling(project):
    source = """
import os, time, tty
def work(seconds):
    while time.process_time() < seconds: os.stat("/")
work(1.7); tty.setcbreak(0); work(2.4)
print("prompt"); os.read(0, 1)
"""
    capture = project.capture({"command": ["python3", "-c", source], "steps": [{"press": "a"}]})
    assert capture["terminal"]["steps"][0]["changed"] == {"0": "prompt"}


def test_a_program_that_loads_in_raw_mode_is_not_taken_for_polling(project):
    source = """
import os, time, tty
tty.setcbreak(0)
loaded = []
while time.process_time() < 3:
    os.stat("/"); loaded.append(len(loaded))
print("prompt"); os.read(0, 1)
"""
    capture = project.capture({"command": ["python3", "-c", source], "steps": [{"press": "a"}]})
    assert capture["terminal"]["steps"][0]["changed"] == {"0": "prompt"}


def test_a_reply_is_kept_from_a_program_that_still_loads(project):
    source = """
import fcntl, os, termios, time, tty
tty.setcbreak(0)
os.write(1, b"\\x1b[c")
loaded = []
while time.process_time() < 4:
    os.stat("/"); loaded.append(len(loaded))
print("early" if any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))) else "held")
print(os.read(0, 99)[-1:]); os.read(0, 1)
"""
    capture = project.capture({"command": ["python3", "-c", source], "steps": [{"press": "a"}]})
    assert transcript(capture) == ["held", "b'c'"]


def test_a_line_waits_for_a_program_that_still_loads(project):
    source = """
import os, time
loaded = []
while time.process_time() < 3:
    os.stat("/"); loaded.append(len(loaded))
open("ready", "w").close(); input()
"""
    steps = [{"run": "ls", "expect": {"stdout": {"contains": "ready"}}}]
    capture = project.capture({"command": ["python3", "-c", source], "steps": steps})
    assert not any(step.get("guessed") for step in capture["evidence"]["steps"])
