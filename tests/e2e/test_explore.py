"""`retake test --explore`: the search for an order of threads with another result."""

import pytest
from test_schedule import racy


def explore(project, scenario, status):
    project.scenario(scenario)
    return project.retake("test", "--explore", 60, status=status)


@pytest.mark.parametrize("race", racy.PLANTED[:-1], ids=lambda race: race.name)
def test_explore_finds_a_planted_race_and_its_command_repeats_it(project, race):
    if missing := race.missing():
        pytest.skip(f"{missing[0]} is not installed")
    found = explore(project, race.scenario(race.prepare(project.folder)), 1).stdout
    (command,) = {
        line[line.index("retake test") :] for line in found.splitlines() if "--sch" in line
    }
    diff = [line for line in found.splitlines() if line.lstrip().startswith(("-", "+"))]
    assert any(line.strip() == "-ok" for line in diff)
    for _ in range(2):
        again = project.retake(*command.split()[1:], status=1).stdout
        assert [line for line in again.splitlines() if line in diff] == diff


def test_another_order_of_lines_is_no_find(project):
    script = "for n in 1 2 3; do echo $n | tee -a log & done; wait"
    assert "60 other schedules" in explore(project, {"script": script}, 0).output


def test_explore_finds_another_file_and_a_failed_expectation(project):
    script = "echo one > last & echo two > last & wait"
    assert "last" in explore(project, {"script": script}, 1).stdout
    scenario = {"script": "echo a & echo b & wait", "expect": {"regex": "a\\s+b"}}
    assert "(schedule " in explore(project, scenario, 1).stdout


@pytest.mark.parametrize("flags", ["-u", "--repeat 2", "--schedule 3"])
def test_explore_refuses_what_it_cannot_go_with(project, flags):
    project.scenario({"command": "true"})
    refusal = project.retake("test", "--explore", 5, *flags.split(), status=2)
    assert "does not go with" in refusal.stderr
