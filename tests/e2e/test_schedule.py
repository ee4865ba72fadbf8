"""`schedule`: one thread at a time, with the outside admitted only when none can run."""

import json
import shutil
import sys

import pytest
from harness import REPOSITORY, screen, transcript

sys.path.insert(0, str(REPOSITORY / "bench"))
import racy  # noqa: E402

ORDERS = [0, 1, 4]


def level_of(capture):
    return capture["evidence"]["enforcement"]["schedule"]["level"]


def run_probe(project, name, number=0, **keys):
    command = [project.probe("scheduled"), name]
    return project.capture({"command": command, "schedule": number, **keys})


def one_capture(project, scenario, runs=3):
    """The capture that all the runs gave, with no switch forced."""
    captures = [project.capture(scenario) for _ in range(runs)]
    assert [level_of(capture) for capture in captures] == ["enforced"] * runs
    stored = {json.dumps({**capture, "evidence": None}) for capture in captures}
    assert len(stored) == 1
    return captures[0]


@pytest.mark.parametrize("program", racy.PROGRAMS, ids=lambda program: program.name)
def test_a_racy_program_repeats(project, program):
    if missing := program.missing():
        pytest.skip(f"{missing[0]} is not installed")
    line = program.prepare(project.folder)
    capture = one_capture(project, program.scenario(line, schedule=0))
    assert capture["exit"]["code"] == 0
    assert len(transcript(capture)) >= 10


JOBS = "for n in 1 2 3 4 5 6; do /bin/echo $n & done; wait"


@pytest.mark.parametrize("mode", ["preferred", "off"])
def test_schedule_0_starts_jobs_in_order_for_any_user(any_user_project, mode):
    scenario = {"script": JOBS, "schedule": 0, "sandbox": {"mode": mode}}
    assert transcript(one_capture(any_user_project, scenario)) == list("123456")


def test_other_numbers_give_other_orders_which_repeat(project):
    orders = {
        "".join(transcript(one_capture(project, {"script": JOBS, "schedule": number}, 2)))
        for number in range(1, 7)
    }
    assert len(orders) >= 4
    assert {"".join(sorted(order)) for order in orders} == {"123456"}


def test_the_order_survives_more_calls(project):
    script = "for n in 1 2 3 4; do (MORE; echo $n | cat; echo end $n) & done; wait"
    few, many = (
        transcript(project.capture({"script": script.replace("MORE", more), "schedule": 0}))
        for more in (":", "for i in 1 2 3 4 5 6 7; do [ -e /etc/$i ]; : > /dev/null; done")
    )
    assert few == many


def test_a_schedule_implies_a_clock_and_a_seed_but_yields_to_given_ones(project):
    scenario = {"script": "date -u +%F; head -c8 /dev/urandom | cksum", "schedule": 0}
    date, drawn = transcript(one_capture(project, scenario))
    assert date == "2020-01-01"
    own = transcript(project.capture({**scenario, "clock": "2031-02-03", "random_seed": 9}))
    assert own[0] == "2031-02-03" and own[1] != drawn


def test_without_a_schedule_nothing_is_said_of_one(project):
    capture = project.capture({"command": "true", "clock": "2020-01-01"})
    assert "schedule" not in capture["evidence"]["enforcement"]


@pytest.mark.parametrize("number", ORDERS)
@pytest.mark.parametrize(
    "name, lines",
    [
        ("requeue", ["3 3 5"]),
        ("waitv", ["1"]),
        ("inheritance", ["150"]),
        ("robust", ["Owner died"]),
        ("aliased", ["0"]),
        ("whole-writes", ["1048576 1048576 0"] * 3),
        ("timeouts", ["EAGAIN after 30000", "0 after 50000"]),
        ("signals", ["-1 10", "-1 14"]),
        ("stop-threads", ["stopped 1", "continued 1", "exit 7"]),
        ("outlive", ["replaced"]),
        ("spin", ["10"]),
        ("spin-with-lock", ["seen"]),
        ("yield", ["seen"]),
    ],
)
def test_threads_meet_as_the_kernel_would_have_them(project, name, lines, number):
    capture = run_probe(project, name, number)
    assert transcript(capture) == lines
    assert level_of(capture) == "enforced"


@pytest.mark.parametrize("number", ORDERS)
@pytest.mark.parametrize(
    "script, lines",
    [
        ("mkfifo f; cat f & echo through > f; wait", ["through"]),
        ("mkfifo f; echo through > f & cat f; wait", ["through"]),
        ("yes | head -c 1000000 | cat | wc -c", ["1000000"]),
        ("flock l sh -c 'sleep 5; echo first' & sleep 1; flock l echo second", ["first", "second"]),
        ("timeout 60 sleep 100; echo $?", ["124"]),
        ("sleep 100 & kill -9 $!; wait $! 2>/dev/null; echo $?", ["137"]),
        ("(sleep 0.01; : > f) & while [ ! -e f ]; do :; done; echo seen", ["seen"]),
        ("timeout 60 sh -c 'while :; do :; done'; echo $?", ["124"]),
    ],
)
def test_processes_meet_as_the_kernel_would_have_them(project, script, lines, number):
    capture = project.capture({"script": script, "schedule": number})
    assert transcript(capture) == lines
    assert level_of(capture) == "enforced"


