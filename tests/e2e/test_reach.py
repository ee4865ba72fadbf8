"""The files that retake itself reads for a run: `from`, `expect.files`, `wait.file` and roots."""

import pytest
from sandboxing import MODES, capture_in, how, needs_namespaces, stdout

each_mode = pytest.mark.parametrize("mode", MODES)
CONTENT = "made-up-content"


def make_key(project):
    """A credential in the made-up home, which the sandbox hides."""
    key = project.home / ".ssh" / "id_made_up"
    key.parent.mkdir()
    key.write_text(CONTENT)
    return key


def run_in(project, mode, scenario, status):
    flags, options = how(project, mode)
    return project.run(scenario, *flags, status=status, **options)


def ways_out(key):
    """Scenarios that would show the key if retake followed them, each with its status."""
    link, above = f"ln -s {key} f", "{{home}}/../../../.." + str(key)
    piped = {"run": "cat", "stdin": {"from": "{{workspace}}/f"}}
    return [
        ({"script": link, "expect": {"files": {"f": "^x"}}}, 1),
        ({"script": f"ln -s {key.parent} d", "expect": {"files": {f"d/{key.name}": "^x"}}}, 1),
        ({"shell": [link, piped]}, 4),
        ({"script": link, "filesystem_roots": ["f"]}, 4),
        ({"script": f"ln -s {key.parent} d", "filesystem_roots": ["d"]}, 4),
        ({"script": f"ln -s {key.parent.parent} d", "filesystem_roots": ["d/.ssh"]}, 4),
        ({"command": "cat", "stdin": {"from": above}}, 4),
        ({"command": "cat f", "files": {"f": {"from": above}}}, 2),
        ({"command": "true", "filesystem_roots": [above]}, 4),
        ({"command": "cat", "stdin": {"from": "/proc/self/environ"}}, 4),
    ]


@each_mode
def test_no_link_or_dots_lead_retake_out_of_the_run(any_user_project, mode):
    project = any_user_project
    project.environment["PRIVATE"] = CONTENT
    for scenario, status in ways_out(make_key(project)):
        outcome = run_in(project, mode, scenario, status)
        assert "leads outside" in outcome.stderr and CONTENT not in outcome.output, scenario


@pytest.mark.parametrize("mode", ["full", "fallback"])
def test_a_hidden_file_is_not_read_for_an_expectation(project, mode):
    key = make_key(project)
    project.write("private", CONTENT)
    scenario = {
        "script": "ln -sf private f",
        "working_directory": ".",
        "sandbox": {"hide": ["private"]},
        "expect": {"files": {str(key): "^x", "f": "^x"}},
    }
    outcome = run_in(project, mode, scenario, 1)
    assert outcome.stderr.count("leads outside") == 2 and CONTENT not in outcome.output
    assert run_in(project, "off", scenario, 1).stderr.count(CONTENT) == 2


def test_a_source_that_the_run_turns_into_a_link_or_a_fifo_is_not_read(project):
    piped = {"run": "cat", "stdin": {"from": "input"}}
    for line, cause in [(f"ln -s {make_key(project)}", "leads outside"), ("mkfifo", "plain file")]:
        project.write("input", "public")
        scenario = {"shell": [piped, f"rm input; {line} input", piped], "working_directory": "."}
        outcome = project.run(scenario, status=4)
        assert cause in outcome.stderr and CONTENT not in outcome.output
        (project.folder / "input").unlink()


def test_an_audited_program_cannot_get_a_credential_shown(any_user_project):
    project = any_user_project
    needs_namespaces(project)
    for scenario, _ in ways_out(make_key(project))[:6]:
        outcome = project.retake(
            "audit", project.scenario(scenario).name, "-o", "../c", status=None
        )
        capture = project.top / "c"
        assert outcome.status != 0 and "leads outside" in outcome.output, scenario
        assert CONTENT not in outcome.output + (capture.read_text() if capture.exists() else "")


