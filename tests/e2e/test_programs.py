"""Several programs in one scenario: `run`, `start`, and the keys beside a step."""

import json
import shutil

import pytest
from harness import REPOSITORY, screen, transcript
from sandboxing import capture_in

MODES = ["full", "fallback", "off"]
RAW = 'stty raw -echo; printf "{}ready"; exec cat -v'


def outputs(capture):
    return ["\n".join(command["stdout"]) for command in capture["commands"]]


def program(capture, name):
    (found,) = [one for one in capture["programs"] if one["name"] == name]
    return found


def start(name, script, **keys):
    return {"start": {"name": name, "command": ["sh", "-c", script], **keys}}


def runs(*lines, **keys):
    return {"steps": [{"run": line} if isinstance(line, str) else line for line in lines], **keys}


@pytest.mark.parametrize("interpreter", ["/bin/sh", "bash"])
def test_run_steps_share_one_shell(project, interpreter):
    scenario = runs(
        'mkdir d && cd d; x=5; f() { echo "f $1"; }',
        "basename $PWD; f $x; false",
        "echo $?; echo oops >&2; echo a > new",
        "if then",
        "echo $x; cat; ls /proc/self/fd",
        interpreter=interpreter,
    )
    capture = project.capture(scenario)
    assert outputs(capture) == ["", "d\nf 5\n", "1\n", "", "5\n0\n1\n2\n3\n"]
    lines = capture["commands"]
    assert [line["exit"]["code"] for line in lines] == [0, 1, 0, 2, 0]
    assert lines[2]["stderr"] == ["oops", ""]
    assert [effect["path"] for effect in lines[2]["filesystem_effects"]] == ["d/new"]
    assert capture["processes"]["leftovers"] == []


@pytest.mark.parametrize("mode", MODES)
def test_each_line_has_its_own_pipe_of_input(any_user_project, mode):
    scenario = runs(
        {"run": "read first", "stdin": "one\nunread\n"},
        {"run": "test -p /dev/stdin && wc -c; echo $first", "stdin": "x" * 300_000},
        {"run": "cat", "stdin": ""},
    )
    assert outputs(capture_in(any_user_project, mode, scenario)) == ["", "300000\none\n", ""]


def test_a_line_that_ends_the_shell_is_followed_by_a_new_one(project):
    capture = project.capture(runs("x=1; sleep 60 & exit 3", "echo ${x:-fresh}", "kill -9 $$"))
    assert [line["exit"]["code"] for line in capture["commands"]] == [3, 0, None]
    assert outputs(capture)[1] == "fresh\n"
    assert capture["processes"]["leftovers"] == [["sleep", "60"]]


@pytest.mark.parametrize("mode", MODES)
def test_each_program_has_a_terminal_with_job_control(any_user_project, mode):
    script = "stty size </dev/tty; echo $TERM $WHO; trap 'echo bye; exit 4' INT; read x"
    small = {"terminal": {"rows": 5, "term": "vt100"}, "environment": {"WHO": "b"}}
    steps = [
        start("a", script),
        start("b", script, **small),
        start("nap", "trap 'echo back' CONT; read x; read x"),
        {"press": "Ctrl+Z"},
        {"signal": "CONT"},
        {"wait": "back"},
        {"press": "Ctrl+C", "in": "a"},
        {"snapshot": "alone", "in": "b"},
        {"type": "hello\n", "in": "main"},
    ]
    capture = capture_in(any_user_project, mode, {"command": "cat", "steps": steps})
    assert transcript(capture) == ["hello", "hello"]
    assert transcript(program(capture, "a")) == ["24 80", "xterm-256color", "^Cbye"]
    assert program(capture, "a")["exit"] == {"code": 4, "signal": None, "reason": "exited"}
    assert screen(program(capture, "b"), "alone") == ["5 80", "vt100 b"]
    assert program(capture, "b")["exit"]["reason"] == "stopped"
    assert capture["processes"]["leftovers"] == []


