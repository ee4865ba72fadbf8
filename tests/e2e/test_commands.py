"""`run`, `compare`, `check`, and the verdict of `test` on one scenario."""

import json
import shlex

import pytest
from suite_helpers import echo, report_of, statuses, stdout_in


@pytest.mark.parametrize(
    "words, message",
    [
        ("tset", "did you mean 'test'"),
        ("test --updat", "did you mean --update"),
        ("test -j 0", "--jobs takes a whole number"),
        ("test --repeat many", "--repeat takes a whole number"),
        ("test --filter (", "--filter"),
        ("test --filter= it.retake.json", "--filter needs a value"),
        ("test --filter a --filter b", "more than once"),
        ("test --sandbox loose", "preferred, required, off"),
        ("test --report pdf=x", "KIND is one of"),
        ("test --report json=x --report tap=./x", "two reports"),
        ("test --report json=.", "Is a directory"),
        ("test --program todo", "NAME=PATH"),
        ("test --executable ./absent", "No such file"),
        ("test --resolve a.test:80:127.0.0.1", "only with --record-network"),
        ("test --shard 0/2", "no shard 0/2"),
        ("test --shard 3/2", "no shard 3/2"),
        ("test --shard auto", "finds no shard"),
        ("test absent", "absent"),
        ("run", "expected SCENARIO"),
        ("run it.retake.json more", "unexpected argument 'more'"),
        ("run it.retake.json --case one", "has no cases"),
        ("run it.retake.json -o ./it.retake.json", "the input itself"),
        ("compare a b --ignore colour", "styles"),
    ],
)
def test_bad_usage_is_named(project, words, message):
    echo(project, "it")
    outcome = project.retake(*words.split(), status=2)
    assert message in outcome.stderr
    assert outcome.stdout == ""


def test_a_change_fails_with_a_diff_and_its_accept_command_works(any_user_project):
    project = any_user_project
    echo(project, "my test", "one")
    assert "no baseline" in project.retake("test", status=1).stdout
    project.retake("test", "-u")
    project.retake("test")

    echo(project, "my test", "two")
    lines = [line.strip() for line in project.retake("test", status=1).stdout.splitlines()]
    assert "-one" in lines and "+two" in lines
    assert stdout_in(project, "my test.baseline.json") == ["one", ""]
    (accept,) = [line for line in lines if line.startswith("accept: ")]
    project.retake(*shlex.split(accept)[2:])
    assert stdout_in(project, "my test.baseline.json") == ["two", ""]


def test_an_update_leaves_an_equal_baseline_untouched(project):
    echo(project, "it")
    project.retake("test", "-u")
    baseline = project.folder / "it.baseline.json"
    for content in (baseline.read_bytes(), baseline.read_bytes().replace(b"\n", b"\r\n")):
        baseline.write_bytes(content)
        before = baseline.stat()
        assert statuses(report_of(project, "-u")) == {"it": "passed"}
        assert (baseline.stat().st_ino, baseline.read_bytes()) == (before.st_ino, content)


@pytest.mark.parametrize(
    "keys, status",
    [
        ({"command": "false", "expect": {"exit_code": 0}}, 1),
        ({"command": "sleep 60", "timeout_ms": 50}, 1),
        ({"shell": ["curl -s $RETAKE_HTTP_URL/unscripted"]}, 1),
        ({"command": "seq 1000", "limits": {"output_bytes": 100}}, 4),
        ({"command": "true", "network_access": "host"}, 3),
    ],
)
def test_an_update_never_accepts_a_run_that_did_not_pass(project, keys, status):
    project.scenario(keys)
    assert "accept:" not in project.retake("test", "-u", status=status).output
    assert not (project.folder / "it.baseline.json").exists()


def test_expectations_alone_need_no_baseline(project):
    echo(project, "it", expect={"baseline": False, "contains": ["hello"]})
    project.retake("test")
    project.retake("test", "-u")
    assert not (project.folder / "it.baseline.json").exists()


