"""`retake show` in each format."""

import json
import xml.etree.ElementTree as ElementTree

import pexpect

from harness import corpus

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = r"""
script: |
  printf '\033[1;31merror\033[m 日本語\n::error::x\n</script><b>&\377\n'
  read -r name
  echo "hi $name" | tee out.txt
steps:
  - snapshot: asked
  - resize: {columns: 40, rows: 10}
  - type: "ada\n"
"""


def show(project, *flags, scenario=HOSTILE, **options):
    project.run(scenario, "-o", "run.json")
    return project.retake("show", "run.json", *flags, **options).stdout


def test_text_has_every_part_and_cannot_act(project):
    text = show(project)
    for part in ("screen asked (80x24", "│error 日本語 ", "hi ada", "created out.txt", "exit 0"):
        assert part in text
    assert "\x1b" not in text and "\n::" not in text and r"&\xff" in text
    assert "\x1b[0;1;31merror" in project.retake("show", "run.json", "--color", "always").stdout


def test_text_of_shell_lines(project):
    text = show(project, "--screen", "shell", scenario={"shell": ["echo a; echo b >&2; exit 3"]})
    assert text == "$ echo a; echo b >&2; exit 3\na\n2> b\n[exit 3]\n"


def test_svg_is_well_formed_and_keeps_cells_and_colours(project):
    root = ElementTree.fromstring(show(project, "--format", "svg", "--screen", "asked"))
    texts = {node.text: node.attrib for node in root.iter(SVG + "text")}
    assert texts["error"]["font-weight"] == "bold" and "fill" in texts["error"]
    assert int(texts["日本語"]["textLength"]) * 5 == int(texts["error"]["textLength"]) * 6
    assert "</script><b>&" in texts


def test_html_is_one_file_in_which_markup_stays_text(project):
    show(project, "-o", "run.html")
    page = project.read("run.html")
    assert page.startswith("<!DOCTYPE html>") and "hi ada" in page
    assert "<b>" not in page and "http://" not in page and "https://" not in page


def test_asciinema_plays_the_cast(project):
    show(project, "-o", "run.cast")
    header, *events = [json.loads(line) for line in project.read("run.cast").splitlines()]
    assert header == {"version": 2, "width": 80, "height": 24}
    assert [event[0] for event in events] == sorted(event[0] for event in events)
    assert ["r", "40x10"] in [event[1:] for event in events]
    played, status = pexpect.run(
        "asciinema play run.cast",
        cwd=project.folder,
        env={**project.environment, "LANG": "C.UTF-8"},
        withexitstatus=True,
        timeout=120,
    )
    assert status == 0 and "\x1b[1;31merror\x1b[m 日本語" in played.decode()
    assert b"hi ada" in played


def test_a_character_split_over_frames_stays_whole(project):
    scenario = {"script": r"stty -echo; printf '\342\200'; read -r _; printf '\224'"}
    cast = show(project, "--format", "asciicast", scenario={**scenario, "steps": [{"type": "\n"}]})
    assert "—" in cast and "\ufffd" not in cast


def test_a_baseline_can_be_drawn_but_not_played(project):
    project.scenario({"command": "echo hi"})
    project.retake("test", "-u")
    assert "hi" in project.retake("show", "it.baseline.json", "--format", "svg").stdout
    for name in ("asciicast", "rea-v2"):
        refusal = project.retake("show", "it.baseline.json", "--format", name, status=2)
        assert "retake run" in refusal.stderr
    assert (
        "transcript" in project.retake("show", "it.baseline.json", "--screen", "x", status=2).stderr
    )
    project.retake("show", "it.baseline.json", "-o", "./it.baseline.json", status=2)


def test_rea_v2_in_both_directions(project):
    exported = json.loads(show(project, "--format", "rea-v2", scenario={"command": "echo hi"}))
    assert exported["schema_version"] == 2 and "hi" in exported["frames"][0]["data"]
    path = corpus("rea-v2") / "echo.capture.json"
    first_line = json.loads(path.read_text())["frames"][0]["data"].splitlines()[0]
    assert first_line in project.retake("show", path).stdout