def test_the_end_of_a_started_program_sends_its_children_no_hangup(project):
    steps = [start("a", "sleep 60 & exit 0"), {"wait": {"exit": True}}]
    capture = project.capture({"command": "cat", "steps": steps})
    assert capture["processes"]["leftovers"] == [["sleep", "60"]]


@pytest.mark.parametrize("keys", [{}, {"observe": "trace"}, {"clock": "2020-01-01"}])
def test_a_line_waits_for_a_server_and_the_server_is_stopped(project, keys):
    shutil.copy(REPOSITORY / "fixtures/programs/server.py", project.folder)
    scenario = {
        "script": "sleep 0.2; exec python3 {{scenario_dir}}/server.py 26399",
        "steps": [{"run": "curl -sS localhost:26399/items"}, {"snapshot": "served"}],
    }
    capture = project.capture({**scenario, **keys})
    assert outputs(capture) == ["[]\n"]
    assert screen(capture, "served") == ["GET /items 200"]
    assert capture["exit"]["reason"] == "stopped"


def test_a_wait_allows_for_the_timers_of_other_programs(project):
    steps = [
        {"run": "mkfifo pipe"},
        start("reader", "cat pipe"),
        start("writer", "sleep 0.2; echo late > pipe"),
        {"wait": "late", "in": "reader"},
    ]
    assert transcript(program(project.capture({"steps": steps}), "reader")) == ["late"]


def test_a_stored_value_is_used_later_and_named_in_the_baseline(project):
    project.scenario(
        runs(
            {"run": "echo id=$(od -An -N6 -tx1 /dev/urandom | tr -d ' ') n=7 of 17 at 7.5"}
            | {"store": {"id": r"id=(\w+)", "n": r"n=(\d)"}},
            "echo {{stored.id}} > {{stored.id}}.txt",
            start("a", "echo got x{{stored.id}}; read x"),
            {"store": {"word": "(g..) x"}},
            {"run": "test {{stored.word}} = got", "expect": {"exit_code": 0}},
        )
    )
    project.retake("test", "-u")
    project.retake("test")
    baseline = json.loads(project.read("it.baseline.json"))
    assert outputs(baseline)[0] == "id=<id> n=<n> of 17 at 7.5\n"
    assert baseline["filesystem_effects"][0]["path"] == "<id>.txt"
    assert transcript(program(baseline, "a")) == ["<word> x<id>"]


LINE = """echo '{"a": {"b": [1, {"c": "x", "d": 2}]}, "e": null}'; echo warn >&2; echo 1 > f"""


@pytest.mark.parametrize(
    "good, bad, message",
    [
        ({"exit_code": 0}, {"exit_code": 1}, "exit_code is 1, but it exited with code 0"),
        ({"contains": "warn"}, {"contains": "other"}, 'the output lacks "other"'),
        ({"absent": "other"}, {"absent": "warn"}, 'the output has "warn"'),
        ({"regex": "^w.rn$"}, {"regex": "^arn"}, "does not match ^arn"),
        ({"stderr": {"contains": "warn"}}, {"stdout": {"contains": "warn"}}, "stdout lacks"),
        ({"stdout": {"absent": "warn"}}, {"stderr": {"absent": "warn"}}, "stderr has"),
        (
            {"json": {"a": {"b": [1, {"d": 2}]}}},
            {"json": {"a": {"b": [1, {"d": 3}]}}},
            "b[1].d is 2",
        ),
        ({"json": {"e": None}}, {"json": {"z": None}}, ".z is missing"),
        ({"json": {"a": {}}}, {"json": {"a": {"b": [1]}}}, "a list of 2 items"),
        ({"files": {"f": "1"}}, {"files": {"g": ""}}, "there is no such file"),
    ],
)
def test_each_check_passes_and_fails_beside_run_and_at_the_top(project, good, bad, message):
    project.run(runs({"run": LINE, "expect": good}, expect=good))
    assert message in project.run(runs({"run": LINE, "expect": bad}), status=1).stderr
    assert message in project.run({"shell": [LINE], "expect": bad}, status=1).stderr


