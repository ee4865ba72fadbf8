"""What a terminal's capture holds beyond its last state: step screens, erased text and requests."""

import base64
import json

import pytest
from harness import texts

SECRET = "made-up-value-4f9a2c71d3"
STATUS_LINE = r"""
stty -icanon -echo
key() { dd bs=1 count=1 2>/dev/null >/dev/null; }
key; printf '\r%s' saved; key; printf '\r\033[Kbye\n'
"""


def terminal(project, script, **keys):
    return project.capture({"script": script, **keys})["terminal"]


def test_a_step_stores_only_the_rows_that_it_changed(project):
    steps = terminal(project, "echo title" + STATUS_LINE, steps=[{"press": "s"}, {"press": "q"}])
    assert [(one["after"], one["changed"]) for one in steps["steps"]] == [
        ("start", {"0": "title"}),
        ("press: s", {"1": "saved"}),
    ]


def test_a_screen_that_scrolled_stores_only_its_new_rows(project):
    script = "seq 100; read a; seq 101 102; read b"
    last = terminal(project, script, steps=[{"type": "x\n"}, {"type": "y\n"}])["steps"][-1]
    assert (last["scrolled"], last["changed"]) == (3, {"20": "x", "21": "101", "22": "102"})
    project.retake("test", "-u", "it.retake.json")
    project.retake("test", "it.retake.json")


def test_a_snapshot_stands_for_the_screen_of_its_step(project):
    mask = [{"column": 0, "row": 0, "columns": 5, "rows": 1}]
    steps = [{"press": "s"}, {"snapshot": {"name": "masked", "mask": mask}}, {"press": "q"}]
    assert "saved" not in json.dumps(terminal(project, STATUS_LINE, steps=steps))


def test_no_screen_is_kept_where_the_step_does_not_wait(project):
    steps = [{"type": "x\n", "ready": False}]
    assert "steps" not in terminal(project, "echo a; read x", steps=steps)


@pytest.mark.parametrize(
    "part, script",
    [("step_screens", STATUS_LINE), ("erased", "echo saved; clear; read x; read y")],
)
def test_a_part_can_be_left_out_of_the_comparison(project, part, script):
    scenario = {"script": script, "steps": [{"type": "\n"}, {"type": "\n"}]}
    project.scenario(scenario)
    project.retake("test", "-u")
    scenario["script"] = script.replace("saved", "ERROR")
    project.scenario(scenario)
    assert "ERROR" in project.retake("test", status=1).output
    project.scenario({**scenario, "compare": {"ignore": [part]}})
    project.retake("test")


def test_erased_lines_keep_their_order_across_the_scrollback(project):
    erased = terminal(project, "seq 60; clear; echo 7")["erased"]
    assert texts(erased) == [str(n) for n in range(1, 61) if n != 7]


def test_a_redrawn_time_is_one_erased_line_under_a_preset(project):
    script = (
        "for n in 1 2 3; do echo id $(cat /proc/sys/kernel/random/uuid | cut -c1-8); clear; done"
    )
    patterns = [{"pattern": "id [0-9a-f]{8}", "replacement": "id N"}]
    assert terminal(project, script, normalization={"patterns": patterns})["erased"] == ["id N"]


def test_masked_lines_are_not_among_the_erased(project):
    mask = {"mask": [{"column": 0, "row": 0, "columns": 20, "rows": 1}]}
    assert terminal(project, "date +%N; echo kept; clear", terminal=mask)["erased"] == ["kept"]


def test_written_has_the_lines_that_the_screen_does_not_show_whole(project):
    found = terminal(project, r"printf 'a\tb\nplain\nend \ncr\r\n\033[5Cx\ty\n'")
    assert found["transcript"][:2] == ["a       b", "plain"]
    assert found["written"] == ["a\tb", "end ", "cr\r"]


@pytest.mark.parametrize(
    "script",
    [
        "tput smcup; echo panic; clear; tput rmcup",
        "tput smcup; echo panic; seq 99; tput rmcup",
        r"printf 'panic\rfine '",
        r"printf 'pa\033[1mnic\033[m\033[2K'",
        "echo panic; seq 99; clear",
    ],
)
def test_expect_searches_all_that_was_drawn(project, script):
    project.run({"script": script, "expect": {"contains": ["panic"]}})
    failed = project.run({"script": script, "expect": {"absent": ["panic"]}}, status=1)
    assert 'has "panic"' in failed.stderr


def test_expect_finds_a_tab_and_the_blanks_that_it_shows_as(project):
    project.run({"script": r"printf 'a\tb\n'", "expect": {"contains": ["a\tb", "a       b"]}})


@pytest.mark.parametrize(
    "script",
    [
        'echo "$KEY"; clear',
        r'printf "%s\t\n" "$KEY"',
        r"""printf '\033]52;c;%s\a' "$(printf %s "$KEY" | base64)" """,
        r"""printf '\033]1337;SetUserVar=k=%s\a' "$(printf %s "$KEY" | base64)" """,
        r"""printf '\033]0;%s\a\033]0;\a' "$KEY" """,
        r'printf "%s\n" "$KEY" | iconv -t UTF-16LE',
        r'printf "%s" "$KEY"; read x; printf "\033[A\033[2K"',
    ],
)
def test_no_part_of_the_history_holds_a_secret(project, script):
    scenario = {"script": script + "\nread y", "steps": [{"type": "\n"}]}
    scenario |= {"environment": {"KEY": SECRET}, "secret_aliases": ["KEY"]}
    stored = json.dumps(project.capture(scenario)["terminal"]).replace("\\u0000", "")
    assert "<secret:KEY>" in stored
    assert SECRET[:12] not in stored and base64.b64encode(SECRET.encode()).decode() not in stored


def test_a_character_of_unicode_16_is_wide(project):
    found = terminal(project, "printf '\U0001FAE9'; read x", steps=[{"snapshot": "s"}])
    assert found["screens"][0]["cursor"]["column"] == 2


def test_a_version_1_baseline_keeps_its_widths_and_lacks_the_history(project):
    project.scenario({"script": "printf 'a\\t\\a\U0001FAE9'; read x", "steps": [{"snapshot": "s"}]})
    project.retake("test", "-u")
    old = json.loads(project.read("it.baseline.json"))
    old["schema_version"] = 1
    old["terminal"] = {key: old["terminal"][key] for key in ("transcript", "screens")}
    for screen in old["terminal"]["screens"]:
        screen["cursor"]["column"] = 9
    project.write("it.baseline.json", old)
    project.retake("test")


def test_a_row_that_is_off_the_screen_is_refused_in_a_baseline(project):
    project.scenario({"script": "echo a; read x", "steps": [{"type": "\n"}]})
    project.retake("test", "-u")
    project.write("bad.json", project.read("it.baseline.json").replace('"0": "a"', '"24": "a"'))
    assert "from 0 to 23" in project.retake("compare", "bad.json", "bad.json", status=2).stderr


@pytest.mark.parametrize("threads, kept", [(0, True), (1, False)])
def test_erased_frames_count_unless_threads_race_to_draw_them(project, threads, kept):
    source = f"""
import threading
for _ in range({threads}): threading.Thread(target=int).start()
print("\\033[?1049hloading\\033[2J\\033[Hdone\\033[?1049l")
"""
    terminal = project.capture({"command": ["python3", "-c", source]})["terminal"]
    assert terminal.get("erased", []) == (["loading"] if kept else [])
