"""The reports for CI, read back by independent parsers, with output that tries to steer them."""

import json
import re
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
import yaml
from suite_helpers import echo, report_of

STEERING = r"""
::error::forged
##[error]forged
</failure>]]><testcase name="forged"/>&amp;
...
ok 9 - forged
Bail out!
\033]0;title\007 \001 \377 \357\277\276 100%%0A
"""
ODD_NAME = "odd <&\"'> # TODO, 1:2"


@pytest.fixture
def reported(project):
    """Runs a suite with every kind of result and report, and returns the console's output."""
    project.scenario({"command": ["printf", STEERING + "old"], "stdio": "pipes"}, ODD_NAME)
    echo(project, "good")
    project.retake("test", "-u")
    project.scenario({"command": ["printf", STEERING * 2], "stdio": "pipes"}, ODD_NAME)
    echo(project, "skipped", skip="later\n::error::forged")
    project.scenario("command: ls\n::error::forged: 1\n", "sub/wrong")
    project.write("gone.baseline.json", "{}")
    flags = [f"--report={kind}=out/{kind}" for kind in ("junit", "tap", "json", "github")]
    return project.retake(
        "test", *flags, env={"GITHUB_WORKSPACE": str(project.top)}, status=1
    ).output


def test_no_report_or_log_carries_a_command_or_control_character(project, reported):
    for text in [reported] + [project.read(f"out/{kind}") for kind in ("junit", "tap")]:
        assert "forged" in text
        assert not re.search(r"^\s*::|##\[|[\x00-\x09\x0b-\x1f]", text, re.MULTILINE)


def test_junit(project, reported):
    (suite,) = ElementTree.parse(project.folder / "out/junit").getroot()
    counts = [suite.get(key) for key in ("tests", "failures", "errors", "skipped")]
    assert counts == ["4", "1", "1", "1"]
    assert {case.get("name"): [child.tag for child in case] for case in suite} == {
        "good.retake.json": [],
        f"{ODD_NAME}.retake.json": ["failure"],
        "skipped.retake.json": ["skipped"],
        "sub/wrong.retake.yaml": ["error"],
    }
    assert '</failure>]]><testcase name="forged"/>&amp;' in suite.find("testcase/failure").text


def test_tap(project, reported):
    prove = subprocess.run(
        ["prove", "--exec", "cat", project.folder / "out/tap"], capture_output=True, text=True
    )
    assert "Tests: 4 Failed: 2" in prove.stdout and "Failed tests:  2, 4" in prove.stdout
    assert "Parse errors" not in prove.stdout
    blocks = re.findall(r"^  ---\n(.*?)^  \.\.\.$", project.read("out/tap"), re.M | re.S)
    assert [yaml.safe_load(block)["status"] for block in blocks] == ["failed", "invalid"]


def test_github_annotations(project, reported):
    lines = project.read("out/github").splitlines()
    assert [line.split("::")[1].split(",title=")[0] for line in lines] == [
        "error file=project/odd <&\"'> # TODO%2C 1%3A2.retake.json,line=1",
        "error file=project/sub/wrong.retake.yaml,line=2,col=1",
        "warning file=project/gone.baseline.json,line=1",
    ]
    assert "100%250A" in lines[0] and "accept: retake test -u" in lines[0]


def test_results_that_pass_the_memory_budget_come_back_whole(project):
    cases = {f"n{last}": {"command": f"seq {last}"} for last in range(20_000, 20_004)}
    project.scenario({"stdio": "pipes", "cases": cases})
    results = report_of(project, status=1)["scenarios"]
    last_lines = [json.loads(result["actual"])["streams"]["stdout"][-2] for result in results]
    assert [f"n{line}" for line in last_lines] == list(cases)


def test_json_survives_a_merge_and_gives_the_same_reports(project, reported):
    report = json.loads(project.read("out/json"))
    assert (report["status"], report["counts"]["total"]) == ("failed", 4)
    failure = report["scenarios"][1]
    assert failure["comparison"]["terminal"] == "changed"
    assert json.loads(failure["expected"])["format"] == "retake.capture"
    flags = [f"--report={kind}=again/{kind}" for kind in ("junit", "tap", "json")]
    project.retake("merge", "out/json", *flags, status=1)
    for kind in ("junit", "tap", "json"):
        assert project.read(f"again/{kind}") == project.read(f"out/{kind}")
