"""`retake test -u` under signals and a failing host: each baseline stays old or becomes new.

RETAKE_FAULT_ROUNDS sets how many signals of each kind each test sends.
"""

import fcntl
import http.server
import json
import os
import random
import signal
import subprocess
import threading
import time

import pytest
from suite_helpers import echo, processes_naming, stdout_in, wait_until

NAMES = [f"s{number}" for number in range(6)]
FAULTS = [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP]
ROUNDS = int(os.environ.get("RETAKE_FAULT_ROUNDS", "4"))


class Update:
    """A suite whose baselines are all out of date, with both of their right contents."""

    def __init__(self, project):
        self.project = project
        self.old = self.baselines_for("old")
        started = time.monotonic()
        self.new = self.baselines_for("new")
        self.duration = time.monotonic() - started
        self.reset()

    def baselines_for(self, word):
        stopped = f"setsid sh -c 'kill -STOP $$' {self.project.top.name}"
        script = f"{stopped} & seq 2000 | tee numbers; echo {word}; exec 2>&-; kill -9 $!; wait"
        for name in NAMES:
            self.project.scenario({"script": script}, name)
        self.project.retake("test", "-u")
        return self.baselines()

    def baselines(self):
        return {name: self.project.read(f"{name}.baseline.json") for name in NAMES}

    def reset(self):
        for name, text in self.old.items():
            (self.project.folder / f"{name}.baseline.json").write_text(text)

    def check_each_is_old_or_new(self):
        for name, text in self.baselines().items():
            assert text in (self.old[name], self.new[name]), name

    def stray_files(self):
        return [str(path) for path in self.project.folder.rglob(".retake-*")]


