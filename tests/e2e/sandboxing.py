"""Runs the probe `attempt` under each kind of confinement."""

import ctypes
import functools
import shutil
import subprocess

import pytest

MODES = ["full", "fallback", "off"]
LANDLOCK_CREATE_RULESET = 444


@functools.cache
def landlock_version():
    return max(0, ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, 0, 0, 1))


def needs_landlock(version):
    if landlock_version() < version:
        pytest.skip(f"this kernel has no Landlock ABI {version}")


@functools.cache
def has_namespaces(user):
    command = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc", "true"]
    options = {} if user is None else {"user": user, "group": user, "extra_groups": []}
    return subprocess.run(command, capture_output=True, **options).returncode == 0


def needs_namespaces(project):
    if not has_namespaces(project.user):
        pytest.skip("this host forbids user namespaces; `retake doctor` says how to allow them")


def how(project, mode):
    """The flags and the options for Project.retake that give `mode`.

    `fallback` really forbids namespaces for retake's process; `bare` takes Landlock away too, and
    `full-without-landlock` only that.
    """
    if mode == "off":
        return ["--sandbox", "off"], {}
    if mode.startswith("full"):
        needs_namespaces(project)
    if mode == "fallback":
        needs_landlock(2)
    lacking = {
        "fallback": "namespaces",
        "bare": "namespaces,landlock",
        "full-without-landlock": "landlock",
    }.get(mode)
    return [], {"prefix": [project.probe("without"), lacking]} if lacking else {}


def capture_in(project, mode, scenario, *flags, **options):
    mode_flags, mode_options = how(project, mode)
    return project.capture(scenario, *mode_flags, *flags, **mode_options, **options)


def attempting(project, *words, **keys):
    """A scenario that runs the probe."""
    return {"command": [project.probe("attempt"), *map(str, words)], "stdio": "pipes", **keys}


def stdout(capture):
    return capture.get("streams", {}).get("stdout", [""])[:-1]


def attempt(project, mode, *words, flags=(), **keys):
    """What became of each attempt: "ok", or the name of an errno."""
    return stdout(capture_in(project, mode, attempting(project, *words, **keys), *flags))


def needs_program(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
