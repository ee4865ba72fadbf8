"""File effects, and that a change fails in its own dimension with a diff that shows it."""

import hashlib
import json
import os

import pytest

DIMENSIONS = ["terminal", "exit", "filesystem", "protocol", "process", "shim", "access"]

# What the program does is set by variables, so that its command lines stay the same.
PROGRAM = """
    echo "${SAY:-hello}"
    echo "${SAVE:-one}" > notes.txt
    echo "url = $RETAKE_HTTP_URL/${FETCH:-a}" > "$TMPDIR/curlrc"
    curl -s -K "$TMPDIR/curlrc"
    (cd "${CALL_IN:-.}" && deploy)
    /bin/true ${ARGUMENT:-a}
    echo 2> /dev/null > "${WRITE:-/dev/null}"
    exit ${CODE:-0}
"""
SCENARIO = {
    "script": PROGRAM,
    "observe": "trace",
    "replay": {"http": [{"path": "/a"}, {"path": "/b"}]},
    "command_shims": [{"name": "deploy", "routes": [{"arguments": []}]}],
}


@pytest.mark.parametrize(
    "dimension, change, shown",
    [
        ("terminal", {"SAY": "hullo"}, "+hullo"),
        ("exit", {"CODE": "3"}, "+ 3"),
        ("filesystem", {"SAVE": "one\r"}, "+one\\r"),
        ("protocol", {"FETCH": "b"}, "+http request GET /b"),
        ("process", {"ARGUMENT": "b"}, "/bin/true b"),
        ("shim", {"CALL_IN": "/usr"}, "+deploy (in /usr)"),
        ("access", {"WRITE": "{{scenario_dir}}/beside"}, "+write <scenario-dir>/beside"),
    ],
)
def test_each_dimension_fails_alone(project, dimension, change, shown):
    project.scenario(SCENARIO)
    project.retake("test", "-u")
    project.scenario({**SCENARIO, "environment": change})
    assert shown in project.retake("test", status=1).output
    project.retake("run", "it.retake.json", "-o", "new.json")
    sides = ["compare", "it.baseline.json", "new.json"]
    comparison = project.retake(*sides, "--json", status=1).json()
    assert [name for name in DIMENSIONS if comparison[name] != "unchanged"] == [dimension]
    project.retake(*sides, "--ignore", dimension)


def effects_of(capture):
    return {effect["path"]: effect for effect in capture.get("filesystem_effects", [])}


def test_only_changes_are_listed(project):
    script = """echo two >> a; rm b; chmod 600 c; touch d; mkdir __pycache__ ~/.cache
                echo x > ~/.history; echo x > $TMPDIR/x; echo x > a.log; echo x > a.db"""
    keys = {"filesystem_ignore": ["*.log"], "filesystem_names_only": ["*.db"]}
    files = dict.fromkeys("abcd", "one\n")
    effects = effects_of(project.capture({"script": script, "files": files, **keys}))
    assert {path: effect["status"] for path, effect in effects.items()} == {
        "a": "modified",
        "a.db": "created",
        "b": "deleted",
        "c": "modified",
        "~/.history": "created",
        "$TMPDIR/x": "created",
    }
    assert effects["a"]["after"]["text"] == ["one", "two", ""]
    assert effects["a.db"]["after"] == effects["~/.history"]["after"] == {"type": "file"}


def test_a_big_text_file_is_hashed_as_normalized_on_both_sides(project):
    scenario = {"setup": ["yes $PWD | head -50000 > big"], "script": "echo $$ >> big"}
    effect = effects_of(project.capture(scenario))["big"]
    before = b"<working-directory>\n" * 50000
    assert effect["before"]["sha256"] == hashlib.sha256(before).hexdigest()
    assert effect["after"]["sha256"] == hashlib.sha256(before + b"<pid>\n").hexdigest()
    assert len(effect["after"]["text"]) < 25


def test_odd_files_are_recorded_alike_for_any_user(any_user_project):
    script = r"""mkfifo pipe; ln -s loop loop; ln -s / out; echo x > "$(printf 'a\377')"
                 mkdir -p d/d/d; echo inside > d/d/d/f; chmod 000 d/d/d/f d/d/d d/d d"""
    effects = effects_of(any_user_project.capture({"script": script}))
    assert list(effects) == ["a<0xFF>", "d", "d/d", "d/d/d", "d/d/d/f", "loop", "out", "pipe"]
    assert effects["d/d/d/f"]["after"]["mode"] == effects["d"]["after"]["mode"] == "0000"
    assert effects["d/d/d/f"]["after"]["text"] == ["inside", ""]
    assert effects["out"]["after"] == {"type": "symlink", "symlink_target": "/"}


def test_an_unreadable_file_in_a_declared_root_is_recorded_as_such(any_user_project):
    project = any_user_project
    project.write("root/kept", "x")
    scenario = {
        "script": "echo x > shut; chmod 000 shut",
        "working_directory": "root",
        "filesystem_roots": ["."],
    }
    is_root = project.user is None and os.geteuid() == 0
    capture = project.capture(scenario, status=0 if is_root else 4)
    assert effects_of(capture)["root_0:shut"]["after"].get("unreadable", False) is not is_root
    assert ("root_0:shut" in json.dumps(capture.get("residual_unknowns"))) is not is_root


@pytest.mark.parametrize(
    "script, limit",
    [
        ("truncate -s 1T huge", "file_bytes"),
        ("mkdir -p $(printf 'd/%.0s' $(seq 100))", "filesystem_depth"),
        ("seq 60 | xargs touch", "files"),
    ],
)
def test_passing_a_limit_is_inconclusive_and_names_it(project, script, limit):
    limits = {"files": 50} if limit == "files" else {}
    outcome = project.run({"script": script, "limits": limits}, status=4)
    assert outcome.json()["truncated"] and effects_of(outcome.json())
    assert f"limits.{limit} " in outcome.stderr
