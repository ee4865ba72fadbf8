"""A misspelt name, or one that matches nothing, does not give status 0."""

import os

import pytest
from suite_helpers import echo, report_of, statuses

HAR = {"log": {"version": "1.2", "creator": {"name": "retake", "version": "1"}, "entries": []}}


@pytest.fixture
def tools(project):
    for name in ("old", "new"):
        project.write(name, "#!/bin/sh\necho same\n", mode=0o755)
    project.scenario({"programs": {"tool": "./old"}, "shell": ["tool"]}, "a")
    echo(project, "b")
    project.retake("test", "-u")
    return project


@pytest.mark.parametrize(
    "command", ["test", "test -u", "test a.retake.json", "run a.retake.json", "check"]
)
def test_a_misspelt_program_is_an_error(tools, command):
    tools.retake(*command.split(), "--program", "tool=./new")
    told = tools.retake(*command.split(), "--program", "tol=./new", status=2).stderr
    assert '--program tol: no selected scenario uses that name; did you mean "tool"?' in told


def test_an_unused_program_is_in_the_report_whatever_a_policy_reads(tools):
    tools.write("policy.yaml", "block_setuid: true\nblocked_executables: [nc]")
    report = report_of(tools, "--program", "other=./new", "--policy", "policy.yaml", status=2)
    assert report["exit_status"] == 2 and "--program other" in report["scenarios"][-1]["summary"]


def test_a_program_counts_for_the_selection_and_not_for_each_shard(tools):
    tools.retake("test", "b.retake.json", "--program", "tool=./new", status=2)
    tools.retake("test", "b.retake.json", "--program", "tool=./new", "--allow-unused-programs")
    for shard in ("1/3", "2/3", "3/3"):
        tools.retake("test", "--shard", shard, "--program", "tool=./new")


def test_the_rerun_command_of_a_scenario_without_the_program_works(tools):
    echo(tools, "b", "changed")
    accept = report_of(tools, "--program", "tool=./new", status=1)["scenarios"][1]["accept"]
    tools.retake(*accept.split()[1:])


@pytest.mark.parametrize("sandbox", ["preferred", "off"])
def test_a_program_that_only_the_target_names_is_used(any_user_project, sandbox):
    project = any_user_project
    project.write("new", "#!/bin/sh\necho new\n", mode=0o755)
    project.write("driver", "#!/bin/sh\nhelper\n", mode=0o755)
    project.scenario({"command": "./driver", "baseline": False}, "a")
    echo(project, "b", baseline=False)
    for command in (["test"], ["run", "a.retake.json"]):
        project.retake(*command, "--program", "helper=./new", "--sandbox", sandbox)


def test_a_program_does_not_replace_a_path(tools):
    tools.scenario({"command": "./old", "baseline": False}, "c")
    tools.retake("test", "c.retake.json", "--program", "old=./new", status=2)


@pytest.mark.parametrize(
    "keys, told",
    [
        ({"script": "kill -SEGV $$"}, "the target was ended by SIGSEGV"),
        ({"command": "false"}, "the target exited with code 1"),
        ({"script": "echo hi; exit 3", "expect": {"contains": "hi"}}, "exited with code 3"),
        ({"command": "false", "expect": {"reason": "exited"}}, "exited with code 1"),
        ({"shell": ["false", "true"]}, "shell line 1 exited with code 1"),
        ({"script": "read a; exit 5", "steps": [{"type": "a\n"}]}, "exited with code 5"),
        ({"command": "true"}, None),
        ({"command": "false", "expect": {"exit_code": 1}}, None),
        ({"script": "kill -INT $$", "expect": {"signal": "INT"}}, None),
        ({"command": "cat", "steps": [{"type": "a\n"}]}, None),
        ({"command": "sleep 60", "timeout_ms": 50, "expect": {"reason": "timeout"}}, None),
    ],
)
def test_without_a_baseline_exit_code_0_is_expected(project, keys, told):
    project.scenario({**keys, "baseline": False})
    assert (told or "ok") in project.retake("test", status=1 if told else 0).stdout


@pytest.mark.parametrize(
    "flags, told",
    [
        ("--tag fast --tag slwo", "--tag: no scenario has the tag 'slwo'; did you mean \"slow\"?"),
        ("--skip-tag slwo", "--skip-tag: no scenario has the tag 'slwo'"),
        ("one empty", "no scenario found in empty"),
        ("--pass-env NOT_SET", "NOT_SET is not set"),
        ("--record-network --allow-host-network", "would record nothing"),
        ("one/a.retake.json --orphans fail", "none was searched"),
    ],
)
def test_a_flag_or_path_that_matches_nothing_is_an_error(project, flags, told):
    echo(project, "one/a", tags=["fast"], baseline=False)
    echo(project, "two/b", tags=["slow"], baseline=False)
    (project.folder / "empty").mkdir()
    project.retake("test", "one", "--skip-tag", "SLOW")
    assert told in project.retake("test", *flags.split(), status=2).stderr


