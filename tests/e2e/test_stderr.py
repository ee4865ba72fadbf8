"""On a terminal, the capture says which text came through stderr."""

import pytest
from harness import transcript
from sandboxing import capture_in, needs_program

WAYS = {
    "dash": "echo out; echo err >&2",
    "bash": "bash -c 'echo out; echo err >&2'",
    "a copy": "exec 3>&2; echo out; echo err >&3",
    "by name": "echo out; echo err > /dev/stderr",
    "swapped": "{ echo out >&2; echo err; } 3>&1 1>&2 2>&3",
    "cat": "echo err > $TMPDIR/f; echo out; cat $TMPDIR/f >&2; rm $TMPDIR/f",
    "perl": "perl -e '$| = 1; print qq(out\\n); warn qq(err\\n)'",
    "python3": 'python3 -c \'import sys; print("out"); print("err", file=sys.stderr)\'',
    "node": 'node -e \'console.log("out"); console.error("err")\'',
    "in colour": "echo out; printf 'e\\033[31mr' >&2; printf 'r\\033[m\\n' >&2",
}


def from_stderr(capture):
    return capture["terminal"].get("stderr", [])


@pytest.mark.parametrize("name", WAYS)
@pytest.mark.parametrize("mode", ["full", "fallback", "off"])
def test_the_label_follows_the_open_file(any_user_project, mode, name):
    if name in ("perl", "python3", "node"):
        needs_program(name)
    capture = capture_in(any_user_project, mode, {"script": WAYS[name]})
    assert (transcript(capture), from_stderr(capture)) == (["out", "err"], ["err"])


@pytest.mark.parametrize(
    "script", ["{ echo a >&2; } 2>&1", "echo a > /dev/tty", "printf b >&2; printf '\\ra\\n'"]
)
def test_what_is_not_stderr_has_no_label(project, script):
    capture = project.capture({"script": script})
    assert (transcript(capture), from_stderr(capture)) == (["a"], [])


def test_a_secret_that_begins_on_stdout_is_removed(project):
    scenario = {
        "script": "printf made-up-; echo value-1234 here >&2",
        "environment": {"KEY": "made-up-value-1234"},
        "secret_aliases": ["KEY"],
    }
    written = project.run(scenario).stdout
    assert "value-1234" not in written and "here" in written


def test_no_line_is_torn_between_writers(project):
    lines = "for n in $(seq 500); do echo {0}-$n{1}; done &"
    script = " ".join(lines.format(*it) for it in (("a", ""), ("b", ""), ("e", " >&2"))) + " wait"
    capture = project.capture({"script": script, "normalization": {"pids": False}})
    assert from_stderr(capture) == [f"e-{n}" for n in range(1, 501)]
    assert sorted(transcript(capture)) == sorted(f"{c}-{n}" for c in "abe" for n in range(1, 501))


def test_a_move_fails_and_a_changed_message_is_shown_once(project):
    project.scenario({"script": "echo result; echo warning >&2"})
    project.retake("test", "-u")
    project.scenario({"script": "echo result >&2; echo warning >&2"})
    assert "text from stderr" in project.retake("test", status=1).stdout
    project.scenario({"script": "echo result; echo notice >&2"})
    assert project.retake("test", status=1).stdout.count("notice") == 1
    ignoring = {"compare": {"ignore": ["access"]}}
    project.scenario({"script": "echo result >&2; echo warning >&2", **ignoring})
    project.retake("test")
