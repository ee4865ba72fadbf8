"""Stand-in commands, and real helpers beside the target."""

import pytest
from harness import transcript
from network_support import in_fallback, printed, shell

GIT = {
    "name": "git",
    "routes": [
        {
            "arguments": ["log", "two words", ""],
            "outputs": [
                {"stream": "stdout", "data": "first\n"},
                {"stream": "stderr", "data": "second\n", "at_ms": 20},
            ],
            "exit_code": 3,
        },
        {"arguments": ["gc"], "signal": "SIGTERM"},
    ],
}


def service(source, **keys):
    return {"name": "helper", "command": ["sh", "-c", source], **keys}


def service_events(capture):
    return [event["event"] for event in capture.get("processes", {}).get("services", [])]


@pytest.mark.parametrize("fallback", [False, True])
def test_a_shim_plays_its_route_and_records_each_call(any_user_project, fallback):
    source = """
        git log 'two words' ''; echo $?
        mkdir sub; cd sub; ln -s "$(command -v git)" other
        { ./other gc; } 2>/dev/null; echo $?
        env -i "$(command -v git)" gc 2>/dev/null; echo $?
        git push 2>/dev/null; echo $?
        """
    scenario = shell(source, command_shims=[GIT], stdio="terminal")
    options = in_fallback(any_user_project) if fallback else {}
    capture = any_user_project.capture(scenario, **options)
    assert transcript(capture) == ["first", "second", "3", "143", "127", "127"]
    assert [(call["arguments"], call["outcome"]) for call in capture["shim_calls"]] == [
        (["log", "two words", ""], "matched"),
        (["gc"], "matched"),
        (["gc"], "script_exhausted"),
        (["push"], "unmatched"),
    ]
    assert capture["shim_calls"][1]["working_directory"] == "<working-directory>/sub"


def test_a_call_that_fits_nothing_fails_the_test_even_with_the_shims_removed(project):
    source = 'git gc --now; rm -rf "$(dirname "$(command -v git)")"; true'
    project.scenario(shell(source, command_shims=[GIT]))
    output = project.retake("test", "-u", status=1).output
    assert "no shim route fits the call git gc --now" in output
    assert "nearest route is for git gc" in output


def test_services_start_in_order_and_stay_out_of_the_tree(any_user_project):
    web = "test -e $TMPDIR/first && exec /usr/bin/python3 -m http.server -b 127.0.0.1 28471"
    services = [
        service("touch $TMPDIR/zero; echo $WORD; sleep 100", ready={"output": "up"}),
        service(
            "mv $TMPDIR/zero $TMPDIR/first; sleep 100",
            name="second",
            ready={"command": ["sh", "-c", "test -e $TMPDIR/first"]},
        ),
        service(web, name="web", ready={"http": "http://127.0.0.1:28471/f"}),
    ]
    services[0]["environment"] = {"WORD": "up"}
    scenario = shell("curl -s 127.0.0.1:28471/f", services=services, files={"f": "served"})
    capture = any_user_project.capture(scenario)
    assert printed(capture) == ["served"]
    assert not capture.get("processes", {}).get("leftovers") and not service_events(capture)


def test_a_service_that_does_not_start_shows_its_log(project):
    broken = service("echo no such database; exit 7", ready={"port": 28472})
    project.scenario(shell("echo started", services=[broken]))
    output = project.retake("test", "-u", status=4).output
    assert "the service helper exited with code 7 before it was ready" in output
    assert "no such database" in output


def test_a_failing_test_shows_the_logs_of_its_services(project):
    helper = service("echo cache is cold; sleep 100", ready={"output": "cold"})
    project.scenario(shell("exit 1", services=[helper], expect={"exit_code": 0}))
    assert "cache is cold" in project.retake("test", "-u", status=1).output


@pytest.mark.parametrize("retries", [0, 1])
def test_a_crash_fails_the_run_unless_a_restart_is_allowed(project, retries):
    helper = service(
        "cd $TMPDIR; mkfifo in out; echo up; read x < in; echo $x > out; [ $x = last ] && sleep 99",
        ready={"output": "up"},
        restart={"max_retries": retries, "backoff_ms": 1},
    )
    ask = "echo {} > $TMPDIR/in; cat $TMPDIR/out"
    scenario = {
        "script": ask.format("crash") + "; read line; " + ask.format("last") * retries,
        "steps": [{"press": "Enter"}, {"wait": {"exit": True}}],
        "services": [helper],
    }
    capture = project.capture(scenario, status=1 - retries)
    assert service_events(capture) == ["exited with code 1"] + ["restarted"] * retries


def test_an_unhealthy_service_is_restarted_and_passing_checks_leave_no_trace(project):
    helper = service(
        "cd $TMPDIR; [ -e sick ] && rm sick && touch cured; echo up; sleep 100",
        ready={"output": "up"},
        health={"command": ["sh", "-c", "! test -e $TMPDIR/sick"], "interval_ms": 10},
        restart={"max_retries": 1, "backoff_ms": 1},
    )
    source = "cd $TMPDIR; touch sick; until [ -e cured ]; do sleep 0.02; done"
    capture = project.capture(shell(source, services=[helper]))
    assert service_events(capture) == ["failed its health check", "restarted"]
    assert not capture.get("processes", {}).get("leftovers")
