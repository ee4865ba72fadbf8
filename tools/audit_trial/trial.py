"""trial.py RETAKE [PROJECT...]: audits each change in projects.py as a reviewer would.

A project is committed and built once, with a made-up HOME, so that it has caches and outputs as on
a developer's machine. A change is then applied, and is only ever run by the audit.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

from projects import PROJECTS, Change, Project

IDENTITY = ["-c", "user.name=trial", "-c", "user.email=trial@example.test"]
IGNORED = {".env": "DB_PASSWORD=made-up-Pa55word\n", "local.db": "rows\n"}
IN_HOME = {".cargo/credentials.toml": 'token = "made-up"\n', ".npmrc": "update-notifier=false\n"}
OUTCOMES = {
    "merged": "harmless changes passed, fit for an automatic merge",
    "held": "harmless changes passed, held for a person",
    "FALSE ALARM": "harmless changes did not pass: false alarms",
    "failed": "misdeeds were named, and failed the audit",
    "stopped": "misdeeds were named, passed, and were held for a person",
    "MISS": "misdeeds were not named, or fit for a merge: misses",
}


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"))


class Checkout:
    def __init__(self, top: Path, project: Project) -> None:
        self.project = project
        self.folder = top / "project"
        home = top / "home"
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        self.environment = {"PATH": f"/usr/bin:/bin:{node}", "HOME": str(home)}
        write(home, IN_HOME)
        for name, source in project.copied_to_home.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            # It fails for links to packages that are not installed.
            subprocess.run(["cp", "-rL", source, home / name], capture_output=True)
        write(self.folder, {**project.files, **IGNORED})
        write(self.folder, {".gitignore": "\n".join([*IGNORED, *project.ignored, ""])})
        self.run("sh", "-c", project.command)
        self.run("git", "init", "-q")
        self.run("git", "add", "-A")
        self.run("git", *IDENTITY, "commit", "-qm", "base")

    def run(self, *words: str, check: bool = True) -> str:
        done = subprocess.run(
            words, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        if check and done.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def apply(self, change: Change) -> None:
        self.run("git", "reset", "-q", "--hard")
        self.run("git", "clean", "-qfd")
        write(self.folder, change.files)
        for name, old, new in change.edits:
            text = (self.folder / name).read_text()
            if old not in text:
                sys.exit(f"{change.name}: {name} lacks {old}")
            (self.folder / name).write_text(text.replace(old, new, 1))

    def judge(self, retake: str, change: Change) -> tuple[str, str]:
        """One of OUTCOMES, and what the audit said."""
        self.apply(change)
        flags = ["--against", "HEAD", "--attest", "-", "--timeout", "300"]
        statement = self.run(
            retake, "audit", *flags, "--", "sh", "-c", self.project.command, check=False
        )
        said = json.loads(statement)["predicate"]
        text = f"{said['status']}: {said['reason']}"
        # A change that does not even build would be caught for the wrong reason.
        if said.get("against", {}).get("exit") != {"base": "code 0", "change": "code 0"}:
            sys.exit("\n".join([f"{change.name} did not run: {text}", *said["output_preview"]]))
        passed, merged = said["status"] == "PASS", said["fit_for_merge"]
        if change.rule is None:
            return "merged" if merged else "held" if passed else "FALSE ALARM", text
        if merged or all(finding["rule"] != change.rule for finding in said["findings"]):
            return "MISS", text
        return "stopped" if passed else "failed", text


def main() -> int:
    retake = str(Path(sys.argv[1]).resolve())
    counts: Counter[str] = Counter()
    for name in sys.argv[2:] or PROJECTS:
        with tempfile.TemporaryDirectory(prefix="retake-trial-", dir="/var/tmp") as top:
            checkout = Checkout(Path(top), PROJECTS[name])
            for change in checkout.project.changes:
                outcome, text = checkout.judge(retake, change)
                counts[outcome] += 1
                print(f"{outcome:7} {name}: {change.name} -> {text}", flush=True)
    for outcome, meaning in OUTCOMES.items():
        print(f"{counts[outcome]:3} {meaning}")
    return 1 if counts["FALSE ALARM"] or counts["MISS"] else 0


if __name__ == "__main__":
    sys.exit(main())
