"""retake's own command line, tested by the retake scenarios in tests/self."""

import shutil

from harness import REPOSITORY


def test_the_command_line_matches_its_baselines(project):
    shutil.copytree(REPOSITORY / "tests/self", project.folder, dirs_exist_ok=True)
    outcome = project.retake("test", "--program", f"retake={project.retake_path}")
    assert "orphan" not in outcome.stderr
