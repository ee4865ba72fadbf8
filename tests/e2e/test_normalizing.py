"""Placeholders, patterns and secrets, through real processes and terminals."""

import base64
import hashlib
import json
from urllib.parse import quote

import pytest
from harness import screen, transcript

SECRET = "Made-up/" + "s3cret+Value&42"
MODES = pytest.mark.parametrize("mode", ["preferred", "off"])


def piped(script, **keys):
    return {"script": script, "stdio": "pipes", **keys}


def with_secret(scenario):
    return {**scenario, "inherit_environment": ["KEY"], "secret_aliases": ["KEY"]}


def assert_free_of_secret(text):
    spellings = [SECRET, quote(SECRET, safe=""), base64.b64encode(SECRET.encode()).decode()]
    for spelling in spellings:
        for start in range(len(spelling) - 7):
            assert spelling[start:][:8] not in text


@MODES
def test_the_runs_own_values_become_placeholders(project, mode):
    script = """pwd; echo $HOME $$ $RETAKE_HTTP_URL $REA_PROCESS_RUN_ID; sh -c 'echo $$'
                echo count=42 12:34:56 host:8080 0.$$"""
    lines = project.capture(piped(script), "--sandbox", mode)["streams"]["stdout"]
    assert lines[:3] == [
        "<working-directory>",
        "<temporary-root>/home <pid> http://127.0.0.1:<port> <run-id>",
        "<pid>",
    ]
    assert lines[3].startswith("count=42 12:34:56 host:8080 0.") and "<" not in lines[3]


@MODES
def test_a_count_through_the_pids_and_ports_stays(project, mode):
    scenario = piped("seq 1 65536; seq $(($$ - 200)) $(($$ + 200)) >&2")
    streams = project.capture(scenario, "--sandbox", mode)["streams"]
    assert streams["stdout"] == [str(number) for number in range(1, 65537)] + [""]
    assert all(line.isdigit() for line in streams["stderr"][:-1])


def test_a_baseline_is_the_same_in_each_sandbox_mode(project):
    script = "echo $$ $PWD; echo $$ > pid.$$; yes $PWD | head -c 2000000 | grep work$ > big"
    project.scenario({"script": script, "terminal": {"columns": 20}})
    project.retake("test", "-u")
    project.retake("test", "--sandbox", "off")


def test_patterns_and_presets_reach_output_and_files(project):
    normalization = {
        "presets": ["timestamp", "uuid"],
        "patterns": [{"pattern": r"(job)-\d+", "replacement": r"\1-N"}],
    }
    script = "date -Is; cat /proc/sys/kernel/random/uuid > job-$(date +%N)"
    capture = project.capture({"script": script, "normalization": normalization})
    assert transcript(capture) == ["<timestamp>"]
    (effect,) = capture["filesystem_effects"]
    assert (effect["path"], effect["after"]["text"]) == ("job-N", ["<uuid>", ""])


def test_a_pattern_meant_as_text_gets_a_warning(project):
    normalization = {"patterns": [{"pattern": "f(x)", "replacement": "y"}]}
    assert "literal" in project.run(piped("echo 'f(x)'", normalization=normalization)).stderr


LEAKS = r"""
    echo "$KEY"
    printf %s "$KEY" | fold -w1 | while read -r c || [ -n "$c" ]; do printf '\033[1m%s' "$c"; done
    printf '\033[0m\n\033]0;%s\007\033]8;;http://x.test/%s\007link\033]8;;\007\n' "$KEY" "$KEY"
    printf 'user:%s' "$KEY" | base64 -w 10
    echo "$KEY" > text; printf '\0%s' "$KEY" > binary
    mkdir -p "$KEY"; ln -s "$KEY" link
    curl -s -o /dev/null -u "me:$KEY" -G --data-urlencode "key=$KEY" $RETAKE_HTTP_URL/a
    curl -s -o /dev/null -d "$KEY" $RETAKE_HTTP_URL/b
    sh -c 'sleep 20; true' "$KEY" &
"""


@pytest.mark.parametrize("stdio", ["terminal", "pipes"])
def test_a_secret_comes_out_nowhere(project, stdio):
    keys = {"stdio": stdio, "terminal": {"columns": 13}, "observe": "trace"}
    scenario = with_secret({"script": LEAKS, "expect": {"unscripted": True}, **keys})
    outcome = project.run(scenario, "--follow", env={"KEY": SECRET})
    assert_free_of_secret(outcome.output)
    assert "<secret:KEY>" in outcome.stderr
    for raw in (SECRET + "\n", "\0" + SECRET):
        assert hashlib.sha256(raw.encode()).hexdigest() not in outcome.stdout

    project.retake("test", "-u", env={"KEY": SECRET})
    for path in project.folder.rglob("*"):
        assert_free_of_secret(path.read_text() if path.is_file() else "")


def test_a_screen_does_not_tell_a_secrets_length(project):
    script = 'printf "key %s ok\\n> %s" "$KEY" "$KEY"; read line'
    keys = {"terminal": {"columns": 20}, "steps": [{"snapshot": "shown"}]}
    scenario = with_secret({"script": script, **keys})
    short, long = (project.capture(scenario, env={"KEY": key}) for key in ("made-up", SECRET * 2))
    assert short["terminal"] == long["terminal"]
    assert screen(short, "shown") == ["key <secret:KEY> ok", "> <secret:KEY>"]


def test_a_limit_leaves_no_half_of_a_secret(project):
    scenario = with_secret(piped("echo key: $KEY", limits={"output_bytes": 14}))
    outcome = project.run(scenario, env={"KEY": SECRET}, status=4)
    assert_free_of_secret(outcome.output)
    assert outcome.json()["streams"]["stdout"] == ["key: "]


@pytest.mark.parametrize("tokens", [True, False])
def test_token_shapes_go_without_being_declared(project, tokens):
    token = "gh" + "p_" + "A1b2" * 9
    scenario = piped("echo $T", inherit_environment=["T"], normalization={"tokens": tokens})
    capture = project.capture(scenario, env={"T": token})
    assert capture["streams"]["stdout"][0] == ("<redacted>" if tokens else token)
    assert (token in json.dumps(capture)) is not tokens


def test_what_repeat_proposes_makes_the_runs_alike(project):
    yaml = pytest.importorskip("yaml")
    script = """echo "3 jobs, seed=$(od -An -N4 -tu4 /dev/urandom | tr -d ' ')"; date -Ins
                mktemp run-XXXXXXXX.log > /dev/null
                { printf '\\0'; head -c 9 /dev/urandom; } > db"""
    project.scenario(piped(script))
    report = project.retake("test", "--repeat", "3", status=1).output
    assert "stdout, line 1 varies" in report
    lines = report.split("add to the scenario:\n")[1].splitlines()
    indent = len(lines[0]) - len(lines[0].lstrip())
    block = [line for line in lines if line.startswith(" " * indent)]
    additions = yaml.safe_load("\n".join(block))
    assert additions["filesystem_ignore"] == ["/run-*.log"]
    project.scenario(piped(script, **additions))
    project.retake("test", "-u", "--repeat", "3")
    assert "3 jobs" in project.read("it.baseline.json")
    assert '"pins"' not in project.read("it.baseline.json")
