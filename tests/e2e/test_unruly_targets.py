"""Targets that flood, hang or stall end within their deadline with a truthful capture."""

import resource

import pytest
from harness import transcript

MEMORY_CAP = 1 << 30


def run_capped(project, script, status, **more):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    scenario = {"script": script, "timeout_ms": 700, **more}
    sanitized = "ASAN_OPTIONS" in project.environment  # Its shadow memory counts against the cap.
    return project.capture(scenario, status=status, preexec_fn=None if sanitized else cap)


@pytest.mark.parametrize("stdio", ["terminal", "pipes"])
@pytest.mark.parametrize("script", ["exec yes", "exec tr '\\0' x < /dev/zero"])
def test_endless_output_is_cut_and_says_so(project, script, stdio):
    capture = run_capped(project, script, 1, stdio=stdio, limits={"output_bytes": 2000})
    assert capture["exit"]["reason"] == "timeout" and capture["truncated"]


def test_output_past_a_fixed_limit_of_the_terminal_is_not_blamed_on_a_setting(project):
    script = r"printf '\033P'; head -c 17000000 /dev/zero | tr '\0' x; printf '\033\\'"
    outcome = project.run({"script": script}, status=4)
    assert "a fixed limit of retake's terminal" in outcome.stderr
    assert "output_bytes" not in outcome.stderr
    assert not project.capture({"script": script, "stdio": "pipes"})["truncated"]


def test_a_flood_of_queries_that_is_never_read_ends(project):
    capture = run_capped(project, "stty raw -echo; exec yes \"$(printf '\\033[6n')\"", 1)
    assert capture["exit"]["reason"] == "timeout"


def test_a_target_that_never_reads_its_input_ends(project):
    capture = run_capped(project, "sleep 20", 1, stdin="x" * 1_000_000)
    assert capture["exit"]["reason"] == "timeout"


def test_a_target_that_stops_itself_is_told_of_and_can_be_resumed(project):
    script = "kill -STOP $$; echo resumed"
    assert ": stopped" in project.run({"script": script, "timeout_ms": 1500}, status=1).stderr
    capture = project.capture({"script": script, "steps": [{"signal": "SIGCONT"}]})
    assert transcript(capture) == ["resumed"]


def test_a_flood_of_files_is_truncated(project):
    script = "seq 1 3000 | xargs touch"
    capture = run_capped(project, script, 4, timeout_ms=30000, limits={"files": 100})
    assert capture["truncated"] and len(capture["filesystem_effects"]) <= 100


def test_a_flood_of_connections_is_truncated(project):
    source = """
import os, socket
port = int(os.environ["RETAKE_HTTP_URL"].rsplit(":", 1)[1])
held = [socket.create_connection(("127.0.0.1", port)) for _ in range(300)]
held[-1].sendall(b"GET / HTTP/1.1\\r\\n\\r\\n")
held[-1].recv(1)  # They stay open until the server has got to the last.
"""
    more = {"interpreter": "/usr/bin/python3", "timeout_ms": 30000}
    assert run_capped(project, source, 4, **more)["truncated"]


def test_a_chain_of_forks_that_runs_from_its_pid_is_ended(project):
    script = "hop() { [ $1 -lt 3000 ] && hop $(($1 + 1)) & }; hop 0; sleep 20"
    for mode in ["preferred", "off"]:
        outcome = project.run({"script": script, "timeout_ms": 200}, "--sandbox", mode, status=1)
        assert outcome.json()["evidence"]["cleanup"]["owned_process_group"] == "verified"
