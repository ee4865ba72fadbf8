"""`retake record`, used through a real terminal as a person would, and without one."""

import fcntl
import http.server
import json
import os
import select
import shutil
import signal
import struct
import termios
import threading
import time

import pytest
import yaml

from harness import screen, transcript
from varying import COUNT

PASSWORD = "tr0ub4dor-made-up"
RAW_READER = """
import os, sys, tty
tty.setraw(0)
os.write(1, sys.argv[1].encode().decode("unicode_escape").encode() + b"ready")
seen = b""
while not seen.endswith(b"q"):
    seen += os.read(0, 1)
print(seen)
"""


class Person:
    """Sits at a terminal in which `retake record` runs."""

    def __init__(self, project, *arguments, size=(24, 80)):
        self.master, self.slave = os.openpty()
        self.resize(*size)
        self.found = self.settings()
        self.seen = b""
        self.unread = 0
        ends = {name: self.slave for name in ("stdin", "stdout", "stderr")}
        self.retake = project.start("record", *arguments, prefix=("setsid", "--ctty"), **ends)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.retake.kill()
        self.retake.wait()
        os.close(self.master)
        os.close(self.slave)

    def settings(self):
        return termios.tcgetattr(self.slave), fcntl.fcntl(self.slave, fcntl.F_GETFL)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read_until(self, done):
        deadline = time.monotonic() + 120
        while True:
            if select.select([self.master], [], [], 0.02)[0]:
                self.seen += os.read(self.master, 65536)
            elif done():
                return
            assert time.monotonic() < deadline, self.seen

    def sees(self, text):
        self.read_until(
            lambda: self.seen.find(text.encode(), self.unread) >= 0
            or self.retake.poll() is not None
        )
        assert self.seen.find(text.encode(), self.unread) >= 0, self.seen
        self.unread = len(self.seen)
        return self

    def types(self, text):
        os.write(self.master, text.encode())
        return self

    def finish(self, status=0):
        self.read_until(lambda: self.retake.poll() is not None)
        assert self.retake.returncode == status, self.seen.decode(errors="replace")
        assert self.settings() == self.found


def scenario(project, name="it"):
    return yaml.safe_load(project.read(f"{name}.retake.yaml"))


def baseline(project, name="it"):
    return json.loads(project.read(f"{name}.baseline.json"))


def record(project, *command, flags=(), **options):
    return project.retake("record", "-o", "it.retake.yaml", *flags, "--", *command, **options)


def assert_stored_nowhere(project, secret):
    for path in project.top.rglob("*"):
        assert not path.is_file() or secret.encode() not in path.read_bytes(), path


def test_vim_is_recorded_and_replayed(project):
    project.write("notes.txt", "one\n")
    with Person(
        project, "--from", "notes.txt", "--", "vim", "--clean", "-n", "notes.txt"
    ) as person:
        person.sees("one").types("o").sees("INSERT").types("t").types("wo").sees("o\x1b")
        person.types("\x1b").types(":w\r").sees("written").types("\x1bOA:q\r").finish()
        assert b"\x1b[6n" not in person.seen and b"\x1b[>c" not in person.seen
    assert scenario(project, "vim") == {
        "command": "vim --clean -n notes.txt",
        "files": {"notes.txt": {"from": "notes.txt"}},
        "steps": [
            {"type": "otwo"},
            {"press": "Escape"},
            {"type": ":w"},
            {"press": "Enter"},
            {"snapshot": "enter-1"},
            {"press": "Up"},
            {"type": ":q"},
            {"press": "Enter"},
            {"snapshot": "enter-2"},
        ],
    }
    assert screen(baseline(project, "vim"), "enter-1")[:2] == ["one", "two"]
    assert project.read("notes.txt") == "one\n"
    project.retake("test")
    project.write("notes.txt", "uno\n")
    project.retake("test", status=1)