def test_a_failure_names_the_line_and_the_program_and_shows_its_screen(project):
    text = """
        command: sh -c 'echo first; read x'
        steps:
          - start: {name: ui, command: sh -c 'echo second; read x'}
          - expect: {contains: secnd}
          - run: touch never
    """
    outcome = project.run(text, status=1)
    assert "it.retake.yaml:4:5: step 2 (expect: {contains: secnd}) in ui failed" in outcome.stderr
    assert "the screen of ui" in outcome.stderr and "0 | second" in outcome.stderr
    assert "| first" not in outcome.stderr
    assert outcome.json()["filesystem_effects"] == []


@pytest.mark.parametrize(
    "step, status, message",
    [
        ({"run": "echo a", "store": {"id": "(b)"}}, 1, "store.id: nothing matches (b)"),
        ({"run": "echo so far; sleep 60", "timeout_ms": 200}, 1, "so far"),
        ({"run": "echo no", "until": "yes", "times": 3}, 1, "did not show after 3 times"),
        ({"run": "echo a; exit 2", "expect": {"exit_code": 0}}, 1, "the output:\n    a\n"),
        ({"run": "no-such-tool"}, 1, "a command was not found"),
        ({"start": {"name": "a", "command": "./none"}}, 4, "No such file"),
    ],
)
def test_a_step_fails(project, step, status, message):
    assert message in project.run(runs("true", step), status=status).stderr


def test_if_times_and_until(project):
    count = 'n=0; while read x; do n=$((n+1)); echo "<$n>"; done'
    steps = [
        {"press": "Enter", "times": 2},
        {"press": "Enter", "until": "<5>"},
        {"press": "Enter", "until": "<5>"},
        {"press": "Enter", "if": "<9>"},
        {"press": "Enter", "if": "<5>"},
        {"run": "echo x >> f; echo n=$(wc -l < f)", "until": "n=3"},
    ]
    capture = project.capture({"script": count, "steps": steps})
    assert transcript(capture)[-1] == "<6>"
    assert capture["steps"] == [
        {"step": "press: Enter, if: <9>", "taken": False},
        {"step": "press: Enter, if: <5>", "taken": True},
    ]
    assert outputs(capture) == ["n=3\n"]
    assert capture["commands"][0]["filesystem_effects"][0]["status"] == "created"


def test_a_line_polls_beside_a_program_that_never_stands_still(project):
    worker = start("worker", "sleep 1; echo done > state; while :; do sleep 0.1; done")
    capture = project.capture(runs(worker, {"run": "cat state", "until": "done"}))
    assert outputs(capture) == ["done\n"]
    assert program(capture, "worker")["exit"]["reason"] == "stopped"


def test_changes_in_a_started_program_or_a_choice_fail_and_are_shown(project):
    def write(word):
        steps = [start("ui", f"echo {word}; read x; read x"), {"press": "Enter", "if": "tips"}]
        project.scenario({"steps": steps})

    write("tips")
    project.retake("test", "-u")
    write("plain")
    output = project.retake("test", "--report", "html=r.html", status=1).output
    assert "program ui: transcript" in output and "not taken: press: Enter" in output
    assert "ui: transcript" in project.read("r.html")
    assert "ui: stopped" in project.retake("show", "it.baseline.json").stdout


def test_regions_and_masks(project):
    draw = r"printf 'ab日本cd%s\n\033[1mbold text\033[m\n' $(od -An -N2 -tx2 /dev/urandom); read x"
    steps = [
        {"snapshot": {"name": "part", "region": {"column": 3, "columns": 5, "rows": 2}}},
        {"snapshot": {"name": "masked", "mask": {"row": 1, "column": 2, "columns": 3}}},
    ]
    mask = {"column": 8, "row": 0, "columns": 4, "rows": 1}
    capture = project.capture({"script": draw, "terminal": {"mask": mask}, "steps": steps})
    assert screen(capture, "part") == [" 本cd", "d tex"]
    assert capture["terminal"]["screens"][0]["columns"] == 5
    assert capture["terminal"]["screens"][1]["lines"][1] == {
        "text": "bo   text",
        "styles": "0-2 bold; 5-9 bold",
    }
    assert screen(capture, "final") == transcript(capture) == ["ab日本cd", "bold text"]