def test_a_broken_baseline_starts_nothing_and_an_update_replaces_it(project):
    (project.folder / "real").mkdir()
    project.scenario({"command": "touch started", "working_directory": "real"})
    project.write("it.baseline.json", "<<<<<<< ours\n")
    assert "it.baseline.json:1:1" in project.retake("test", status=2).stderr
    assert "it.baseline.json:1:1" in project.retake("check", status=2).stderr
    assert not (project.folder / "real/started").exists()
    project.retake("test", "-u")
    assert json.loads(project.read("it.baseline.json"))["format"] == "retake.capture"


def test_an_update_does_not_replace_a_newer_format(project):
    echo(project, "it")
    newer = project.write("it.baseline.json", {"format": "retake.capture", "schema_version": 9})
    content = newer.read_text()
    assert "9" in project.retake("test", "-u", status=2).stderr
    assert newer.read_text() == content


def test_repeat_names_what_varies_and_writes_no_baseline(project):
    project.scenario({"shell": ["echo same; cat /proc/sys/kernel/random/uuid"]})
    output = project.retake("test", "--repeat", 3, status=1).stdout
    assert "2 of 3 runs differ" in output and "uuid" in output and "test -u --repeat 3" in output
    assert not (project.folder / "it.baseline.json").exists()
    echo(project, "it")
    project.retake("test", "-u", "--repeat", 3)


def test_program_flags_choose_the_build_and_appear_in_the_rerun_command(project):
    project.write("old", "#!/bin/sh\necho old\n", 0o755)
    project.write("new", "#!/bin/sh\necho new\n", 0o755)
    project.scenario({"command": "tool", "programs": {"tool": "./old"}})
    project.retake("test", "-u")
    for flag, value in (("--program", "tool=./new"), ("--executable", "./new")):
        output = project.retake("test", flag, value, status=1).stdout
        assert "+new" in output and f"retake test {flag} {value} it.retake.json" in output


def test_colour_follows_the_flag_and_never_goes_into_a_pipe_unasked(project):
    echo(project, "it")
    assert "\x1b" not in project.retake("test", status=1).output
    assert (
        "\x1b[" in project.retake("test", "--color=always", env={"NO_COLOR": "1"}, status=1).stdout
    )


def test_run_writes_the_capture_whatever_the_status(project):
    project.run({"command": "false", "expect": {"exit_code": 0}}, "-o", "out/it.json", status=1)
    capture = json.loads(project.read("out/it.json"))
    assert capture["exit"]["code"] == 1 and "evidence" in capture


def test_run_takes_one_case_and_follows_its_output(project):
    cases = {"a": {"command": "echo first"}, "b": {"command": "echo second"}}
    assert "it.retake.json#CASE: a, b" in project.run({"cases": cases}, status=2).stderr
    outcome = project.run({"stdio": "pipes", "cases": cases}, "--case", "b", "--follow")
    assert outcome.json()["streams"]["stdout"] == ["second", ""]
    assert "second\n" in outcome.stderr


def test_compare_gives_the_dimension_and_can_ignore_it(project):
    for name in ("true", "false"):
        project.run({"command": name}, "-o", f"{name}.json")
    assert "unchanged" in project.retake("compare", "true.json", "true.json").stdout
    comparison = project.retake("compare", "true.json", "false.json", "--json", status=1).json()
    assert (comparison["exit"], comparison["terminal"]) == ("changed", "unchanged")
    project.retake("compare", "true.json", "false.json", "--ignore", "Exit")
    errors = project.retake("compare", "absent.json", "it.retake.json", status=2).stderr
    assert "absent.json" in errors and "it.retake.json" in errors


def test_check_reports_every_file_and_starts_nothing(project):
    (project.folder / "real").mkdir()
    project.scenario({"command": "touch started", "working_directory": "real"})
    project.retake("check")
    project.scenario("comand: ls\n", "misspelt")
    project.scenario("command: ls\nprograms: {tool: ./absent}\n", "unbuilt")
    errors = project.retake("check", status=2).stderr
    assert "misspelt.retake.yaml:1:1" in errors and "absent" in errors
    assert not (project.folder / "real/started").exists()
