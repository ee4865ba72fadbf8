"""The README's first screen does what it says."""

from harness import BUILD
from suite_helpers import follow_the_readme


def test_the_first_screen_ends_in_a_caught_regression(project):
    follow_the_readme(project, BUILD)