def test_a_rectangle_leaves_no_piece_of_a_secret(project):
    steps = [{"snapshot": {"name": "cut", "region": {"columns": 6}}}]
    scenario = {"script": "echo $KEY; read x", "steps": steps}
    scenario |= {"terminal": {"mask": {"column": 7, "columns": 1}}}
    scenario |= {"environment": {"KEY": "zqmade-up-zq"}, "secret_aliases": ["KEY"]}
    assert "zq" not in project.run(scenario).stdout


@pytest.mark.parametrize(
    "step, sent",
    [
        ({"click": {"text": "ady", "button": "right"}}, "^[[<2;3;1M^[[<2;3;1m"),
        ({"click": {"column": 0, "row": 1, "count": 2}}, "^[[<0;1;2M^[[<0;1;2m" * 2),
        (
            {"drag": {"from": "ready", "to": {"column": 2, "row": 0}}},
            "^[[<0;1;1M^[[<32;2;1M^[[<32;3;1M^[[<0;3;1m",
        ),
        ({"hover": "dy"}, "^[[<35;4;1M"),
        ({"focus": False}, "^[[O"),
        ({"focus": True}, "^[[I"),
    ],
)
def test_the_mouse_and_the_focus(project, step, sent):
    capture = project.capture({"script": RAW.format(r"\033[?1003;1004;1006h"), "steps": [step]})
    assert transcript(capture) == ["ready" + sent]
    outcome = project.run({"script": RAW.format(""), "steps": [step]}, status=1)
    assert "has not turned on" in outcome.stderr


@pytest.mark.parametrize(
    "steps, message",
    [
        ([start("ui", ""), {"press": "q", "in": "iu"}], 'did you mean "ui"'),
        ([{"press": "q", "in": "ui"}, start("ui", "")], "no program of this name has been started"),
        ([start("ui", ""), start("ui", "")], "another program has this name"),
        (["echo {{stored.id}}"], 'no step before this stores "id"'),
        ([{"run": "a", "store": {"id": "."}}, "b {{stored.ib}}"], 'did you mean "id"'),
        (["true", {"press": "q"}], "no program has been started"),
        (["true", {"expect": {"contains": "a"}}], 'put this beside its "run"'),
        ([start("ui", ""), {"expect": {"stdout": {"contains": "a"}}}], "stdio: pipes"),
        ([start("ui", ""), {"type": "a", "stdin": "b"}], 'only "run" takes this key'),
        ([start("ui", ""), {"snapshot": "a", "times": 2}], "cannot be repeated"),
    ],
)
def test_check_catches_wrong_names_and_places(project, steps, message):
    assert message in project.retake("check", project.scenario(runs(*steps)), status=2).output


def test_requires_skips_visibly(project):
    project.scenario({"requires": ["sh", "no-such-tool"], "command": "no-such-tool"}, "lacking")
    project.write("bin/own-tool", "#!/bin/sh\necho found\n", 0o755)
    project.scenario(runs("own-tool", requires="own-tool", expect={"contains": "found"}))
    env = {"PATH": f"{project.folder}/bin:/usr/bin:/bin"}
    output = project.retake("test", "-u", env=env).output
    assert "requires no-such-tool, which is not installed" in output and "1 skipped" in output
    assert not (project.folder / "lacking.baseline.json").exists()
    project.retake("check", env=env)


