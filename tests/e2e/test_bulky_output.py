"""A baseline keeps an excerpt of bulky output, and still no change passes."""

import json
import os

import pytest
from harness import transcript

COUNT = 200_000
FORMS = {
    "terminal": lambda line: {"script": line},
    "pipes": lambda line: {"script": line, "stdio": "pipes"},
    "run": lambda line: {"steps": [{"run": line}]},
}


def numbers(edit=""):
    return f"seq {COUNT} | sed '{edit}'"


def check(project, scenario, *flags, status=0):
    project.scenario(scenario)
    return project.retake("test", *flags, status=status).stdout


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_baseline_is_small_and_a_change_anywhere_fails(project, form):
    check(project, form(numbers()), "-u")
    assert len(project.read("it.baseline.json")) < 30_000
    check(project, form(numbers()))
    middle = check(project, form(numbers("100000a new")), status=1)
    assert middle.count("-<omitted: ") == middle.count("+<omitted: ") == 1
    assert "`retake run` gives all of it" in middle
    assert f"-{COUNT}\n  +last" in check(project, form(numbers("$s/.*/last/")), status=1)


def test_expect_searches_all_of_it_and_no_digest(project):
    expect = {"contains": "\n123456\n", "regex": "^99999$", "absent": "omitted"}
    check(project, {"script": numbers(), "expect": expect}, "-u")
    told = check(project, {"script": numbers(), "expect": {"absent": "123456"}}, status=1)
    assert 'has "123456"' in told


def test_a_whole_capture_has_every_line_and_equals_its_baseline(project):
    capture = project.capture({"script": numbers()})
    assert transcript(capture) == [str(number + 1) for number in range(COUNT)]
    project.retake("test", "-u")
    project.write("run.json", json.dumps(capture))
    project.retake("compare", "it.baseline.json", "run.json")
    capture["terminal"]["transcript"][COUNT // 2] = "changed"
    project.write("run.json", json.dumps(capture))
    project.retake("compare", "it.baseline.json", "run.json", status=1)


def test_styles_and_order_count_unless_they_are_left_out(project):
    red = {"script": numbers(r"100000s/.*/\x1b[31m&\x1b[m/")}
    check(project, {"script": numbers()}, "-u")
    check(project, red, status=1)
    check(project, {**red, "compare": {"ignore": ["styles"]}})
    unordered = {"stdio": "pipes", "normalization": {"unordered": ["lines"]}}
    check(project, {**unordered, "script": numbers()}, "-u")
    check(project, {**unordered, "script": numbers() + " | tac"})
    check(project, {**unordered, "script": numbers("100000p") + " | tac"}, status=1)


def test_one_long_line(project):
    def line(middle):
        return {"script": f"printf %01000000d{middle}%01000000d 1 2", "stdio": "pipes"}

    check(project, line("a"), "-u")
    assert len(project.read("it.baseline.json")) < 3_000
    check(project, line("b"), status=1)


def test_output_that_a_limit_cut_is_not_called_changed(project):
    check(project, FORMS["pipes"](numbers()), "-u")
    for limit in (5_000, 1_100_000):
        check(project, {**FORMS["pipes"](numbers()), "limits": {"output_bytes": limit}}, status=4)


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer keeps freed memory")
def test_memory_for_21_mb_that_changed(project):
    check(project, {"command": "seq 1", "stdio": "pipes"}, "-u")
    project.scenario({"command": "seq 2800000", "stdio": "pipes"})
    with project.start("test") as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1 and 21 << 10 < usage.ru_maxrss < 200 << 10