@pytest.mark.parametrize(
    "ask",
    [
        "import getpass; p = getpass.getpass('Key: ')",
        "import sys, tty; tty.setcbreak(0); print('Password Key: ', end='', flush=True); "
        "p = sys.stdin.readline().replace('x\\x7f', '').strip()",
    ],
    ids=["line without echo", "raw mode"],
)
def test_a_password_becomes_a_secret_variable(any_user_project, ask):
    project = any_user_project
    program = f"n = input('Name: '); {ask}; print(n, len(p), p)"
    with Person(project, "-o", "it.retake.yaml", "--", "/usr/bin/python3", "-c", program) as person:
        person.sees("Name: ").types("ada\r").sees("Key: ").types(f"x\x7f{PASSWORD}\r").finish()
        assert b"RETAKE_PASSWORD" in person.seen
    assert scenario(project)["steps"][0] == {"type": "ada"}
    assert {"type": "{{env.RETAKE_PASSWORD}}", "sensitive": True} in scenario(project)["steps"]
    assert transcript(baseline(project))[-1].endswith("ada 17 <secret:RETAKE_PASSWORD>")
    project.retake("test", env={"RETAKE_PASSWORD": PASSWORD})
    assert "RETAKE_PASSWORD" in project.retake("test", status=2).output
    assert_stored_nowhere(project, PASSWORD)


def test_keys_mouse_and_paste_get_names_and_replies_are_left_out(project):
    modes = r"\x1b[?1000;1006;2004h"
    with Person(
        project, "-o", "it.retake.yaml", "--", "python3", "-c", RAW_READER, modes
    ) as person:
        person.sees("ready").types(
            "\x1b[12;1R\x1b[?62;c\x1b]11;rgb:0/0/0\x1b\\\x1bP>|x\x1b\\\x1b[I"
            "é{{home}}\x1b[B\x1b[1;5C\x1b[15~\x1b[Z\x01\x1b[<0;5;3M\x1b[<0;5;3m"
            "\x1b[<65;1;1M\x1b[<65;1;1M\x1b[200~a\rb\x1b[201~q"
        ).finish()
        assert person.seen.rindex(b"2004l") > person.seen.index(b"2004h")
    assert scenario(project)["steps"] == [
        {"type": "é{{{{home}}"},
        {"press": ["Down", "Ctrl+Right", "F5", "Shift+Tab", "Ctrl+A"]},
        {"click": {"column": 4, "row": 2}},
        {"scroll": 2},
        {"paste": "a\nb"},
        {"type": "q"},
    ]
    assert "{{home}}" in "".join(transcript(baseline(project)))


def test_the_size_a_resize_and_the_stop_key(project):
    script = "trap 'stty size' WINCH; echo ready; while :; do read -r _; done"
    with Person(
        project, "-o", "it.retake.yaml", "--", "sh", "-c", script, size=(30, 100)
    ) as person:
        person.sees("ready").resize(20, 60)
        person.sees("20 60").types("\x1d").finish()
    assert scenario(project)["terminal"] == {"columns": 100, "rows": 30}
    assert scenario(project)["steps"] == [{"resize": {"columns": 60, "rows": 20}}]
    assert baseline(project)["exit"]["reason"] == "stopped"


def test_ctrl_c_reaches_a_busy_target(project):
    script = "read -r _; echo serving; exec sleep 1000"
    with Person(project, "-o", "it.retake.yaml", "--", "sh", "-c", script) as person:
        person.types("\r").sees("serving").types("\x03").finish()
    assert scenario(project)["steps"][-1] == {"press": "Ctrl+C"}
    assert baseline(project)["exit"]["signal"] == signal.SIGINT


@pytest.mark.parametrize("secret", ["$word", "ghp_$(echo madeup)" + "0" * 30])
def test_a_wait_holds_no_start_of_a_secret(project, secret):
    script = f'read -rs word; echo "using {secret}"; exec sleep 1000'
    record(project, "bash", "-c", script, input="madeup-word9\n\x03")
    assert {"wait": "using"} in scenario(project)["steps"]
    assert "madeup" not in json.dumps([scenario(project)["steps"], baseline(project)])


def test_a_token_that_was_corrected_is_not_stored_in_pieces(project):
    record(project, "sh", "-c", "read -r _", input=f"ghp_{'madeup' * 3}X\x7f{'madeup' * 3}\n")
    assert_stored_nowhere(project, "madeup")


@pytest.mark.parametrize("rest", ["exec sleep 1000", "mkfifo never; read -r _ < never"])
def test_the_stop_key_ends_a_server(project, rest):
    script = f"echo listening on $$; {rest}"
    with Person(project, "-o", "it.retake.yaml", "--", "sh", "-c", script) as person:
        person.sees("listening on ").types("\x1d").finish()
    assert scenario(project)["steps"] == [{"wait": "listening on"}, {"signal": "SIGTERM"}]