@pytest.mark.parametrize(
    "text, told",
    [
        ("command: 'true'\nskip: fase", "did you mean false?"),
        ("command: 'true'\nskip: flase", "did you mean false?"),
        ("command: 'true'\nexpect:\n  contains: #1 on the list", "nothing would be checked"),
        ("command: 'true'\nexpect:\n  files:\n    out.txt:", "nothing would be checked"),
        ("command: pwd\nexpect: {absent: '{{workspce}}'}", "did you mean {{workspace}}?"),
        ("command: env\nenvironment: {WORD: a}\nexpect: {absent: '{{env.WROD}}'}", "{{env.WORD}}?"),
        ("programs: {srot: cat}\nshell: echo a | sort", 'runs "sort", and not "srot"'),
        ("requires: srot\nsteps: [{run: sort}]", 'runs "sort", and not "srot"'),
        (
            "steps:\n- run: ls\n  expect:\n    stdout:\n      contains: #1",
            "nothing would be checked",
        ),
        ("command_shims: [{name: dtae}]\nscript: date", 'runs "date", and not "dtae"'),
        ("command: 'true'\nsandbox: {hide: privte/key}", "private would be readable"),
        ("command: 'true'\nsandbox: {hide: [missing, privte, private]}", None),
        ("programs: {bat: cat, cat2: cat}\nshell: cat /dev/null", None),
        ("command: 'true'\nexpect: {exit_code: null, absent: '{{name}}'}", None),
    ],
)
def test_a_slip_in_a_scenario_is_an_error(project, text, told):
    project.write("private/key", "made up")
    project.scenario(text + "\nbaseline: false\n")
    assert (told or "") in project.retake("test", status=2 if told else 0).stderr


def test_a_root_outside_that_never_existed_fails(project):
    project.write("output/keep", "")
    echo(project, "a", filesystem_roots=["{{scenario_dir}}/outptu"])
    assert "never existed" in project.retake("test", "-u", status=1).stdout
    assert not (project.folder / "a.baseline.json").exists()


@pytest.mark.parametrize(
    "name",
    [
        "b.retak.yaml",
        "b.retake.YAML",
        "b.retake.yam",
        "b.ratake.json",
        "Retake.yaml",
        "retake.json",
    ],
)
def test_a_file_that_a_search_would_miss_by_a_letter_is_an_error(project, name):
    echo(project, "a", baseline=False)
    for harmless in ("a.retake.json~", "a.retake.json.orig"):
        project.write(harmless, {"command": "false"})
    project.write("rules.remake.yaml", "some: data")
    project.retake("test")
    project.write(name, {"command": "false"} if name.startswith("b") else {"defaults": {}})
    told = project.retake("test", status=2)
    assert f"{name}: this file is passed over" in told.stderr and "1 passed" in told.stdout


def test_a_folder_that_cannot_be_listed_is_an_error(any_user_project):
    project = any_user_project
    if project.user is None and os.geteuid() == 0:
        pytest.skip("root lists every folder")
    echo(project, "a", baseline=False)
    closed = echo(project, "closed/b").parent
    closed.chmod(0)
    try:
        assert statuses(report_of(project, status=2)) == {"a": "passed", "closed": "invalid"}
    finally:
        closed.chmod(0o755)


@pytest.fixture
def orphans(project):
    echo(project, "t/a", cases={"x": {}, "gone": {}})
    echo(project, "t/gone")
    echo(project, "t/unchecked")
    echo(
        project,
        "other/b",
        replay={"cassette": "../t/shared.har"},
        files={"h": {"from": "../t/input.har"}},
    )
    project.write("t/named.scenario", "command: 'true'")
    for name in ("shared", "input", "unused"):
        project.write(f"t/{name}.har", HAR)
    project.write("t/browser.har", {"log": {"creator": {"name": "Firefox"}, "entries": []}})
    project.retake("test", "-u", ".", "t/named.scenario")
    (project.folder / "t/gone.retake.json").unlink()
    echo(project, "t/a", cases={"x": {}})
    echo(project, "t/unchecked", baseline=False)
    names = ["a.gone.baseline.json", "gone.baseline.json", "unchecked.baseline.json", "unused.har"]
    return [f"t/{name}" for name in names]


def files_of(project):
    return {f"t/{path.name}" for path in (project.folder / "t").iterdir()}


def test_orphans_are_named_or_fail(project, orphans):
    assert report_of(project, "t")["orphaned_baselines"] == orphans
    report = report_of(project, "t", "--orphans", "fail", status=1)
    assert [it["id"] for it in report["scenarios"] if it["status"] == "failed"] == orphans
    project.retake("test", "other", "--orphans", "fail")


def test_orphans_are_deleted_whatever_the_filter(project, orphans):
    before = files_of(project)
    project.retake("test", "t", "--orphans", "delete", "--list")
    assert files_of(project) == before
    project.retake("test", "t", "--orphans", "delete", "--filter", "unchecked")
    assert files_of(project) == before - set(orphans)
    project.retake("test", ".", "t/named.scenario", "--orphans", "fail")


def test_no_orphan_is_deleted_beside_a_scenario_that_cannot_be_read(project, orphans):
    project.write("t/broken.retake.yaml", "command: [")
    before = files_of(project)
    assert "nothing is deleted" in project.retake("test", "--orphans", "delete", status=2).stderr
    assert files_of(project) == before
