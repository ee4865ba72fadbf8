"""`clock` and `random_seed`."""

import os
import platform

import pytest
from harness import screen, transcript

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

START = "2020-01-01T00:00:00Z"
EPOCH = 1577836800


def printed(project, scenario, *flags, **options):
    """The lines that a run with pipes prints, which must be all that it says."""
    capture = project.capture({"stdio": "pipes", **scenario}, *flags, **options)
    assert not capture["streams"].get("stderr") and capture["exit"]["code"] == 0, capture["streams"]
    return capture["streams"]["stdout"][:-1]


def on_clock(project, script, clock=START, **keys):
    return printed(project, {"script": script, "clock": clock, **keys})


@pytest.fixture(params=["clocks", "clocks_static"])
def clocks(request, project):
    return lambda verbs: on_clock(
        project, f"p {verbs}", programs={"p": project.probe(request.param)}
    )


def test_every_clock_starts_at_the_given_time(clocks):
    wall = f"{EPOCH}000 {EPOCH}000 {EPOCH} {EPOCH}.000000 {EPOCH}.000000000"
    assert clocks("read") == [wall, "1000000 1000000 0"]


def test_every_kind_of_wait_times_out_on_the_clock(clocks):
    assert clocks("wait outlast") == [
        "nanosleep 0 60000",
        "absolute 0 60000",
        "past 0 0",
        "poll 0 60000",
        "ppoll 0 60000",
        "select 0 60000",
        "epoll 0 60000",
        "futex 110 60000",
        "sigtimedwait -11 60000",
        "outlast 0 60000",
    ]


def test_timers_and_alarms_run_on_the_clock(clocks):
    assert clocks("timers") == [
        "alarm -4 60000",
        "left 40 0",
        "itimer -4 500",
        "itimer -4 1000",
        "cancel 1 0",
        "posix 77 60000",
        "timerfd 1 10000",
        "timerfd 3 35000",
        "next 5 0",
    ]


def test_a_busy_wait_ends_soon_after_its_time_and_always_alike(clocks):
    (line,) = clocks("spin")
    assert 60000 <= int(line.split()[2]) <= 62000 and clocks("spin") == [line]


def test_a_script_that_polls_date_ends(project):
    script = f"while [ $(date +%s) -lt {EPOCH + 1} ]; do :; done; date +%T"
    assert on_clock(project, script, environment={"LANG": "C"}, timeout_ms=110000) == ["00:00:01"]


def test_a_timer_ends_a_busy_wait(project):
    script = "timeout 2 python3 -c 'import time\nwhile True: time.time()'; echo $?; date +%T"
    assert on_clock(project, script) == ["124", "00:00:02"]


@pytest.mark.parametrize("clock", ["1970-02-03T04:05:06Z", "2099-02-03T04:05:06Z"])
def test_the_clock_may_start_far_from_now(any_user_project, clock):
    script = "date +%FT%TZ; sleep 86400; date +%d; cut -d. -f1 /proc/uptime"
    assert on_clock(any_user_project, script, clock) == [clock, "04", "87400"]


def test_sleepers_wake_in_order_of_time_and_then_of_birth(project):
    script = "for job in 3a 1b 2c 1d 1e; do (sleep ${job%?}; echo $job) & done; wait"
    assert on_clock(project, script) == ["1b", "1d", "1e", "2c", "3a"]


def test_a_sleep_that_was_stopped_keeps_its_deadline(project):
    script = "sleep 100 & sleep 10; kill -STOP $!; sleep 20; kill -CONT $!; wait; date +%T"
    assert on_clock(project, script) == ["00:01:40"]


def test_setup_and_shell_lines_share_the_clock(project):
    scenario = {"clock": START, "setup": ["sleep 60"], "shell": ["sleep 60", "date +%T"]}
    assert project.capture(scenario)["commands"][1]["stdout"] == ["00:02:00", ""]


GO_PROGRAM = """package main
import ("fmt"; "time")
func main() {
    start := time.Now()
    select {
    case <-time.After(time.Hour): fmt.Println("late")
    case <-time.NewTicker(10 * time.Minute).C:
        fmt.Println(start.UTC(), time.Since(start).Round(time.Second))
    }
}"""


def test_a_go_program_runs_on_the_clock(project):
    scenario = {"files": {"main.go": GO_PROGRAM}, "setup": ["go build -o main main.go"]}
    lines = on_clock(project, "./main", timeout_ms=120000, **scenario)
    assert lines[0].startswith("2020-01-01 00:0") and lines[0].endswith("UTC 10m0s")


@pytest.mark.parametrize("year", [2020, 2099])
def test_file_times_agree_with_the_clock(any_user_project, year):
    script = """
        exec 3> log
        sleep 60; echo x > new; mkdir folder
        sleep 60; echo x >&3; touch -d 2001-02-03T04:05 dated
        sleep 60; cp -p new copy
        ls -ld given new folder log dated copy | awk '{print $9, $6, $7, $8}'
        tar cf all.tar new; tar tvf all.tar | awk '{print $4, $5}'
        sleep 60; tar xf all.tar -C folder; date -r folder/new +%T; date -r folder +%T
    """
    assert on_clock(any_user_project, script, f"{year}-01-01T00:00:00Z", files={"given": ""}) == [
        "copy Jan 1 00:01",
        "dated Feb 3 2001",
        "folder Jan 1 00:01",
        "given Jan 1 00:00",
        "log Jan 1 00:02",
        "new Jan 1 00:01",
        f"{year}-01-01 00:01",
        "00:01:00",
        "00:04:00",
    ]


