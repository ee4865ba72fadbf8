"""Runs the built binary as a user would, in a folder of the test's own with a made-up home."""

import json
import os
import shutil
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RETAKE_BUILD", REPOSITORY / "build")).resolve()
RETAKE = BUILD / "retake"
PROBES = BUILD / "probes"
NOBODY = 65534


def corpus(name):
    """A folder of files that other software wrote. Skips the test where it is absent."""
    folder = Path(os.environ.get("RETAKE_CORPUS", REPOSITORY.parent / "shared" / "corpus")) / name
    if not folder.is_dir():
        pytest.skip(f"the corpus {name} is not beside the checkout; set RETAKE_CORPUS")
    return folder


def texts(lines):
    """The text of a capture's lines, without their styles."""
    return [line if isinstance(line, str) else line["text"] for line in lines]


def transcript(capture):
    """The transcript's text, without the empty lines at its end."""
    return "\n".join(texts(capture["terminal"].get("transcript", []))).rstrip("\n").split("\n")


def screen(capture, name):
    """The rows of a named screen, without the empty ones at its end."""
    (found,) = [s for s in capture["terminal"]["screens"] if s["name"] == name]
    return "\n".join(texts(found["lines"])).rstrip("\n").split("\n")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    def json(self):
        return json.loads(self.stdout)


class Project:
    """A folder to write scenarios in. `user` is the uid that retake runs as; None is ours."""

    def __init__(self, top, user=None):
        self.top = top
        self.folder = top / "project"
        self.home = top / "home"
        self.user = user
        self.folder.mkdir()
        self.home.mkdir()
        self.retake_path = self.reachable(RETAKE)
        self.environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(self.home)}
        if node := shutil.which("node"):
            self.environment["PATH"] += f":{Path(node).parent}"
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
            if name in os.environ:
                self.environment[name] = os.environ[name]

    def reachable(self, program):
        """`program`, or a copy of it where the checkout may be closed to the other user."""
        if self.user is None:
            return program
        (self.top / "bin").mkdir(exist_ok=True)
        return Path(shutil.copy(program, self.top / "bin"))

    def probe(self, name):
        """The path of a program built from tests/probes."""
        return str(self.reachable(PROBES / name))

    def write(self, name, content, mode=None):
        """Writes bytes, text (dedented) or a dict (as JSON), and returns the path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, (dict, list)):
            content = json.dumps(content, indent=1, ensure_ascii=False, default=str)
        elif isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if mode is not None:
            path.chmod(mode)
        return path

    def read(self, name):
        return (self.folder / name).read_text()

    def start(self, *arguments, env=None, prefix=(), **options):
        """Starts retake, behind the command `prefix` if any, and returns the Popen."""
        if self.user is not None:
            subprocess.run(["chown", "-hR", f"{self.user}:{self.user}", self.top], check=True)
            options.update(user=self.user, group=self.user, extra_groups=[])
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [str(word) for word in (*prefix, self.retake_path, *arguments)],
            env={**self.environment, **(env or {})},
            **{"cwd": self.folder, **pipes, **options},
        )

    def retake(self, *arguments, status=0, input=None, timeout=120, **options):
        """Runs retake to its end and checks its exit status, unless `status` is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*arguments, **options) as child:
            try:
                out, err = child.communicate(input and input.encode(), timeout=timeout)
            finally:
                child.kill()
        outcome = Outcome(child.returncode, (out or b"").decode(), (err or b"").decode())
        assert status in (None, outcome.status), f"{outcome.stderr}\n{outcome.stdout[:3000]}"
        return outcome

    def scenario(self, content, name="it"):
        """Writes NAME.retake.yaml from text, or NAME.retake.json from a dict."""
        suffix = "json" if isinstance(content, dict) else "yaml"
        return self.write(f"{name}.retake.{suffix}", content)

    def run(self, content, *flags, **options):
        """`retake run` on a scenario."""
        return self.retake("run", self.scenario(content).name, *flags, **options)

    def capture(self, content, *flags, **options):
        """The capture of `retake run` on a scenario."""
        return self.run(content, *flags, **options).json()