@pytest.mark.parametrize("stdio", ["terminal", "pipes"])
def test_retakes_own_outputs_never_make_a_writer_wait(project, stdio):
    capture = run_probe(project, "flood", stdio=stdio)
    lines = transcript(capture) if stdio == "terminal" else capture["streams"]["stdout"][:-1]
    assert lines[-1] == "200000"


def test_a_terminals_answer_waits_until_no_thread_can_run(project):
    assert transcript(run_probe(project, "query")) == ["11111 then [1;1R, 0 early"]


def test_job_control_in_an_interactive_shell(any_user_project):
    scenario = {
        "command": "bash --norc",
        "environment": {"PS1": "$ "},
        "schedule": 0,
        "steps": [
            {"type": "cat | cat\r"},
            {"press": "Ctrl+Z"},
            {"type": "for n in a b c; do (/bin/echo $n &); done; fg\r"},
            {"type": "echoed\r"},
            {"press": "Ctrl+C"},
            {"type": "sh -c 'while :; do :; done'\r"},
            {"press": "Ctrl+C"},
            {"type": "echo $?\r"},
            {"snapshot": "end"},
        ],
    }
    rows = screen(one_capture(any_user_project, scenario), "end")
    assert any("Stopped" in row for row in rows)
    assert rows.count("echoed") == 2
    assert rows[-2] == "130"


def test_shims_and_scripted_hosts_answer_parallel_callers_in_one_order(any_user_project):
    script = """
        for n in 1 2 3 4; do
          (ask $n; curl -s https://api.example.test/n?$n; echo " for $n") &
        done; wait
    """
    scenario = {
        "script": script,
        "schedule": 0,
        "command_shims": [
            {
                "name": "ask",
                "routes": [{"outputs": [{"stream": "stdout", "data": "asked\n"}], "max_calls": 4}],
            }
        ],
        "replay": {
            "http": [{"host": "api.example.test", "path": "/n", "body": f"{n}th"} for n in range(4)]
        },
    }
    capture = one_capture(any_user_project, scenario)
    assert len(capture["shim_calls"]) == 4
    assert sum(line.count("th") for line in transcript(capture)) == 4


def test_a_service_takes_its_turns_with_its_clients(project):
    if shutil.which("redis-server") is None:
        pytest.skip("redis-server is not installed")
    scenario = {
        "services": [
            {"name": "db", "command": "redis-server --port 6399 --save ''", "ready": {"port": 6399}}
        ],
        "script": "for n in 1 2 3 4; do echo $(date +%N) $(redis-cli -p 6399 incr n) & done; wait",
        "schedule": 0,
    }
    counts = sorted(line.split()[1] for line in transcript(one_capture(project, scenario)))
    assert counts == list("1234")


def test_a_forced_switch_is_told_of(project):
    outcome = project.run(
        {"command": [project.probe("scheduled"), "count"], "schedule": 0, "timeout_ms": 4500}
    )
    capture = outcome.json()
    assert transcript(capture) == ["seen"]
    assert level_of(capture) == "best_effort"
    assert "depends on the host's speed" in outcome.stderr


def test_a_timer_that_busy_work_holds_up_is_forced_under_a_plain_clock_too(project):
    script = "timeout 0.1 sh -c 'while :; do i=$((i + 1)); done'; echo $?"
    capture = project.capture({"script": script, "clock": "2020-01-01", "timeout_ms": 4500})
    assert transcript(capture) == ["124"]
    assert capture["residual_unknowns"] == []
    assert level_of(capture) == "not_enforced"


def test_a_long_computation_forces_nothing(project):
    scenario = {
        "script": "/bin/echo other & scheduled compute",
        "programs": {"scheduled": project.probe("scheduled")},
    }
    capture = project.capture(scenario | {"schedule": 0, "timeout_ms": 120_000})
    assert sorted(transcript(capture)) == ["computed", "other"]
    assert level_of(capture) == "enforced"


def test_real_deadlines_hold_while_threads_run(project):
    for script in ("i=0; while :; do i=$((i+1)); done", "yes > /dev/null"):
        scenario = {"script": script, "schedule": 0, "timeout_ms": 300}
        assert project.capture(scenario, status=1)["exit"]["reason"] == "timeout"
