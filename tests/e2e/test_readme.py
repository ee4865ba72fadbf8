"""The README's first screen does what it says."""

import re
import subprocess

from harness import BUILD, REPOSITORY


def test_the_first_screen_ends_in_a_caught_regression(project):
    lines = re.search(r"```sh\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.S)[1]
    after_installing = lines.split("\n", 1)[1]
    environment = {**project.environment, "PATH": f"{BUILD}:{project.environment['PATH']}"}
    done = subprocess.run(
        ["sh", "-e", "-c", after_installing],
        cwd=project.folder,
        env=environment,
        input="Ada\n",
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 1, done.stderr
    assert done.stdout.count("+Hullo, Ada") == 2  # On the screen, and in the file.