def in_namespace(set_up):
    """A prefix that runs shell lines, and then retake, in a mount namespace of their own."""
    unshare = ["unshare", "--mount"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("this host gives no mount namespace")
    return [*unshare, "sh", "-ec", set_up, "sh"]


def with_own_tmp(size, lines):
    """Shell lines under a new /tmp, where run roots lie. The binary is /proc/self/fd/9 there."""
    return f"""exec 9<"$1"; shift; mount -t tmpfs -o size={size} tmpfs /tmp; mkdir /tmp/project
        mount --no-canonicalize --bind . /tmp/project; cd /tmp/project; {lines}"""


def signal_at_random_moments(project, fault, arguments, duration):
    """Starts and signals retake again and again, and yields each time that no process is left."""
    moments = random.Random(int(fault))
    for round_number in range(ROUNDS):
        words = [arguments[0], f"--allow-write={project.home}", *arguments[1:]]
        if round_number % 2:
            words.insert(1, "--sandbox=off")
        with project.start(*words, start_new_session=True) as retake:
            # The moment is the input here: nothing waits on this sleep.
            time.sleep(moments.uniform(0, duration))
            os.kill(-retake.pid if round_number % 4 > 1 else retake.pid, fault)
            output = b"".join(retake.communicate(timeout=60)).decode()
        assert retake.returncode in (0, 4, -fault), output
        assert retake.returncode != 4 or "interrupted" in output or "cancelled" in output, output
        # The flag above puts the project's name on the command line of retake and of its forks.
        wait_until(lambda: not processes_naming(project.top.name), "the end of every process")
        yield


def seconds_for(project, *arguments):
    started = time.monotonic()
    project.retake(*arguments)
    return time.monotonic() - started


@pytest.fixture
def upstream():
    """A loopback server that answers with its attribute `word`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{self.server.word}".encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_signal_at_any_moment_of_an_update(project, fault):
    update = Update(project)
    for _ in signal_at_random_moments(project, fault, ["test", "-u"], update.duration):
        update.check_each_is_old_or_new()
        update.reset()
    project.retake("test", "-u")
    assert update.baselines() == update.new and not update.stray_files()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_signal_at_any_moment_of_recording_a_cassette(project, upstream, fault):
    host = f"api.example.test:{upstream.server_port}"
    command = ["curl", "-s", f"http://{host}/[1-3]"]
    project.scenario({"command": command, "stdio": "pipes", "replay": {"cassette": "it.har"}})
    arguments = ["test", "-u", "--record-network", "--allow-host-network"]
    arguments.append(f"--resolve={host}:127.0.0.1")
    upstream.word = "old"
    duration = seconds_for(project, *arguments)
    old = {name: project.read(name) for name in ("it.har", "it.baseline.json")}
    upstream.word = "new"
    for _ in signal_at_random_moments(project, fault, arguments, duration):
        entries = json.loads(project.read("it.har"))["log"]["entries"]
        recorded = "".join(entry["response"]["content"]["text"] for entry in entries)
        assert {recorded, *stdout_in(project, "it.baseline.json")} <= {"old" * 3, "new" * 3}
        for name, text in old.items():
            (project.folder / name).write_text(text)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_signal_at_any_moment_of_record(project, fault):
    arguments = ["record", "-o", "it.retake.yaml", "--", "seq", "3"]
    duration = seconds_for(project, *arguments)
    whole = {path: path.read_text() for path in project.folder.glob("it.*")}
    assert len(whole) == 2
    for path in whole:
        path.unlink()
    for _ in signal_at_random_moments(project, fault, arguments, duration):
        for path in project.folder.glob("it.*"):
            assert path.read_text() == whole[path]
            path.unlink()


def test_the_next_run_removes_what_a_killed_one_left(project):
    echo(project, "sub/it")
    left = [project.write(f"{at}/.retake-0123456789ab.tmp", "{") for at in ("sub", ".retake")]
    project.retake("test", "-u")
    assert not any(path.exists() for path in left)


def test_the_next_run_removes_the_root_of_a_run_that_was_killed_with_its_reaper(project):
    os.mkfifo(project.folder / "started")
    project.scenario({"shell": ["echo > /tmp/project/started; sleep 600"]}, "hangs")
    echo(project, "next")
    # All the processes of a pid namespace are killed at once when its first one ends.
    lines = """unshare --pid --fork --mount-proc sh -c '/proc/self/fd/9 test --sandbox off hangs.* &
            cat started' >/dev/null
        ls -d /tmp/retake-*/* | wc -l; /proc/self/fd/9 "$@"; ls /tmp"""
    outcome = project.retake(
        "test", "-uq", "next.retake.json", prefix=in_namespace(with_own_tmp("1m", lines))
    )
    assert outcome.stdout.splitlines() == ["1", "1 updated", "project"]


def test_two_updates_at_once(project):
    update = Update(project)
    for _ in range(max(ROUNDS // 4, 1)):
        update.reset()
        with project.start("test", "-u") as first, project.start("test", "-u") as second:
            outputs = [retake.communicate(timeout=120) for retake in (first, second)]
        assert (first.returncode, second.returncode) == (0, 0), outputs
        assert update.baselines() == update.new and not update.stray_files()


def test_a_full_disk_keeps_the_old_baseline(project):
    echo(project, "it", "old")
    project.retake("test", "-u")
    echo(project, "it", "new")
    prefix = in_namespace(
        """mkdir ../full; mount -t tmpfs -o size=64k tmpfs ../full; cp it.* ../full; cd ../full
        cat /dev/zero > filler 2>&- || :
        "$@" || status=$?
        cp it.baseline.json ../project; ls -A > ../project/listing; exit $status""",
    )
    outcome = project.retake("test", "-u", "--report", "junit=r.xml", prefix=prefix, status=4)
    assert "it.baseline.json: No space left" in outcome.output
    assert "r.xml: No space left" in outcome.stderr
    assert stdout_in(project, "it.baseline.json") == ["old", ""]
    assert ".tmp" not in project.read("listing") and "r.xml" not in project.read("listing")


def test_a_full_disk_for_the_run_itself_is_no_pass(project):
    project.scenario({"command": "cat input", "files": {"input": "x" * 100_000}})
    prefix = in_namespace(with_own_tmp("16k", '/proc/self/fd/9 "$@"'))
    outcome = project.retake("test", "-u", prefix=prefix, status=4)
    assert "No space left" in outcome.output


def test_a_read_only_folder_can_be_tested_but_not_updated(project):
    echo(project, "it", "old")
    project.retake("test", "-u")
    subprocess.run(["rm", "-r", project.folder / ".retake"], check=True)
    prefix = in_namespace('mount -o bind,ro "$PWD" "$PWD"; cd "$PWD"; exec "$@"')
    assert project.retake("test", prefix=prefix).stdout.endswith("1 passed\n")
    echo(project, "it", "new")
    outcome = project.retake("test", prefix=prefix, status=1)
    assert "+new" in outcome.stdout and ".retake/ cannot be written" in outcome.stderr
    assert "Read-only file system" in project.retake("test", "-u", prefix=prefix, status=4).output
    assert "r.xml" in project.retake("test", "--report=junit=r.xml", prefix=prefix, status=2).stderr
    assert stdout_in(project, "it.baseline.json") == ["old", ""]


def test_a_closed_pipe_stops_the_suite_and_the_reports_are_written(project):
    for name in NAMES:
        echo(project, name)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        outcome = project.retake("test", "-uj1", "--report=json=r.json", stdout=pipe, status=4)
        assert (
            "Broken pipe" in project.retake("run", "s0.retake.json", stdout=pipe, status=4).stderr
        )
    assert outcome.stderr.count("standard output: Broken pipe") == 1
    counts = json.loads(project.read("r.json"))["counts"]
    assert (counts["updated"], counts["not_run"]) == (1, len(NAMES) - 1)


def test_a_reader_that_has_stopped_does_not_hold_off_sigterm(project):
    for name in NAMES:
        echo(project, name)
    reader, writer = os.pipe()
    os.write(writer, b"x" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    with open(reader), open(writer, "w") as pipe:
        with project.start("test", "-uj1", stdout=pipe) as retake:
            wait_until((project.folder / "s0.baseline.json").exists, "the first result")
            retake.terminate()
            assert retake.wait(timeout=60) == 4


@pytest.mark.parametrize("closing, status", [("<&-", 0), ("2>&-", 0), ("<&- >&- 2>&-", 4)])
def test_closed_standard_streams_never_end_up_in_a_baseline(project, closing, status):
    echo(project, "it")
    project.retake("test", "-u", prefix=["sh", "-c", f'exec "$@" {closing}', "sh"], status=status)
    assert stdout_in(project, "it.baseline.json") == ["hello", ""]


def test_inherited_signal_settings_change_nothing(project):
    for name in "ab":
        project.scenario({"shell": ["grep -E 'Sig(Ign|Blk)' /proc/self/status; exit 3"]}, name)
    project.retake("test", "-u")

    def disturb():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD, signal.SIGUSR1])

    project.retake("test", preexec_fn=disturb)
    project.retake("test", "a.retake.json", preexec_fn=disturb)


@pytest.mark.parametrize("limit, status", [("4", 4), ("30", 4), ("4:", 0), ("64", 0)])
def test_a_low_limit_on_descriptors_is_raised_or_refused(project, limit, status):
    for name in NAMES:
        project.scenario({"command": "tee file", "steps": [{"type": "x\n"}]}, name)
    prefix = ["prlimit", f"--nofile={limit}"]
    outcome = project.retake("test", "-u", "-j6", prefix=prefix, status=status)
    assert ("too few file descriptors" in outcome.stderr) == (status == 4)
    assert project.retake("test", status=None).status == (1 if status else 0)


def test_more_workers_than_descriptors_take_turns(project):
    echo(project, "it", cases={f"c{number}": {} for number in range(70)})
    outcome = project.retake("test", "-uq", "-j70", prefix=["prlimit", "--nofile=64"])
    assert outcome.stdout == "70 updated\n"


def test_no_pty_left_is_inconclusive(project):
    project.scenario({"command": "true"})
    prefix = in_namespace(
        """mount -t devpts -o newinstance,max=1,ptmxmode=666 devpts /dev/pts
        mount --bind /dev/pts/ptmx /dev/ptmx; exec 9<>/dev/ptmx; exec "$@" """,
    )
    outcome = project.retake("test", "-u", "--sandbox", "off", prefix=prefix, status=4)
    assert "PTY" in outcome.output or "/dev/ptmx" in outcome.output
    assert not (project.folder / "it.baseline.json").exists()