def test_a_target_that_drops_early_input_gets_single_keys(project):
    program = (
        "import os, getpass, tty, termios as t\n"
        "found = t.tcgetattr(0)\n"
        "for n in 'AB': tty.setraw(0, t.TCSAFLUSH); print(f'key {n}?', flush=True); os.read(0, 1)\n"
        "t.tcsetattr(0, t.TCSANOW, found); print(len(getpass.getpass('Last: ')))"
    )
    with Person(project, "-o", "it.retake.yaml", "--", "python3", "-c", program) as person:
        person.sees("key A?\n").types("y").sees("key B?\n").types("n")
        person.sees("Last: ").types(f"{PASSWORD}\r").finish()
    assert scenario(project)["steps"][0] == {"type": "yn"}
    assert transcript(baseline(project))[-1] == str(len(PASSWORD))
    assert_stored_nowhere(project, PASSWORD)


@pytest.mark.parametrize("sent,status", [(signal.SIGTERM, 4), (signal.SIGUSR1, -signal.SIGUSR1)])
def test_the_terminal_is_restored_after_a_signal(project, sent, status):
    with Person(project, "--", "python3", "-c", RAW_READER, r"\x1b[?1049h\x1b[?25l") as person:
        person.sees("ready").retake.send_signal(sent)
        person.finish(status)
        assert b"\x1b[?1049l" in person.seen and b"\x1b[?25h" in person.seen
    assert not list(project.folder.iterdir())


def test_piped_input_is_typed_and_closed(project):
    script = 'stty -echo; read -r p; stty echo; echo "got $p"; sort'
    outcome = record(project, "sh", "-c", script, input=f"{PASSWORD}\nb\r\na\n")
    assert PASSWORD not in outcome.output
    assert scenario(project)["steps"][-1] == {"close_stdin": True}
    assert transcript(baseline(project)) == ["got <secret:RETAKE_PASSWORD>", "b", "a", "a", "b"]
    assert_stored_nowhere(project, PASSWORD)


def test_a_plain_command_needs_one_line(project):
    project.retake("record", "--", "echo", "hi")
    assert project.read("echo.retake.yaml") == "command: echo hi\n"
    project.retake("test")


def test_a_token_in_the_command_is_not_stored(project):
    token = "gh" + "p_" + "a1B2c3" * 6
    record(project, "echo", f"--token={token}")
    assert_stored_nowhere(project, token)
    project.retake("test", env={"RETAKE_PASSWORD": token})


@pytest.mark.parametrize(
    "script,added",
    [
        ("date +%Y", {"clock"}),
        ("od -An -N8 -tx8 /dev/urandom", {"random_seed"}),
        ("date +%F.%N; od -An -N8 -tx8 /dev/urandom", {"clock", "random_seed"}),
        ("echo id $(cat /proc/sys/kernel/random/uuid) kept", {"random_seed"}),
        ("echo steady", set()),
    ],
)
def test_what_varies_is_pinned_and_named(project, script, added):
    outcome = record(project, "sh", "-c", script)
    assert set(scenario(project)) == {"command"}
    assert set(baseline(project).get("pins", {})) == added
    assert all(key in outcome.stderr for key in added)
    project.retake("test", "--repeat", "3")


def test_the_baseline_has_the_random_values_and_the_date_that_were_seen(project):
    script = "shuf -n 1 -i 1-999999999; date +%Y"
    with Person(project, "-o", "it.retake.yaml", "--", "sh", "-c", script) as person:
        person.sees("replays are alike")
    number, year = transcript(baseline(project))
    assert f"{number}\r\n{year}\r\n".encode() in person.seen


def test_a_replay_that_is_unlike_the_recorded_run_leaves_no_baseline(project):
    project.write("tool", "#!/bin/sh\necho first; read line\n", mode=0o755)
    with Person(project, "-o", "it.retake.yaml", "--", "./tool") as person:
        person.sees("first")
        project.write("rebuilt", "#!/bin/sh\necho other; read line\n", mode=0o755)
        (project.folder / "rebuilt").replace(project.folder / "tool")
        os.write(person.master, b"\r")
        person.sees("unlike the run that you saw")
        assert person.retake.wait(timeout=120) == 1
    assert [path.name for path in project.folder.glob("it.*")] == ["it.retake.yaml"]


