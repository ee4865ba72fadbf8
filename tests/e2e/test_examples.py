"""The committed examples pass wherever, however and by whomever they are run."""

import shutil
import subprocess

import pytest
from harness import REPOSITORY


def copy_examples(project, source="fixtures"):
    checkout = project.folder / "another päth"
    leave_out = shutil.ignore_patterns(".retake", "node_modules")
    shutil.copytree(REPOSITORY / source, checkout, ignore=leave_out)
    # Hard links are far quicker, but the other user's files must not be the checkout's own.
    modules = [REPOSITORY / "fixtures/node_modules", checkout]
    if project.user is not None or subprocess.run(["cp", "-rl", *modules]).returncode != 0:
        subprocess.run(["cp", "-r", "--remove-destination", *modules], check=True)
    return checkout


def test_the_examples_pass_elsewhere_as_any_user_in_another_time_zone(any_user_project):
    checkout = copy_examples(any_user_project)
    any_user_project.retake(
        "test", checkout, env={"TZ": "Asia/Kathmandu"}, umask=0o077, timeout=600
    )


@pytest.mark.parametrize("mode", ["fallback", "off"])
def test_the_examples_pass_without_the_full_sandbox(project, mode):
    flags = [copy_examples(project)]
    if mode == "off":
        project.retake("test", "--sandbox", "off", *flags, timeout=600)
    else:
        prefix = [project.probe("without"), "namespaces"]
        project.retake("test", "--sandbox", "required", *flags, prefix=prefix, status=3)
        project.retake("test", *flags, prefix=prefix, timeout=600)


def test_the_version_1_examples_pass_and_stay_as_they_are(project):
    checkout = copy_examples(project, "tests/formats/version-1-examples")
    before = {path: path.read_bytes() for path in checkout.glob("*/*.baseline.json")}
    assert "29 passed" in project.retake("test", checkout, timeout=600).output
    assert before == {path: path.read_bytes() for path in checkout.glob("*/*.baseline.json")}


def test_the_check_of_floors_can_fail(project):
    project.write(
        "CMakeLists.txt", "retake_folder(0 base)\nretake_folder(1 a)\nretake_folder(1 b)\n"
    )
    check = [REPOSITORY / "tools/check-floors", project.folder]
    project.write("a/x.cc", '#include "a/x.h"\n#include "base/y.h"\n#include <sys/stat.h>\n')
    assert subprocess.run(check).returncode == 0
    project.write("a/x.cc", '#include "b/y.h"\n')
    assert subprocess.run(check, capture_output=True).returncode == 1


def test_the_suite_for_further_real_programs_passes(project):
    shutil.copytree(
        REPOSITORY / "tests/field", project.folder / "field", ignore=lambda *_: ["first"]
    )
    assert "22 passed" in project.retake("test", timeout=600).output
    # A version 1 baseline is run without the tracer, so today's defaults need a turn of their own.
    assert "20 updated" in project.retake("test", "-u", timeout=600).output
    assert "22 passed" in project.retake("test", timeout=600).output
