"""Working on tests: --watch, review on a terminal, `git diff`, and importing tapes."""

import json
import os
import select
import signal
import subprocess
import termios

import pytest
import yaml
from harness import screen
from suite_helpers import echo


class Session:
    """retake on a terminal of its own."""

    def __init__(self, project, *arguments):
        self.master, self.slave = os.openpty()
        self.found = termios.tcgetattr(self.slave)
        ends = {name: self.slave for name in ("stdin", "stdout", "stderr")}
        self.child = project.start(
            *arguments, prefix=["setsid", "-c"], env={"NO_COLOR": "1", "TERM": "dumb"}, **ends
        )
        self.unread = ""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.child.kill()
        self.child.wait()
        os.close(self.master)
        os.close(self.slave)

    def read_until(self, text):
        while text not in self.unread:
            assert select.select([self.master], [], [], 60)[0], self.unread
            self.unread += os.read(self.master, 65536).decode(errors="replace")
        shown, _, self.unread = self.unread.partition(text)
        return shown

    def press(self, keys):
        os.write(self.master, keys.encode())

    def round(self):
        """The scenarios of the next round of --watch, with their results."""
        lines = [line.split() for line in self.read_until("Ctrl+C ends").splitlines()]
        results = [
            (words[1].split(".")[0], words[0])
            for words in lines
            if words and words[0] in ("ok", "updated", "FAIL", "INVALID")
        ]
        return list(dict.fromkeys(results))


def replace(project, name, content, mode=None):
    """In one step, so that no round sees half of it."""
    project.write("../next", content, mode).rename(project.folder / name)


def test_watch_reruns_what_changed_with_failures_first(project):
    project.write("tool", "#!/bin/sh\necho one\n", mode=0o755)
    project.write("data/in.txt", "one")
    project.write("lib.sh", "echo one")
    project.scenario({"programs": {"tool": "./tool"}, "shell": ["tool"]}, "a")
    project.scenario({"files": {"d": {"from": "data"}}, "command": "cat d/in.txt"}, "b")
    project.scenario({"script": ". {{scenario_dir}}/lib.sh"}, "c")
    project.retake("test", "-u")
    with Session(project, "test", "--watch") as session:
        assert session.round() == [("a", "ok"), ("b", "ok"), ("c", "ok")]
        replace(project, "tool", "#!/bin/sh\necho one # again\n", mode=0o755)
        assert session.round() == [("a", "ok")]
        replace(project, "data/in.txt", "two")
        assert session.round() == [("b", "FAIL")]
        replace(project, "lib.sh", "echo 'one'")
        assert session.round() == [("c", "ok")]
        replace(project, "retake.yaml", "defaults: {name: x}")
        assert session.round() == [("b", "FAIL"), ("a", "ok"), ("c", "ok")]
        replace(project, "d.retake.yaml", "comand: 'true'")
        assert session.round() == [("d", "INVALID")]
        replace(project, "d.retake.yaml", "command: 'true'\nbaseline: false")
        assert session.round() == [("d", "ok")]
        session.press("\x03")
        assert session.child.wait(60) == 1


def test_watch_is_not_set_off_by_what_it_writes(project):
    project.write("real/log", "")
    project.scenario({"working_directory": "real", "script": "date +%N >> log"}, "a")
    project.scenario({"script": "test -d {{scenario_dir}}"}, "sub/b")
    with Session(project, "test", "--watch", "-u", "--report", "json=sub/report.json") as session:
        assert session.round() == [("a", "updated"), ("sub/b", "updated")]
        replace(project, "c.retake.yaml", "command: 'true'")
        assert session.round() == [("c", "updated")]
        session.child.send_signal(signal.SIGTERM)
        assert session.child.wait(60) == 0


def test_review_takes_one_key_and_restores_the_terminal(project):
    for name in "abcd":
        echo(project, name)
    project.retake("test", status=1)
    with Session(project, "review") as session:
        for keys in ("a", "xr", "S", "\x1b[A"):
            session.read_until("[q]uit? ")
            session.press(keys)
        session.child.send_signal(signal.SIGTERM)
        assert session.child.wait(60) == -signal.SIGTERM
        assert termios.tcgetattr(session.slave) == session.found
    assert [path.name for path in project.folder.glob("*.baseline.json")] == ["a.baseline.json"]
    with Session(project, "review") as session:
        assert "[1/2] c.retake.json" in session.read_until("[q]uit? ")
        session.press("\x03")
        session.read_until("0 accepted, 0 rejected, 2 skipped")


def test_git_diff_shows_screens_and_hides_no_change(project):
    def git(*words):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.test"]
        options = {"cwd": project.folder, "env": project.environment, "text": True}
        return subprocess.check_output(["git", *identity, *words], **options)

    def record(word="one", colour=31, saved="kept"):
        script = f"printf '\\033[{colour}m{word}\\033[m'; echo {saved} > file; read a"
        project.scenario({"script": script, "terminal": {"columns": 8, "rows": 2}, "steps": []})
        project.retake("test", "-u")
        return git("diff", "--", "it.baseline.json")

    git("init", "-q")
    project.write(".gitattributes", "*.baseline.json diff=retake\n")
    git("config", "diff.retake.textconv", f"{project.retake_path} show --format git")
    record()
    git("add", ".")
    git("commit", "-qm", "first")
    assert "│two     │" in record(word="two") and "┌────────┐" in record(word="two")
    assert "green" in record(colour=32)
    assert "│lost" in record(saved="lost")
    project.write("it.baseline.json", "<<<<<<< ours\n")
    assert "+<<<<<<< ours" in git("diff")


