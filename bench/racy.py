"""Programs whose output depends on a race, and races planted as bugs."""

import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "racy_sources"
PYTHON = "/usr/bin/python3"


@dataclass
class Racy:
    """`line` runs in an empty folder. In it, {sources} is a copy of racy_sources/."""

    name: str
    title: str
    line: str
    needs: tuple[str, ...] = ()
    build: str = ""
    keys: dict[str, object] = field(default_factory=dict)

    def missing(self) -> list[str]:
        return [program for program in self.needs if shutil.which(program) is None]

    def prepare(self, folder: Path) -> str:
        """Copies and builds what it needs under `folder`, and gives its shell line."""
        sources = folder / f"{self.name}-sources"
        shutil.copytree(SOURCES, sources)
        if self.build:
            cache = {"GOCACHE": str(sources / "cache"), "HOME": str(sources)}
            subprocess.run(
                ["sh", "-ec", self.build], cwd=sources, env=os.environ | cache, check=True
            )
        return self.line.replace("{sources}", str(sources))

    def scenario(self, line: str, **keys: object) -> dict[str, object]:
        return {"script": line, "timeout_ms": 120_000, **self.keys, **keys}


SIX_HUNDRED_FILES = """
for folder in $(seq 20); do
  mkdir -p tree/$folder
  for file in $(seq 30); do seq -f "line %g of $file" 400 > tree/$folder/$file.txt; done
done
"""
DIALOGUE = [
    {"type": "one two three four five six\r"},
    {"resize": {"columns": 60, "rows": 30}},
    {"type": "seven eight nine ten\r"},
    {"snapshot": "answered"},
    {"press": "Ctrl+C"},
]
ITEMS = {"http": [{"path": "/item", "body": "found", "max_calls": "unlimited"}]}

PROGRAMS = [
    Racy("make", "`make -j8`", "exec make -j8 -f {sources}/parallel.mk", ("make",)),
    Racy(
        "xargs",
        "`xargs -P8`",
        "seq 40 | xargs -P8 -n1 sh -c 'echo $0 $(seq ${0}000 | cksum)'",
    ),
    Racy("bash", "bash jobs", "exec bash {sources}/jobs.bash", ("bash",)),
    Racy(
        "ripgrep",
        "ripgrep over 600 files",
        "cd {sources} && exec rg -j4 'line 39[0-9] of [0-9]*7$' tree",
        ("rg",),
        SIX_HUNDRED_FILES,
    ),
    Racy("threads", "Python threads", f"exec {PYTHON} {{sources}}/threads.py threads"),
    Racy("pool", "A Python process pool", f"exec {PYTHON} {{sources}}/threads.py pool"),
    Racy("go", "Go goroutines", "exec {sources}/goroutines", ("go",), "go build goroutines.go"),
    Racy("node", "node workers", "exec node {sources}/workers.cjs", ("node",)),
    Racy("jvm", "A JVM pool", "exec java -cp {sources} Pool", ("java", "javac"), "javac Pool.java"),
    Racy(
        "prompt",
        "A prompt with background threads",
        f"exec {PYTHON} {{sources}}/prompt.py",
        keys={"steps": DIALOGUE},
    ),
    Racy(
        "client",
        "A client with parallel requests",
        f"exec {PYTHON} {{sources}}/client.py",
        keys={"replay": ITEMS},
    ),
]


def planted_in_c(name: str, title: str) -> Racy:
    build = "cc -O1 -pthread -o planted planted.c"
    return Racy(name, title, f"exec {{sources}}/planted {name}", ("cc",), build)


# Each prints "ok" and exits with 0 unless its race is lost.
PLANTED = [
    planted_in_c("lost-update", "Two threads lose an update, with a call inside"),
    planted_in_c("use-before-setup", "A thread uses a setting before it is set"),
    planted_in_c("deadlock", "Two locks are taken in opposite orders"),
    Racy(
        "missing-dependency",
        "A makefile lacks a dependency",
        "exec make -j8 -f {sources}/missing.mk",
        ("make",),
    ),
    Racy(
        "check-then-act",
        "Two jobs test for a folder, then make it",
        "make_it() { [ -d out ] || mkdir out; }\n"
        "make_it & first=$!\n(seq 2000 | sort > numbers; make_it) && wait $first && echo ok",
    ),
    planted_in_c("no-call", "Two threads lose an update, with no call inside"),
]
