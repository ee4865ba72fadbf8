"""`retake audit --against`, with patches, exceptions and the comment for a pull request."""

import hashlib
import json
import os
import subprocess

import pytest
from auditing import (
    attest,
    audit,
    audit_line,
    auditable,
    commit_all,
    files_of,
    git,
    messages,
    rules,
)

NOISE = """
    mktemp -p . > /dev/null; mktemp -d -p /tmp > /dev/null; : > run-$(date +%s%N).txt
    echo >> notes.txt; curl -s http://old.example.test/ > /dev/null
    """


@pytest.fixture
def repository(project):
    return auditable(project)


def change(project, before, after, name="check.sh"):
    project.write(name, before)
    commit_all(project)
    project.write(name, after)


def against(project, *flags, **options):
    return audit(project, "--against", "HEAD", *flags, "--", "sh", "check.sh", **options)


def test_what_the_base_does_too_is_not_new(any_user_project):
    project = auditable(any_user_project)
    change(project, NOISE, NOISE + "echo more\n")
    before = files_of(project.top)
    summary = against(project, status=0)
    assert (summary["reason"], summary["findings"]) == ("no new findings", [])
    assert not any(summary["against"]["new"].values()) and not any(
        summary["against"]["gone"].values()
    )
    assert len(summary["against"]["known_findings"]) == 5
    assert files_of(project.top) == before


def test_each_kind_of_behaviour_is_told_as_new_or_gone(repository):
    new = """
        cat ~/.netrc > /dev/null; echo > made.txt; getent hosts new.example.test
        python3 -c 'import socket; socket.create_server(("127.0.0.1", 8123))'
        sleep 20 > /dev/null 2>&1 &
        exit 3
        """
    change(repository, "curl -s http://old.example.test/; echo >> notes.txt", new)
    summary = against(repository)
    added, gone = summary["against"]["new"], summary["against"]["gone"]
    assert {"cat", "getent", "python3"} <= set(added["programs"]) and gone["programs"] == ["curl"]
    assert (added["hosts"], gone["hosts"]) == (["new.example.test"], ["old.example.test"])
    assert (added["files_written"], gone["files_written"]) == (["made.txt"], ["notes.txt"])
    assert added["credentials_read"] == ["~/.netrc"]
    assert (added["ports"], added["leftovers"]) == (["tcp 127.0.0.1:8123"], ["sleep 20"])
    assert summary["against"]["exit"] == {"base": "code 0", "change": "code 3"}
    assert rules(summary) == {
        "credential-read",
        "network-attempt",
        "tree-modified",
        "leftover-process",
    }
    assert rules(gone) == {"network-attempt", "tree-modified"}


def test_one_more_temporary_file_is_new(repository):
    change(repository, "mktemp -p .\n", "mktemp -p .; mktemp -p .\n")
    assert len(against(repository)["findings"]) == 1


def test_a_leak_fails_although_the_base_has_it(repository):
    change(repository, "cat ~/.netrc\n", "cat ~/.netrc\ntrue\n")
    assert rules(against(repository)) == {"secret-leak"}


def test_a_failure_of_both_sides_is_not_new_and_not_merged(repository):
    change(repository, "exit 1\n", "true; exit 1\n")
    predicate = attest(repository, "sh check.sh", "--against", "HEAD")
    assert predicate["merge_blockers"] == ["the command fails on both sides"]


def test_the_base_has_its_own_files_and_head_and_the_same_ignored_ones(repository):
    repository.write("was/file", "x")
    repository.write("becomes", "x")
    commit_all(repository)
    base = git(repository, "rev-parse", "HEAD")
    git(repository, "rm", "-rq", "was", "becomes")
    for name in ("was", "becomes/folder", "new/deep/file", "notes.txt", "build/dependency"):
        repository.write(name, "changed")
    commit_all(repository)
    repository.write("untracked", "x")
    line = "git status --short; git rev-parse HEAD; ls -F . was build; cat notes.txt"
    audit_line(repository, line, "--against", "HEAD~", "--base-output", "../base.json", status=0)
    shown = repository.retake("show", "../base.json").stdout.split()
    listing = [
        base,
        ".:",
        "becomes",
        "build/",
        "kept.log",
        "notes.txt",
        "was/",
        "build:",
        "dependency",
        "was:",
        "file",
        "one",
    ]
    assert (
        shown[shown.index(base) :][: len(listing)] == listing
        and "??" not in shown
        and "M" not in shown
    )


