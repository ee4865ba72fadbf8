"""Limits on the whole tree. Every burst here is bounded by itself."""

import pytest
from sandboxing import attempt, attempting, capture_in, how, needs_program, stdout

BURSTS = {
    "processes": (10, ["forks", 30, "hold", 20]),
    "memory_mb": (30, ["memory", 60, "hold", 20]),
    "tmp_mb": (2, ["disk", 6, "hold", 20]),
    "open_files": (32, ["files", 64, "hold", 20]),
}


def passed_limit(project, mode, scenario):
    """Runs a scenario that must fail for a limit, and returns what retake said."""
    flags, options = how(project, mode)
    outcome = project.run(scenario, *flags, status=1, **options)
    assert outcome.json()["exit"]["reason"] == "resource_limit"
    return outcome.stderr


@pytest.mark.parametrize("mode", ["full", "fallback"])
@pytest.mark.parametrize("key", BURSTS)
def test_passing_a_limit_ends_the_run_and_names_it(any_user_project, mode, key):
    limit, words = BURSTS[key]
    scenario = attempting(any_user_project, *words, resources={key: limit})
    assert key in passed_limit(any_user_project, mode, scenario)


@pytest.mark.parametrize("limited", [False, True])
def test_the_same_bursts_pass_within_their_limits_or_with_none(any_user_project, limited):
    words = [word for _, burst in BURSTS.values() for word in burst[:2]]
    resources = {key: limit * 10 for key, (limit, _) in BURSTS.items() if limited}
    assert attempt(any_user_project, "full", *words, resources=resources) == ["ok"] * 4


@pytest.mark.parametrize("key, words", [("memory_mb", ["memory", 60]), ("tmp_mb", ["disk", 6])])
def test_a_burst_that_ends_at_once_is_caught_too(project, key, words):
    scenario = attempting(project, *words, resources={key: BURSTS[key][0]})
    assert key in passed_limit(project, "off", scenario)


@pytest.mark.parametrize(
    "key, limit, each", [("memory_mb", 50, "memory 20 hold 20"), ("cpu_seconds", 1, "spin 400")]
)
def test_a_limit_holds_for_the_sum_of_the_tree(project, key, limit, each):
    scenario = {
        "script": f"for n in 1 2 3 4; do attempt {each} & done; wait",
        "programs": {"attempt": project.probe("attempt")},
        "resources": {key: limit},
    }
    assert key in passed_limit(project, "fallback", scenario)


def test_an_expected_limit_is_a_pass(project):
    scenario = attempting(project, *BURSTS["processes"][1], resources={"processes": 5})
    project.run({**scenario, "expect": {"reason": "resource_limit"}})


def test_a_share_of_the_cpu_slows_the_tree_down_without_a_shell_noticing(project):
    scenario = {
        "command": ["bash", "--norc", "-ic", "attempt spin 200; echo $?"],
        "programs": {"attempt": project.probe("attempt")},
        "resources": {"cpu_percent": 20},
    }
    capture = project.capture(scenario)
    assert capture["terminal"]["transcript"][:2] == ["ok", "0"]
    # Load can only make this longer.
    assert capture["evidence"]["resources"]["wall_ms"] > 500


def test_a_runtime_that_reserves_much_starts_under_a_sensible_limit(project):
    needs_program("node")
    resources = {"memory_mb": 256, "processes": 2}
    scenario = {"command": ["node", "-p", "6*7"], "stdio": "pipes", "resources": resources}
    assert stdout(capture_in(project, "fallback", scenario)) == ["42"]