def test_a_program_that_traces_is_recorded_without_the_seed(project):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    script = 'read one; strace -o /dev/null true; read two; echo "got $one $two"'
    words = ("-o", "it.retake.yaml", "--", "sh", "-c", script)
    assert "starting again" in project.retake("record", *words, input="a\nb\n").stderr
    assert transcript(baseline(project))[-1] == "got a b"
    project.retake("test")


def test_what_no_clock_or_seed_reaches_gets_a_pattern(project):
    outcome = record(project, "sh", "-c", f"echo 42 apples, ticket {COUNT}")
    assert "normalization.patterns" in outcome.stderr
    assert set(scenario(project)) == {"command", "normalization"}
    assert transcript(baseline(project))[0].startswith("42 apples, ticket <")


@pytest.mark.parametrize("typed", ["", "a line\n"])
def test_a_run_that_writes_real_files_is_not_replayed(project, typed):
    log = project.write("state/log", "")
    script = f"{'read line; ' if typed else ''}echo ran >> {log}"
    words = ("-o", "it.retake.yaml", "--allow-write", log.parent, "--", "sh", "-c", script)
    outcome = project.retake("record", *words, input=typed or None)
    assert log.read_text() == "ran\n"
    assert (project.folder / "it.baseline.json").exists() == (not typed)
    assert ("retake test -u" if typed else "run only once") in outcome.stderr
    project.retake("test", "--allow-write", log.parent, status=1 if typed else 0)


def test_inputs_and_the_program_count_from_the_scenario(project):
    project.write("tool", '#!/bin/sh\nfind . -type f | sort; echo "$@"\n', mode=0o755)
    project.write("site/index.txt", "")
    project.write("data/a.txt", "")
    flags = ("--from", "site", "--from", "data")
    project.retake("record", "-o", "tests/it.retake.yaml", *flags, "--", "./tool", "data/a.txt")
    assert scenario(project, "tests/it")["command"] == "../tool data/a.txt"
    assert transcript(baseline(project, "tests/it"))[:2] == ["./data/a.txt", "./index.txt"]
    assert "--from tool" in record(project, "cat", "tool").stderr


def test_nothing_is_overwritten_or_started_unasked(project):
    for name in ("it.retake.yaml", "it.baseline.json"):
        path = project.write(name, "mine")
        assert "--force" in record(project, "true", status=2).stderr
        assert path.read_text() == "mine"
        path.rename(project.folder / "kept")
    project.write("it.retake.yaml", "mine")
    record(project, "true", flags=["--force"])
    assert "absent" in project.retake("record", "--from", "absent", "--", "true", status=2).stderr
    project.retake("record", "--", "no-such-program", status=4)
    project.retake("record", status=2)
    assert not list(project.folder.glob("[tn]*.yaml"))


def test_a_typed_password_that_is_posted_fits_the_cassette(project):
    class Login(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"welcome")

    with http.server.HTTPServer(("127.0.0.1", 0), Login) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"api.example.test:{server.server_port}"
        flags = ("--record-network", "--allow-host-network", "--resolve", f"{host}:127.0.0.1")
        script = f'read -sp "Password: " word; curl -s -d "word=$word" http://{host}/login'
        try:
            words = ("-o", "it.retake.yaml", *flags, "--", "bash", "-c", script)
            project.retake("record", *words, input=PASSWORD + "\n")
        finally:
            server.shutdown()
    assert "welcome" in project.read("it.baseline.json")
    assert not any(PASSWORD in path.read_text() for path in project.folder.glob("it.*"))
    project.retake("test", env={"RETAKE_PASSWORD": "another-made-up-1"})


def test_record_network_adds_a_cassette(project):
    class Greeter(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"hello from upstream")

    with http.server.HTTPServer(("127.0.0.1", 0), Greeter) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"api.example.test:{server.server_port}"
        flags = ("--record-network", "--allow-host-network", "--resolve", f"{host}:127.0.0.1")
        try:
            record(project, "curl", "-s", f"http://{host}/greeting", flags=flags)
        finally:
            server.shutdown()
    assert scenario(project)["replay"] == {"cassette": "it.har"}
    assert transcript(baseline(project)) == ["hello from upstream"]
    project.retake("test")
