"""A run on a host whose CPUs are taken."""

import os
import subprocess


def test_waiting_for_a_cpu_does_not_use_up_the_default_deadline(project):
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    work = "while [ $SECONDS -lt 32 ]; do :; done"
    with subprocess.Popen([*one_core, "bash", "-c", work], start_new_session=True) as rival:
        try:
            capture = project.capture({"command": ["bash", "-c", work]}, prefix=one_core)
        finally:
            rival.kill()
    assert capture["exit"]["code"] == 0