TAPE = """
# A comment
Output demo.gif
Require sort
Set FontSize 20 Set Width 900
Set Theme { "name": "Made up",
  "black": "#000000" }
Set TypingSpeed 50 ms
Env GREETING "hello {{home}}"
Source setup.tape
Type@10ms "sort -r fruit.txtxx" Backspace@5ms 2 Sleep 1s Enter
Sleep 500ms
Copy 'echo "$GREETING"'
Paste Enter
Wait+Screen@5s /hello\\s/
Screenshot shots/greeted.png
Type `sleep 600` Enter Sleep 2 Ctrl+C
Type mytool Enter
Sleep .5
"""


def test_a_tape_becomes_a_scenario_without_sleeps(project):
    project.write("demos/demo.tape", TAPE)
    project.write("demos/setup.tape", 'Hide\nType "clear" Enter Sleep 1\nShow\n')
    project.write("fruit.txt", "apple\npear\n")
    tools = project.write("../tools/mytool", "#!/bin/sh\necho mine\n", mode=0o755).parent
    project.environment["PATH"] += f":{tools}"
    told = project.retake("import", "demos/demo.tape").stderr
    for dropped in (
        "demo.tape:2:1: dropped Output",
        "dropped 5 Sleeps",
        "dropped Set Theme, TypingSpeed",
    ):
        assert dropped in told
    written = yaml.safe_load(project.read("demos/demo.retake.yaml"))
    assert [step["snapshot"] for step in written["steps"] if "snapshot" in step] == [
        "pause-1",
        "pause-2",
        "greeted",
    ]
    project.retake("test", "-u")
    project.retake("test", "--repeat", "3")
    baseline = json.loads(project.read("demos/demo.baseline.json"))
    assert screen(baseline, "pause-2") == ["> sort -r fruit.txt", "pear", "apple", ">"]
    assert "hello {{home}}" in screen(baseline, "greeted") and "mine" in screen(baseline, "final")
    assert "exists" in project.retake("import", "demos/demo.tape", status=2).stderr
    project.retake("import", "demos/demo.tape", "--force")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_tape_as_an_editor_saved_it(project, encoding):
    project.write("a.tape", 'Type "é"\r\nCtrl+Alt+]\r\nShift+Tab # why\r\n'.encode(encoding))
    steps = yaml.safe_load(project.retake("import", "a.tape", "-o", "-").stdout)["steps"]
    assert steps == [{"type": "é"}, {"press": "Ctrl+Alt+]"}, {"press": "Shift+Tab"}]


@pytest.mark.parametrize(
    "tape, told",
    [
        ('Type "a"\nenter', 'a.tape:2:1: unknown command "enter"; did you mean "Enter"?'),
        ("Sleep soon", "a.tape:1:1: expected a time"),
        ("Enter 99999999999999999999", "up to 10000"),
        ("Wait /(/", "a.tape:1:1: "),
        ("Source a.tape", "does a tape source itself?"),
        ("Source none.tape", "does not exist"),
        ("Output a.gif", "types nothing"),
    ],
)
def test_a_wrong_tape_is_refused(project, tape, told):
    project.write("a.tape", tape)
    assert told in project.retake("import", "a.tape", status=2).stderr
    assert not (project.folder / "a.retake.yaml").exists()


@pytest.mark.parametrize("keys", [{}, {"stdio": "pipes"}, {"shell": ["cat in"], "command": None}])
def test_unordered_lines_are_a_multiset(project, keys):
    def result(text, *flags, unordered=("lines",), **more):
        given = {"files": {"in": text}, "normalization": {"unordered": unordered}}
        project.scenario({"command": "cat in", **keys, **given, **more})
        return project.retake("test", *flags, status=None).status

    assert result("b\na\nb\n", "-u") == 0
    first = project.read("it.baseline.json")
    assert result("b\nb\na\n", expect={"contains": "b\nb\na"}) == 0
    for changed in ("a\na\nb\n", "a\nb\n", "a\nb\nb", "a\nb\nb\n\n"):
        assert result(changed) == 1
    assert result("b\nb\na\n", limits={"output_bytes": 3}) == 4
    assert result("b\nb\na\n", unordered=[]) == 1
    (project.folder / "it.baseline.json").unlink()
    assert result("a\nb\nb\n", "-u") == 0 and project.read("it.baseline.json") == first


def test_repeat_proposes_unordered_lines(project):
    project.scenario({"shell": ["seq 100 | shuf"]})
    assert "unordered: [lines]" in project.retake("test", "--repeat", "2", status=1).stdout


@pytest.mark.parametrize(
    "scenario",
    [
        {"command": "python3 -m mine"},
        {"command": "python -m mine"},
        {"script": "import mine", "interpreter": "python3"},
        {"programs": {"python3": "venv/bin/python3"}, "command": "python3 -m mine"},
        {"programs": {"python3": "venv/bin/python3"}, "script": "python3 -m mine"},
    ],
)
def test_the_python_of_a_virtual_environment_finds_its_packages(project, scenario):
    venv = project.folder / "venv"
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "mine.py").write_text("print('from the venv')")
    if "programs" not in scenario:
        project.environment["PATH"] = f"{venv}/bin:{project.environment['PATH']}"
    project.run({**scenario, "expect": {"contains": ["from the venv"], "exit_code": 0}})
