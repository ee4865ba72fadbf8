"""Every third case of `./dev mutants`."""

import os
from pathlib import Path

from trial import faults, named_cases

BUILD = Path(os.environ.get("RETAKE_BUILD", Path(__file__).resolve().parents[2] / "build"))


def test_planted_changes_fail_and_harmless_rewrites_pass(tmp_path):
    assert faults(BUILD.resolve() / "retake", tmp_path, dict(list(named_cases())[::3])) == {}
