"""An update never writes an expected output that the next run would fail."""

import datetime
import json
import re

import pytest
import yaml

from harness import transcript
from varying import COUNT

SEED = {"random_seed": 1}
CLOCK = {"clock": "2020-01-01T00:00:00Z"}
RANDOM = "od -An -N8 -tx8 /dev/urandom"
COLOR = r"\033[38;2;%d;%d;0mhot\033[m\n"


def baseline(project):
    return json.loads(project.read("it.baseline.json"))


def update(project, script, *flags, status=0, **keys):
    project.scenario({"script": script, **keys})
    return project.retake("test", "-u", *flags, status=status)


def proposal(output):
    """The keys that the output says to add."""
    block = re.search(r"add to the scenario:\n((?:    .*\n)+)", output)
    assert block, output
    return yaml.safe_load(block[1])


@pytest.mark.parametrize(
    "script,pins",
    [
        ("echo steady", {}),
        (RANDOM, SEED),
        ("date +%Y", CLOCK),
        ("date +%A", CLOCK),
        ("mkdir logs; echo up > logs/$(date +%F).log", CLOCK),
        (f"date; {RANDOM}", SEED | CLOCK),
    ],
)
def test_the_least_is_pinned_told_and_applied(project, script, pins):
    outcome = update(project, script)
    assert baseline(project).get("pins", {}) == pins
    assert outcome.stderr.count("pinned") == bool(pins)
    assert all(f"`{key}: {value}`" in outcome.stderr for key, value in pins.items())
    assert set(json.loads(project.read("it.retake.json"))) == {"script"}
    project.retake("test", "--repeat", "2")


def test_random_names_for_any_user(any_user_project):
    update(any_user_project, 'echo kept > "$(mktemp -p .)"; ls')
    assert "random_seed" in baseline(any_user_project)["pins"]
    any_user_project.retake("test", "--repeat", "2")


def test_an_unchanged_baseline_stays_and_a_pin_goes_with_its_cause(project):
    update(project, f"date; {RANDOM}")
    before = project.read("it.baseline.json")
    again = project.retake("test", "-u")
    assert "1 passed" in again.stdout and "pinned" not in again.stderr
    assert project.read("it.baseline.json") == before
    update(project, f"echo now; {RANDOM}")
    assert baseline(project)["pins"] == SEED
    assert "no longer pins `random_seed: 1`" in update(project, "echo now").stderr
    assert "pins" not in baseline(project)


def test_the_scenario_s_own_key_wins_and_replaces_the_pin(project):
    update(project, RANDOM)
    project.scenario({"script": RANDOM, "random_seed": 2})
    project.retake("test", status=1)
    update(project, RANDOM, random_seed=1)
    assert "pins" not in baseline(project)


def test_a_change_still_fails_under_pins(project):
    update(project, "date +%F; echo one")
    project.scenario({"script": "date +%F; echo two"})
    output = project.retake("test", status=1).stdout
    assert re.findall(r"^ *[-+]\w+", output, re.M)[:2] == ["  -one", "  +two"]


def test_a_large_baseline_keeps_its_pins(project):
    update(project, "date; seq 1 150000", stdio="pipes")
    assert len(project.read("it.baseline.json")) > 1 << 20
    project.retake("test")


def test_a_program_that_fails_in_the_past_is_pinned_to_today(project):
    update(project, 'date +%F; test "$(date +%Y)" -gt 2024')
    assert baseline(project)["exit"]["code"] == 0
    assert transcript(baseline(project))[0] == baseline(project)["pins"]["clock"][:10]


def test_an_expectation_that_would_fail_next_year_gets_the_clock(project):
    year = str(datetime.datetime.now(datetime.timezone.utc).year)
    update(project, "date +%Y", expect={"contains": year})
    assert baseline(project)["pins"]["clock"].startswith(year)


