"""cram files, whose verdicts must be those of Debian's cram3."""

import shutil
import subprocess
from pathlib import Path

import pytest
from suite_helpers import report_of

EXAMPLES = Path("/usr/share/doc/python3-cram/examples")
needs_cram = pytest.mark.skipif(not shutil.which("cram3"), reason="cram3 is not installed")

PASSING = {
    "state": (
        "  $ mkdir d; cd d; A=1\n  $ f() {\n  >   echo $A\n"
        "  > }\n  $ f; basename $PWD\n  1\n  d\n"
    ),
    "alias": "  $ alias hi='echo hello'\n  $ hi there\n  hello there\n",
    "sourced": (
        '  $ . "$TESTDIR/setup.sh"\n  $ greet\n  hi\n' '  $ "$TESTDIR/../build/tool"\n  built\n'
    ),
    "status": "  $ false\n  [1]\n  $ echo $?\n  0\n",
    "order": "  $ echo a; echo b >&2; echo c\n  a\n  b\n  c\n",
    "missing": "  $ true\n  $ no-such-program\n  /bin/sh: 4: no-such-program: not found\n  [127]\n",
    "spanning": "  $ if true; then\n  $ echo a\n  a\n  $ fi\n",
    "trap": "  $ trap 'echo bye; echo' EXIT\nProse\n  bye\n",
    "exit": "  $ echo a\n  a\n  $ exit 3\n\nProse\n",
    "returns": "  $ printf 'a\\r\\nb\\rc\\n'\n  a\\r (esc)\n  b\\r (no-eol) (esc)\n  c\n",
    "unicode": "  $ echo é; echo é\n  é\n  \\xc3\\xa9 (esc)\n",
    "bytes": "  $ printf 'a\\377\\0\\n'\n  a\\377\\x00 (esc)\n  $ echo '\udcff'\n  \\xff (esc)\n",
    "tab": "  $ printf 'a\\tb\\n'\n  a\tb\n  $ printf 'a\\tb\\n'\n  a\\\\tb \\(esc\\) (re)\n",
    "python": (
        "  $ echo ab; echo aa; echo b; echo ac\n  a(?!c). (re)\n"
        "  (.)\\1 (re)\n  a{,2}b\\Z (re)\n  a|x (re)\n"
    ),
    "glob": "  $ echo 'a*b.c'; printf x\n  a\\*?.* (glob)\n  ? (no-eol) (glob)\n",
    "braces": "  $ echo '{{home}} {{{{ ${a}'\n  {{home}} {{{{ ${a}\n",
    "numbers": (
        "  $ echo $$ $PWD\n  \\d+ /.*/numbers.t (re)\n"
        '  $ test -d "$TMPDIR" -a "$TESTSHELL" = /bin/sh\n'
    ),
    "token": (
        "  $ printf 'Bearer %s%s\\n' abcdefgh1234 ABCDEFGH5678\n"
        "  Bearer abcdefgh1234ABCDEFGH5678\n"
    ),
    "deep": "  $ mkdir -p $(seq -s/ 30); head -c 11000000 /dev/zero > big\n",
    "path": "  $ mytool\n  mine\n",
    "exit-before-the-last": "  $ exit\n  $ false\n",
    "prose": "No command at all.\n",
    "crlf": "  $ echo a\r\n  a\r\n",
}
FAILING = {
    "changed": "  $ echo a; echo b; echo c\n  [a-z] (re)\n  x\n  ? (glob)\nProse\n",
    "silent": "  $ false\n",
    "wrong-status": "  $ (exit 2)\n  [1]\n",
    "no-eol": "  $ printf a\n  a\n",
    "blank": "  $ echo 'a '\n  a\n",
    "dots": "  $ seq 3\n  ...\n",
    "anchor": "  $ echo a\n  ^a$ (re)\n",
    "bad-re": "  $ echo a\n  +++( (re)\n",
    "partial": "  $ echo ab\n  a (re)\n",
    "gap": "  $ echo a\n\n  a\n",
    "indented-prose": "  Indented prose\n  $ true\n",
    "prompt": "  $ echo '$ rm x'; echo '> y'\n",
    "early": "  $ exit\n  $ true\n  $ true\n",
    "set-e": "  $ set -e\n  $ false\n  [1]\n  $ true\n",
}
SKIPPED = {"skip": "  $ echo a\n  b\n  $ exit 80\n  $ false\n", "empty": ""}