@pytest.mark.parametrize(
    "step, policy",
    [
        ({"run": "true"}, {"block_inline_code": True}),
        ({"run": "cat", "stdin": "a"}, {"allow_input": False}),
        ({"start": {"name": "a", "command": "cat"}}, {"blocked_executables": ["cat"]}),
        (start("a", "", environment={"NO": "1"}), {"blocked_environment": ["NO"]}),
        ({"run": "echo {{stored.x}}"}, {"blocked_argument_patterns": ["dang.r"]}),
    ],
)
def test_the_policy_judges_run_and_start(project, step, policy):
    scenario = runs({"run": "echo dan''ger", "store": {"x": ".+"}}, step)
    project.run(scenario)
    project.write("policy.json", policy)
    outcome = project.run(scenario, "--policy", "policy.json", status=3)
    assert next(iter(policy)) in outcome.stderr


@pytest.mark.parametrize(
    "steps, status",
    [
        (["false", "true"], 1),
        ([{"run": "false", "expect": {"exit_code": 1}}, "true"], 0),
        ([start("a", "kill -SEGV $$"), "true"], 1),
        ([start("a", "exit 3"), {"expect": {"exit_code": 3}}], 0),
        ([start("a", "read x"), {"press": "Ctrl+C"}], 0),
    ],
)
def test_without_a_baseline_each_line_and_program_must_succeed(project, steps, status):
    project.scenario(runs(*steps, baseline=False))
    project.retake("test", status=status)


@pytest.mark.parametrize(
    "keys, status",
    [
        ({"shell": ["no-such-tool", "true"]}, 1),
        ({"shell": ["touch f", "./f"]}, 1),
        ({"script": "no-such-tool"}, 1),
        ({"shell": ["no-such-tool"], "expect": {"exit_code": 127}}, 0),
        (runs({"run": "no-such-tool", "expect": {"exit_code": 127}}, "true"), 0),
        ({"shell": ["t"], "command_shims": [{"name": "t", "routes": [{"exit_code": 127}]}]}, 0),
    ],
)
def test_a_command_that_is_not_found_becomes_no_baseline(project, keys, status):
    project.scenario(keys)
    project.retake("test", "-u", status=status)
    assert (project.folder / "it.baseline.json").exists() == (status == 0)


def test_a_later_line_without_its_input_leaves_the_capture_of_those_before(project):
    lines = ["echo one", {"run": "cat", "stdin": {"from": "{{workspace}}/none"}}]
    outcome = project.run({"shell": lines}, status=None)
    assert outcome.status != 0 and "stdin: {{workspace}}/none" in outcome.stderr
    assert outputs(outcome.json()) == ["one\n"]


@pytest.mark.parametrize("first, second", ["AB", "BA"])
def test_a_folder_may_be_named_by_variables_in_any_order(project, first, second):
    project.write("real/file", "")
    variables = {first: str(project.folder / "real"), second: "{{env.%s}}" % first}
    scenario = {"command": "ls", "environment": variables}
    scenario["working_directory"] = "{{env.%s}}" % second
    assert transcript(project.capture(scenario)) == ["file"]


def test_a_deadline_leaves_the_text_of_its_step_alone(project):
    scenario = {"script": "while :; do sleep 0.05; done", "timeout_ms": 300}
    outcome = project.run({**scenario, "steps": [{"wait": "the run was cut short"}]}, status=1)
    assert "(wait: the run was cut short) failed: timeout_ms (300) passed" in outcome.stderr


def test_a_version_1_baseline_passes_untouched_until_it_is_updated(project):
    for name in ("wc", "git"):
        project.scenario({"command": f"echo {name}"}, name)
    project.retake("test", "-u")
    new = project.read("wc.baseline.json")
    for name in ("wc", "git"):
        text = project.read(f"{name}.baseline.json")
        project.write(f"{name}.baseline.json", text.replace('version": 2', 'version": 1').encode())
    old = project.read("wc.baseline.json")
    assert project.retake("test").output.count("`retake test -u` would widen") == 1
    assert project.read("wc.baseline.json") == old != new
    project.retake("test", "-u")
    assert project.read("wc.baseline.json") == new
    assert "widen" not in project.retake("test").output