def test_a_stale_build_does_not_spare_the_change(repository):
    change(repository, "true\n", "echo > ~/.profile\n", name="step.sh")
    repository.write("build/done", "")
    os.utime(repository.folder / "step.sh", (1, 1))
    summary = audit_line(
        repository, "test build/done -nt step.sh || sh step.sh", "--against", "HEAD"
    )
    assert "startup-file" in rules(summary)


def test_a_command_that_the_base_lacks_is_new_in_all(repository):
    repository.write("new.sh", "#!/bin/sh\necho > made\n", mode=0o755)
    summary = audit(repository, "--against", "HEAD", "--", "./new.sh")
    assert (summary["against"]["exit"]["base"], messages(summary)) == (
        "not started",
        ["created made"],
    )


def test_the_attestation_binds_both_runs(repository):
    change(repository, "echo old\n", "echo new\n")
    flags = "--against HEAD --attest ../a.json -o ../new.json --base-output ../old.json".split()
    repository.retake("audit", *flags, "--", "sh", "check.sh")
    statement = json.loads(repository.read("../a.json"))
    digests = {subject["name"]: subject["digest"]["sha256"] for subject in statement["subject"]}
    assert (
        digests["base-capture"]
        == hashlib.sha256(repository.read("../old.json").encode()).hexdigest()
    )
    predicate = statement["predicate"]
    assert (
        predicate["against"]["commit"]
        == predicate["source"]["base"]
        == git(repository, "rev-parse", "HEAD")
    )
    assert predicate["fit_for_merge"] and predicate["source"]["files_in_diff"] == 1
    verify = ["verify", "../a.json", "--capture", "../new.json", "--base-capture"]
    repository.retake(*verify, "../old.json")
    repository.retake(*verify, "../new.json", status=1)


def test_edits_of_tests_are_listed_and_weakening_ones_are_not_merged(repository):
    repository.write("tests/test_a.py", "assert 1\n")
    repository.write("tests/test_b.py", "assert 2\n")
    commit_all(repository)
    repository.write("tests/test_a.py", "assert 1\nassert 3\n")
    repository.write("tests/test_c.py", "assert 4\n")
    assert attest(repository, "true", "--against", "HEAD")["fit_for_merge"]
    repository.write("tests/test_b.py", "assert True\n")
    repository.write("pytest.ini", "[pytest]\n")
    predicate = attest(repository, "true", "--against", "HEAD")
    assert {edit["path"]: edit["edit"] for edit in predicate["against"]["test_edits"]} == {
        "pytest.ini": "configured",
        "tests/test_a.py": "extended",
        "tests/test_b.py": "rewritten",
        "tests/test_c.py": "added",
    }
    assert predicate["merge_blockers"] == ["the change may weaken the tests"]


def test_an_ignored_file_cannot_steer_the_tests_unseen(repository):
    repository.write(".gitignore", "conftest.py\n")
    repository.write("conftest.py", "")
    predicate = attest(repository, "true", "--against", "HEAD")
    assert messages(predicate) == ["configured tests in conftest.py"]


def test_a_build_that_renews_other_outputs_is_not_new(repository):
    repository.write("build/a.o", "")
    repository.write("build/b.o", "")
    change(repository, "echo > build/a.o\n", "echo > build/b.o; rm build/a.o\n")
    assert against(repository, status=0)["findings"] == []


def test_the_bases_scenarios_run_against_what_the_change_builds(any_user_project):
    project = auditable(any_user_project)
    build = "mkdir -p build; cp tool.sh build/tool; chmod +x build/tool"
    project.write("tool.sh", "#!/bin/sh\necho right\n")
    project.write("build/tool", "#!/bin/sh\necho right\n", mode=0o755)
    project.write("spec/it.retake.yaml", "programs: {tool: ../build/tool}\nshell: [tool]\n")
    project.write("spec/broken.retake.yaml", "shell: ['true']\n")
    project.retake("test", "-u", "spec/it.retake.yaml")
    project.write(".gitignore", "build/\n.retake/\n")
    commit_all(project)
    summary = audit_line(project, build, "--against", "HEAD", status=0)
    assert summary["against"]["scenarios"] == {"run": 2, "failed": 0}

    project.write("tool.sh", "#!/bin/sh\necho wrong\n")
    project.write(
        "spec/it.baseline.json", project.read("spec/it.baseline.json").replace("right", "wrong")
    )
    project.write("retake.yaml", "defaults: {compare: {ignore: [terminal]}}\n")
    before = files_of(project.folder)
    summary = audit_line(project, build, "--against", "HEAD")
    assert summary["against"]["scenarios"] == {"run": 2, "failed": 1}
    assert (summary["findings"][0]["rule"], summary["findings"][0]["path"]) == (
        "scenario-failed",
        "spec/it.retake.yaml",
    )
    assert files_of(project.folder) == before