def verdicts(project, *arguments):
    report = report_of(project, *arguments, status=None)
    return {Path(it["id"]).stem: it["status"] for it in report["scenarios"]}


def verdicts_of_cram(project, folder):
    options = {"cwd": project.folder, "env": project.environment, "capture_output": True}
    lines = subprocess.run(["cram3", "-qv", folder], **options).stdout.decode().splitlines()
    pairs = [line.split(": ") for line in lines if ".t: " in line]
    return {Path(path).stem: word.replace("empty", "skipped") for path, word in pairs}


@pytest.fixture
def suite(project):
    for name, text in {**PASSING, **FAILING, **SKIPPED}.items():
        project.write(f"tests/{name}.t", text.encode(errors="surrogateescape"))
    project.write("tests/setup.sh", "greet() { echo hi; }")
    project.write("build/tool", "#!/bin/sh\necho built\n", mode=0o755)
    tools = project.write("../tools/mytool", "#!/bin/sh\necho mine\n", mode=0o755).parent
    project.environment["PATH"] += f":{tools}"
    project.write("retake.yaml", "include: tests/*.t")
    return project


@needs_cram
def test_verdicts_are_those_of_cram(suite):
    groups = {"passed": PASSING, "failed": FAILING, "skipped": SKIPPED}
    expected = {name: verdict for verdict, group in groups.items() for name in group}
    assert verdicts_of_cram(suite, "tests") == expected
    assert verdicts(suite) == expected


@needs_cram
@pytest.mark.skipif(not EXAMPLES.is_dir(), reason="cram's examples are not installed")
def test_the_examples_of_cram(project):
    folder = shutil.copytree(EXAMPLES, project.folder / "examples")
    ours = verdicts(project, *folder.glob("*.t"))
    assert ours == verdicts_of_cram(project, "examples") and ours["test"] == ours["env"] == "passed"


@needs_cram
def test_an_update_passes_in_cram_and_keeps_what_still_holds(suite):
    unfinished = {"early", "set-e"}
    suite.retake("test", "-u", status=1)
    for found in (verdicts(suite), verdicts_of_cram(suite, "tests")):
        assert {name for name, verdict in found.items() if verdict == "failed"} == unfinished
    assert suite.read("tests/changed.t") == FAILING["changed"].replace("  x\n", "  b\n")
    for name, text in {
        **PASSING,
        **SKIPPED,
        **{name: FAILING[name] for name in unfinished},
    }.items():
        assert (suite.folder / f"tests/{name}.t").read_bytes() == text.encode(
            errors="surrogateescape"
        )
    assert not list(suite.folder.glob("tests/*.json"))


def test_a_failure_shows_the_file_and_review_accepts_it(any_user_project):
    project = any_user_project
    project.write("a.t", b"Title\n  $ echo new\n  old\n")
    assert "-  old\n  +  new\n" in project.retake("test", "a.t", status=1).stdout
    assert "1 accepted" in project.retake("review", input="a\n").stdout
    assert project.read("a.t") == "Title\n  $ echo new\n  new\n"
    project.retake("test", "--report", "tap=a.t", status=2)


def test_a_search_takes_only_what_is_included(project):
    project.write("t/perl.t", "use Test::More;\n")
    project.write("cram/a.t", b"  $ true\n")
    project.write("cram/slow.t", b"  $ false\n")
    project.retake("test", status=2)
    project.write("retake.yaml", "include: [cram/, '!slow.t']")
    assert verdicts(project) == verdicts(project, "cram") == {"a": "passed"}
    project.write("retake.yaml", "include: [cram/a.t, crma/*.t]")
    assert "matches crma/*.t" in project.retake("test", status=2).stderr


def test_the_shell_and_the_programs_can_be_chosen(project):
    project.write("a.t", b"    $ [[ a == a ]] && tool\n    built\n")
    project.write("new", "#!/bin/sh\necho built\n", mode=0o755)
    project.write(".cramrc", "[cram]\nindent = 4\nshell = bash\n")
    project.retake("test", "a.t", "--program", "tool=./new")
    project.write("retake.yaml", "defaults: {interpreter: sh, programs: {tool: ./new}}")
    assert "[[: not found" in project.retake("test", "a.t", status=1).stdout


def test_a_file_saved_with_crlf_is_told_so(project):
    project.write("it.t", b"Title:\r\n\r\n  $ false\r\n  [1]\r\n")
    assert "lines end in CR LF" in project.retake("test", "it.t", status=1).stdout