@each_mode
def test_links_among_the_runs_own_folders_are_followed(any_user_project, mode):
    lines = ['mkdir ~/d; echo one > ~/d/f; ln -s "$HOME/d" absolute; ln -s absolute/f relative']
    lines += [{"run": "cat", "stdin": {"from": "{{workspace}}/relative"}}]
    scenario = {
        "shell": lines,
        "filesystem_roots": ["absolute"],
        "expect": {"files": {"absolute/f": "^one", "relative": "^one"}},
    }
    commands = capture_in(any_user_project, mode, scenario)["commands"]
    assert "root_0:f" in [effect["path"] for effect in commands[0]["filesystem_effects"]]
    assert commands[1]["stdout"] == ["one", ""]


@each_mode
def test_tmpdir_can_be_observed_awaited_and_expected(any_user_project, mode):
    scenario = {
        "script": 'echo one > "$TMPDIR/f"; ln -s "$TMPDIR" link; read line',
        "steps": [{"wait": {"file": "{{env.TMPDIR}}/f"}}, {"wait": {"file": "link/f"}}],
        "filesystem_roots": ["{{env.TMPDIR}}"],
        "expect": {"files": {"{{env.TMPDIR}}/f": "^one"}},
    }
    effects = capture_in(any_user_project, mode, scenario)["filesystem_effects"]
    assert [e["after"]["text"] for e in effects if e["path"] == "root_0:f"] == [["one", ""]]


@pytest.mark.parametrize("scratch", ["/tmp", "/dev/shm"])
def test_a_root_that_the_run_makes_in_its_private_tmp_is_observed(any_user_project, scratch):
    root = f"{scratch}/{any_user_project.top.name}-fresh"
    scenario = {"script": f"mkdir {root}; echo > {root}/f", "filesystem_roots": [root]}
    effects = capture_in(any_user_project, "full", scenario)["filesystem_effects"]
    assert "root_0:f" in [effect["path"] for effect in effects]


def test_a_root_that_never_exists_is_pointed_out(project):
    scenario = {"shell": ["mkdir out", "rmdir out"], "filesystem_roots": ["out", "typo"]}
    errors = project.run(scenario).stderr
    assert "/typo never existed" in errors and "/out never" not in errors


def test_an_expectation_sees_the_private_tmp_and_not_the_hosts(project):
    stale = project.top / "stale"
    stale.write_text("old")
    fresh = f"/tmp/{project.top.name}-fresh"
    run_in(project, "full", {"script": f"echo a > {fresh}", "expect": {"files": {fresh: "a"}}}, 0)
    outcome = run_in(project, "full", {"command": "true", "expect": {"files": {str(stale): ""}}}, 1)
    assert "there is no such file" in outcome.stderr


def test_a_source_may_be_a_link_lie_above_the_scenario_or_be_retakes_input(project):
    (project.top / "data").write_text("above\n")
    (project.folder / "link").symlink_to("../data")
    for source in ("link", "{{scenario_dir}}/../data", "/dev/stdin", "/dev/fd/0"):
        scenario = {"command": "cat", "stdio": "pipes", "stdin": {"from": source}}
        assert stdout(project.capture(scenario, input="above\n")) == ["above"]


def test_a_root_or_working_directory_in_a_variable_is_judged_and_used(project):
    (project.folder / "out").mkdir()
    policy = project.write("policy.yaml", {"blocked_roots": [str(project.folder / "out")]})
    common = {"script": 'echo > "$OUT/f"', "environment": {"OUT": "{{scenario_dir}}/out"}}
    for keys in ({"filesystem_roots": ["{{env.OUT}}"]}, {"working_directory": "{{env.OUT}}"}):
        project.run(common | keys, "--policy", policy, status=3)
        project.run(common | keys)
        (project.folder / "out" / "f").unlink()


@pytest.mark.parametrize("folder", ["~/sub", "{{workspace}}/sub"])
def test_a_working_directory_in_the_runs_own_root_is_refused(project, folder):
    outcome = project.run({"command": "pwd", "working_directory": folder}, status=2)
    assert f"working_directory: {folder} is not a folder of the host" in outcome.stderr
