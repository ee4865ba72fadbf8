"""A run on a host whose CPUs are slow or taken."""

import os
import subprocess
import sys

from harness import transcript


def test_waiting_for_a_cpu_does_not_use_up_the_default_deadline(project):
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    work = "while [ $SECONDS -lt 32 ]; do :; done"
    with subprocess.Popen([*one_core, "bash", "-c", work], start_new_session=True) as rival:
        try:
            capture = project.capture({"command": ["bash", "-c", work]}, prefix=one_core)
        finally:
            rival.kill()
    assert capture["exit"]["code"] == 0


LOADS_BESIDE_ITS_READER = """
import mmap, threading, time
def load():
    pages = []
    while time.process_time() < 5.5:
        pages.append(mmap.mmap(-1, 4096))
        pages[-1][0] = sum(range(200_000)) % 256
    print("loaded", flush=True)
threading.Thread(target=load).start()
print("got", input())
"""


def test_a_thread_that_loads_slowly_beside_the_reader_is_waited_for(project):
    scenario = {"command": [sys.executable, "-c", LOADS_BESIDE_ITS_READER]}
    capture = project.capture(scenario | {"steps": [{"type": "x\n"}]})
    assert transcript(capture)[:3] == ["loaded", "x", "got x"]
