"""What the tests of `retake audit` share."""

import subprocess

import pytest

IDENTITY = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
COMMIT = " ".join(["git", *IDENTITY, "commit -q --allow-empty -m more"])


def git(project, *arguments, cwd=None):
    # The folder may belong to the user that retake runs as.
    (project.home / ".gitconfig").write_text("[safe]\ndirectory = *\n")
    return subprocess.run(
        ["git", *IDENTITY, *arguments],
        cwd=cwd or project.folder,
        env=project.environment,
        check=True,
        capture_output=True,
        text=True,
    ).stdout.strip()


def commit_all(project):
    git(project, "init", "-q")
    git(project, "add", "-A")
    git(project, "commit", "-qm", "state")


def make_repository(project):
    project.write("notes.txt", "one\n")
    project.write(".gitignore", "build/\n*.log\n")
    project.write("kept.log", "tracked, though ignored\n")
    git(project, "init", "-q")
    git(project, "add", "-f", "kept.log")
    commit_all(project)
    return project


def auditable(project):
    """The project as a repository. Skips the test where no audit can run."""
    if project.retake("audit", "--", "true", status=None).status == 3:
        pytest.skip("this host does not allow the full sandbox")
    return make_repository(project)


def audit(project, *arguments, status=1, **options):
    arguments = ("audit", "--report", "json=-", *arguments)
    return project.retake(*arguments, status=status, **options).json()


def audit_line(project, line, *flags, **options):
    return audit(project, *flags, "--", "sh", "-c", line, **options)


def rules(summary):
    return {finding["rule"] for finding in summary["findings"]}


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def messages(summary):
    return [finding["message"] for finding in summary["findings"]]


def attest(project, line, *flags, status=0, **options):
    arguments = ["audit", "--attest", "-", *flags, "--", "sh", "-c", line]
    return project.retake(*arguments, status=status, **options).json()["predicate"]