def test_a_pin_that_fails_the_new_program_goes(project):
    update(project, "date")
    project.scenario({"script": 'test "$(date +%Y)" -gt 2024', "expect": {"exit_code": 0}})
    assert "an earlier -u pinned" in project.retake("test", status=1).stdout
    project.retake("test", "-u")
    assert "pins" not in baseline(project)


def test_a_program_that_only_sleeps_is_not_pinned(project):
    update(project, "sleep 0.1; echo up")
    assert "pins" not in baseline(project)


@pytest.mark.parametrize(
    "script,rule",
    [
        (f"echo $(date +%F) ticket {COUNT}", "normalization"),
        (f"touch $(date +%FT%H_%M)_{COUNT}Z-debug-0.log", "filesystem_ignore"),
        (f"echo {COUNT} | gzip -n > $(date +%F).gz", "normalization"),
        (f"printf '\\0%s' {COUNT} > $(date +%F).bin", "filesystem_names_only"),
        (f"n={COUNT}; printf '{COLOR}' $((n % 256)) $((n / 256 % 256))", "compare"),
    ],
)
def test_where_no_pin_helps_a_rule_is_proposed_that_knows_no_date(project, script, rule):
    output = update(project, script, status=1).stdout
    assert "varies from run to run" in output
    assert not (project.folder / "it.baseline.json").exists()
    keys = proposal(output)
    assert list(keys) == [rule]
    assert not re.search(r"20\d\d", json.dumps(keys))
    update(project, script, **keys)
    project.retake("test")


def test_an_old_baseline_outlives_a_run_that_varies(project):
    update(project, "echo 1")
    before = project.read("it.baseline.json")
    update(project, f"echo {COUNT}", status=1)
    assert project.read("it.baseline.json") == before


def test_without_a_baseline_only_the_expectations_must_repeat(project):
    project.scenario({"script": f"echo id {COUNT}", "baseline": False})
    project.retake("test", "--repeat", "3")
    project.retake("test", "-u", "--repeat", "3")


@pytest.mark.parametrize("how", ["working_directory", "write", "--allow-write", "--sandbox"])
def test_a_run_that_changes_real_files_is_neither_repeated_nor_seeded(project, how):
    real = project.write("real/log", "").parent
    keys, flags = {
        "working_directory": ({"working_directory": "real"}, ()),
        "write": ({"sandbox": {"write": ["real"]}}, ()),
        "--allow-write": ({}, ("--allow-write", real)),
        "--sandbox": ({}, ("--sandbox", "off")),
    }[how]
    outcome = update(project, f"{RANDOM} | tee -a {real}/log", *flags, **keys)
    assert len(project.read("real/log").splitlines()) == 1
    assert "run only once" in outcome.stderr and "pins" not in baseline(project)
    project.retake("test", "-u", "--repeat", "2", *flags, status=1)
    assert len(set(project.read("real/log").splitlines())) == 3


def test_a_scenario_that_gains_the_host_s_network_loses_its_seed(project):
    update(project, RANDOM)
    seeded = transcript(baseline(project))
    outcome = update(project, RANDOM, "--allow-host-network", network_access="host")
    assert "host's network" in outcome.stderr
    assert "pins" not in baseline(project) and transcript(baseline(project)) != seeded


def test_pins_apply_in_a_run_for_coverage(project):
    update(project, RANDOM)
    project.retake("test", "--allow-write", project.write("coverage/data", "").parent)


def test_review_pins_what_it_accepts_with_the_flags_of_the_run(project):
    project.write("tool", f"#!/bin/sh\necho id; {RANDOM}\n", mode=0o755)
    project.scenario({"command": "tool"})
    project.retake("test", "--program", "tool=./tool", status=1)
    assert "pinned `random_seed: 1`" in project.retake("review", input="a\n").stderr
    project.retake("test", "--program", "tool=./tool")


def test_review_accepts_no_run_that_varies(project):
    project.scenario({"script": f"echo ticket {COUNT}"})
    project.retake("test", status=1)
    outcome = project.retake("review", input="a\n", status=1)
    assert "varies" in outcome.stderr and "0 accepted" in outcome.stdout
    assert not (project.folder / "it.baseline.json").exists()


