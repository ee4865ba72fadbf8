"""`retake test --pause`, through a real terminal."""

import termios

import pytest
import yaml
from test_everyday import Session

ASKS = 'printf "Name? "; read -r name; echo "Hi $name"; printf "Age? "; read -r age; echo "$age!"'
END = "\x1d"


def steps_printed(session):
    session.read_until("as steps for ")
    shown = session.read_until("FAIL").split("\n", 1)[1]
    return yaml.safe_load(shown.replace("\r", ""))


def test_the_steps_that_it_prints_mend_the_scenario(any_user_project):
    project = any_user_project
    project.scenario({"script": ASKS, "steps": [{"wait": "Age?"}, {"type": "7\n"}]})
    with Session(project, "test", "--pause") as session:
        assert "step 1 (wait: Age?) failed" in session.read_until("paused")
        session.read_until("Name?")
        session.press("Ada\r")
        session.read_until("Hi Ada")
        session.press(END)
        session.read_until("\x1b[?1049l")
        typed = steps_printed(session)
        assert typed == [{"type": "Ada"}, {"press": "Enter"}]
        assert "Hi Ada" not in session.read_until("1 failed")
        assert session.child.wait(60) == 1
        assert termios.tcgetattr(session.slave) == session.found
    project.scenario({"script": ASKS, "steps": [*typed, {"wait": "Age?"}, {"type": "7\n"}]})
    project.retake("test", "-u")


def test_a_run_that_passed_its_deadline_is_handed_over_and_no_password_is_kept(project):
    script = 'stty -echo; printf "Password: "; read -r p; stty echo; echo "took $p"; read -r _'
    steps = [{"start": {"name": name, "command": ["sh", "-c", script]}} for name in ("a", "b")]
    steps += [{"wait": "never", "in": "a", "timeout_ms": 60000}]
    ticking = "while :; do sleep 0.05; done & "
    steps[0]["start"]["command"][2] = ticking + script
    project.scenario({"steps": steps, "timeout_ms": 2000})
    with Session(project, "test", "--pause", "--report", "json=report.json") as session:
        assert "timeout_ms (2000) passed" in session.read_until("paused")
        session.read_until("Password:")
        session.press("made-up-words\r")
        session.read_until("took")
        session.press(END)
        session.read_until("as steps for ")
        printed = session.read_until("1 failed")
        assert "{{env.RETAKE_PASSWORD}}" in printed and "in: a" in printed
        assert session.child.wait(60) == 1
    kept = [path.read_text() for path in project.folder.rglob("*") if path.is_file()]
    assert not any("made-up-words" in text for text in [printed, *kept])


def test_a_failed_line_gives_a_prompt_in_its_shell(project):
    steps = [{"run": "mkdir sub; cd sub; N=6"}, {"run": "cat gone", "expect": {"exit_code": 0}}]
    project.scenario({"steps": steps})
    with Session(project, "test", "--pause") as session:
        session.read_until("Ctrl+D")
        session.press('echo "$((N * 7)) in ${PWD##*/}"\r')
        session.read_until("42 in sub")
        session.read_until("$ ")
        session.press("\x04")
        assert steps_printed(session) == [{"run": 'echo "$((N * 7)) in ${PWD##*/}"'}]
        assert session.child.wait(60) == 1


@pytest.mark.parametrize("wait, status, told", [("hi", 0, "updated"), ("no", 1, "not paused")])
def test_nothing_is_handed_over_after_a_pass_or_an_exit(project, wait, status, told):
    project.scenario({"command": "echo hi", "steps": [{"wait": wait}]})
    with Session(project, "test", "-u", "--pause") as session:
        assert "Ctrl+" not in session.read_until(told)
        assert session.child.wait(60) == status


def test_it_needs_a_terminal_and_a_policy_without_a_deadline(project):
    project.scenario({"command": "true"})
    assert "needs a terminal" in project.retake("test", "--pause", status=2).stderr
    project.write("policy.yaml", "max_timeout_ms: 60000")
    with Session(project, "test", "--pause", "--policy", "policy.yaml") as session:
        session.read_until("max_timeout_ms")
        assert session.child.wait(60) == 3