MAKEFILE = "out: in /bin/sh\n\t@cp in out; echo built\n"


def test_make_sees_the_order_of_changes_while_the_clock_stands_still(project):
    script = "make; make; touch in; make; make; echo x >> in; make; date +%T.%N"
    fresh = "make: 'out' is up to date."
    lines = on_clock(project, script, files={"Makefile": MAKEFILE, "in": ""})
    assert lines == ["built", fresh, "built", fresh, "built", "00:00:00.000000000"]


def test_files_from_before_the_run_keep_their_order_and_their_real_times(project):
    project.write("tree/Makefile", MAKEFILE)
    os.utime(project.write("tree/out", ""), (2_000_000_000, 2_000_000_000))
    os.utime(project.write("tree/in", ""), (2_000_000_100, 2_000_000_100))
    assert on_clock(project, "make -n", working_directory="tree") == ["cp in out; echo built"]
    assert (project.folder / "tree/in").stat().st_mtime == 2_000_000_100


def test_events_and_advance_run_on_the_clock(project):
    script = "read -t 600 a; echo $? $SECONDS; read -t 600 a; echo $? $SECONDS"
    scenario = {"script": script, "interpreter": "bash", "clock": START}
    events = [{"type": "input", "at_ms": 20000, "data": "x\n"}]
    assert transcript(project.capture({**scenario, "events": events})) == ["x", "0 20", "142 620"]
    steps = [{"advance": 599000}, {"snapshot": "before"}, {"advance": 1000}, {"snapshot": "after"}]
    capture = project.capture({**scenario, "steps": steps})
    assert (screen(capture, "before"), screen(capture, "after")) == ([""], ["142 600"])


@pytest.mark.parametrize("delay_ms, expected", [(0, "0"), (9000, "0"), (11000, "28")])
def test_a_reply_races_a_time_out_on_the_clock(project, delay_ms, expected):
    replay = {"http": [{"path": "/", "delay_ms": delay_ms, "body": "x" * 500000}]}
    script = "curl -s -o /dev/null --max-time 10 {{http_url}}/; echo $?"
    assert on_clock(project, script, replay=replay) == [expected]


def test_the_time_out_of_a_run_stays_real(project):
    scenario = {"script": "while :; do sleep 1000; done", "clock": START, "timeout_ms": 300}
    assert project.capture(scenario, status=1)["exit"]["reason"] == "timeout"


def test_the_capture_says_how_far_control_went(project):
    plain = project.capture({"command": "true", "clock": START})
    levels = {name: entry["level"] for name, entry in plain["evidence"]["enforcement"].items()}
    assert (levels["clock"], levels["randomness"]) == ("enforced", "not_enforced")
    assert "tree" not in plain["processes"]
    script = "import signal; signal.setitimer(signal.ITIMER_PROF, 100)"
    evidence = project.capture({"command": ["python3", "-c", script], "clock": START})["evidence"]
    assert evidence["enforcement"]["clock"]["level"] == "best_effort"
    assert "a timer ran on real CPU time" in evidence["limitations"]


DRAWS = """
    clocks draw; clocks_static draw
    cat /proc/sys/kernel/random/uuid /proc/sys/kernel/random/uuid /proc/sys/kernel/random/boot_id
    tr -dc a-z < /dev/urandom 2>/dev/null | head -c 20; echo
    dd if=/dev/random bs=1M count=1 status=none | cksum
    bash -c 'echo $RANDOM $RANDOM'
    python3 -c 'import random; print(random.random(), hash("x"))'
"""


def test_a_seed_fixes_every_source_and_another_gives_other_values(any_user_project):
    project = any_user_project
    programs = {name: project.probe(name) for name in ("clocks", "clocks_static")}
    scenario = {"script": DRAWS, "programs": programs}
    first = printed(project, {**scenario, "random_seed": 1})
    assert len(first) == len(set(first)) == 19
    assert printed(project, {**scenario, "random_seed": 1}, "--sandbox", "off") == first
    other = printed(project, {**scenario, "random_seed": 2})
    assert all(a != b for a, b in zip(first, other, strict=True))


def test_a_seed_fixes_the_address_layout_and_leaves_the_clock_real(project):
    scenario = {"command": [project.probe("clocks"), "layout", "read"], "random_seed": 1}
    first, second = printed(project, scenario), printed(project, scenario)
    assert first[0] == second[0] and first[1] != second[1]
    assert printed(project, {"command": scenario["command"]})[0] != first[0]


def test_neither_changes_what_is_observed(project):
    scenario = {"script": 'date -d @0 > "$TMPDIR/x"; head -c1 /dev/urandom', "observe": "trace"}
    plain = project.capture(scenario)
    controlled = project.capture({**scenario, "clock": START, "random_seed": 1})
    for part in ("processes", "accesses"):
        assert controlled[part] == plain[part]