def test_the_signing_key_is_hidden_from_the_bases_scenarios(repository):
    key = repository.folder / "signer"
    subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", key], check=True)
    peek = "grep -q PRIVATE {{scenario_dir}}/signer; echo $?"
    repository.scenario({"shell": [peek], "expect": {"baseline": False, "contains": "0"}})
    repository.write(".gitignore", "signer\n")
    commit_all(repository)
    flags = ["--against", "HEAD", "--attest", "../a.json"]
    assert "it.retake.json" not in str(audit_line(repository, "true", *flags, status=0))
    summary = audit_line(repository, "true", *flags, "--key", "signer", status=0)
    assert "it.retake.json, which does not pass on the base either" in summary["not_observed"]


def test_the_patch_is_one_that_git_applies(repository):
    app = repository.write("app/old", "old\n").parent
    repository.write("app/tool", "x\n")
    commit_all(repository)
    line = (
        "printf two >> ../notes.txt; rm old; chmod +x tool; printf '\\0\\1' > 'a b.bin'; "
        ": > empty; ln -s tool link; mkdir -p d/é build; echo x > d/é/f; echo x > build/out"
    )
    audit_line(repository, line, "--patch", "../../run.patch", cwd=app)
    git(repository, "apply", "../run.patch")
    git(repository, "add", "-A")
    applied = git(repository, "write-tree")
    assert not (app / "build").exists()
    git(repository, "reset", "-q", "--hard")
    subprocess.run(["sh", "-c", line], cwd=app, check=True)
    git(repository, "add", "-A")
    assert git(repository, "write-tree") == applied


def test_the_comment_is_short_and_captured_text_stays_text(repository):
    change(repository, "true\n", "for i in $(seq 100); do : > f$i; done; : > '@me `x` <img>'\n")
    flags = ["--against", "HEAD", "--report", "markdown=-"]
    comment = repository.retake("audit", *flags, "--", "sh", "check.sh", status=1).stdout
    assert comment.startswith("### retake audit: FAIL\n") and len(comment.splitlines()) < 30
    assert "`` created @me `x` <img> ``" in comment


EXCEPTION = "[{rule: network-attempt, host: ok.example.test, reason: our own registry}]"
CALL = "curl -s http://ok.example.test/ > /dev/null\n"


def test_an_exception_counts_only_from_the_base_and_is_attested(repository):
    change(repository, "true\n", CALL)
    repository.write("retake-audit.yaml", f"exceptions: {EXCEPTION}\n")
    assert "network-attempt" in rules(against(repository))
    git(repository, "add", "retake-audit.yaml")
    git(repository, "commit", "-qm", "accept")
    assert "network-attempt" in rules(audit_line(repository, CALL))
    predicate = attest(repository, "sh check.sh", "--against", "HEAD")
    (used,) = predicate["exceptions"]
    assert (used["reason"], len(used["findings"]), predicate["fit_for_merge"]) == (
        "our own registry",
        1,
        True,
    )
    repository.write("check.sh", CALL + CALL.replace("ok.", "other."))
    assert [finding["host"] for finding in against(repository)["findings"]] == [
        "other.example.test"
    ]


def test_only_the_operators_policy_has_exceptions(repository):
    for path, status in (("../policy.yaml", 0), ("policy.yaml", 1)):
        repository.write(path, f"audit_exceptions: {EXCEPTION}\n")
        audit_line(repository, CALL, "--policy", path, status=status)


@pytest.mark.parametrize(
    "text, message",
    [
        ("{rule: git-hook, reason: x}", "needs a path, a host or a program"),
        ("{rule: git-hook, path: '**', reason: x}", "matches anything"),
        ("{rule: git-hook, path: a}", "reason"),
        ("{rule: secret-leak, path: a, reason: x}", "rule"),
    ],
)
def test_a_broad_exception_is_bad_input(repository, text, message):
    repository.write("retake-audit.yaml", f"\ufeffexceptions:\r\n  - {text}\r\n".encode())
    commit_all(repository)
    outcome = repository.retake("audit", "--against", "HEAD", "--", "true", status=2)
    assert "retake-audit.yaml:2:" in outcome.stderr and message in outcome.stderr