def test_review_accepts_nothing_but_what_it_showed(project):
    project.write("tool", "#!/bin/sh\necho shown\n", mode=0o755)
    project.scenario({"command": "./tool"})
    project.retake("test", status=1)
    project.write("tool", "#!/bin/sh\necho rebuilt\n", mode=0o755)
    assert "unlike the run that was shown" in project.retake("review", input="a\n", status=1).stderr
    assert not (project.folder / "it.baseline.json").exists()


TEXTS = {
    "it.t": ("#!/usr/bin/env cram\n  $ {}\n", "# retake: pins "),
    "it.md": ("---\ntitle: x\n---\n```console\n$ {}\n```\n", "<!-- retake: pins "),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_test_holds_its_pins_in_a_comment(project, name):
    text, comment = TEXTS[name]
    project.write(name, text.format("date +%F"))
    assert "pinned `clock" in project.retake("test", "-u", name).stderr
    written = project.read(name)
    assert written.splitlines()[1 if name == "it.t" else 3].startswith(comment)
    assert "2020-01-01\n" in written
    assert "1 passed" in project.retake("test", "-u", name).stdout
    project.write(name, written.replace('"clock"', '"clok"'))
    assert re.search(rf"{name}:\d:\d+.*clock", project.retake("test", name, status=2).stderr)
    project.write(name, written.replace("date +%F", "echo steady"))
    project.retake("test", "-u", name)
    assert comment not in project.read(name) and "steady\n" in project.read(name)


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_test_that_varies_is_left_alone_unless_its_pattern_allows_it(project, name):
    text = TEXTS[name][0].format(f"echo {COUNT}; echo end")
    project.write(name, text)
    assert "(re)" in project.retake("test", "-u", name, status=1).stdout
    assert project.read(name) == text
    indent = "  " if name == "it.t" else ""
    project.write(name, text.replace("end\n", f"end\n{indent}\\d+ (re)\n"))
    assert "pinned" not in project.retake("test", "-u", name).stderr
    project.retake("test", "--repeat", "3", name)


def test_a_notice_that_a_slow_host_would_miss_gets_the_clock(project):
    source = """
import time
input()
shown = time.time()
start = time.process_time()
while time.process_time() - start < 0.2 and time.time() > 1.7e9: pass
input()
print("gone" if time.time() - shown > 1 else "still there")
"""
    steps = [{"type": "a\n"}, {"type": "b\n"}]
    project.scenario({"command": ["python3", "-c", source], "steps": steps})
    assert "`clock: " in project.retake("test", "-u").stderr
    assert "still there" in project.read("it.baseline.json")


def test_a_notice_that_this_host_is_too_slow_to_show_gets_the_clock(project):
    source = """import time
shown = time.time()
sum(range(2_000_000))
print("gone" if time.time() - shown > 0.001 else "still there"); input()"""
    project.scenario({"script": source, "interpreter": "python3", "steps": [{"type": "\n"}]})
    assert "pinned `clock" in project.retake("test", "-u").stderr
    assert "still there" in project.read("it.baseline.json")


def test_a_program_that_a_pause_between_two_reads_of_the_date_changes_gets_the_clock(project):
    source = """import time
spans = [-time.time() + time.time() for _ in range(10)]
print("late" if min(spans) > 0.001 else "in time"); input()"""
    project.scenario({"script": source, "interpreter": "python3", "steps": [{"type": "\n"}]})
    assert "pinned `clock" in project.retake("test", "-u").stderr
    assert "in time" in project.read("it.baseline.json")


def test_vim_gets_the_clock(project):
    """It waits for a key where it meant to poll, if a millisecond passes at the wrong moment."""
    project.scenario({"command": "vim --clean -n", "steps": [{"type": "itwo"}]})
    assert "pinned `clock" in project.retake("test", "-u").stderr
