"""Archives, databases, git's index, bulky files and the identity of presets, by real programs."""

import json
import shutil

import pytest

KEY = "Zq7Lm2Xv9Rt4" + "Bn6Kp1Wd8Hs3Fy5Gc0Ja"
# The files get another time in each run.
FILES = """mkdir src; cat {{scenario_dir}}/input > src/é.txt; printf '\\0bin' > src/b; ln -s b src/c
           touch -h -d @$((1000000000 + $(od -An -N3 -tu4 /dev/urandom))) src/* src; """
TABLE = "create table users(id integer primary key, name text, score real, photo blob)"


def piped(script, **keys):
    return {"script": script, "stdio": "pipes", **keys}


def python(code, **keys):
    return {"script": code, "interpreter": ["python3"], "stdio": "pipes", **keys}


def files_of(capture):
    return {effect["path"]: effect["after"] for effect in capture["filesystem_effects"]}


def diff_after_change(project, scenario, old="one\n", new="two\n"):
    """The scenario repeats, and then fails once its input changes."""
    project.write("input", old)
    project.scenario(scenario)
    project.retake("test", "-u", "--repeat", "3")
    project.write("input", new)
    return project.retake("test", status=1).output


@pytest.mark.parametrize(
    "command",
    [
        "tar cf out src",
        "tar czf out src",
        "tar --format=pax -cJf out src",
        "tar cjf out src",
        "tar --zstd -cf out src",
        "zip -qry out.zip src",
        "gzip -c src/é.txt > out",
        "gzip src/é.txt; ar rcU out src/é.txt.gz",
    ],
)
def test_an_archive_is_compared_by_its_members(project, command):
    for word, program in {"cJf": "xz", "cjf": "bzip2", "zstd": "zstd", "zip ": "zip"}.items():
        if word in command and not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    diff = diff_after_change(project, piped(f"{FILES}{command}; rm -r src"))
    assert "| one" in diff and "| two" in diff


def test_a_listing_has_names_modes_links_and_no_secret(project):
    project.write("input", f"password={KEY[::-1]}\n")
    script = FILES + "echo $MY_TOKEN > src/t; tar czf out src; rm -r src"
    outcome = project.run(piped(script, inherit_environment=["MY_TOKEN"]), env={"MY_TOKEN": KEY})
    text = files_of(outcome.json())["out"]["text"]
    assert text[:3] == ["<gzip>", "<tar archive>", "src/: directory, mode 0755"]
    assert text[3].startswith("src/b: file, mode 0644, 4 bytes, sha256 ")
    assert text[4:] == [
        "src/c: symlink to b",
        "src/t: file, mode 0644",
        "  | <secret:MY_TOKEN>",
        "src/é.txt: file, mode 0644",
        "  | password=<redacted>",
        "",
    ]


def test_a_damaged_or_huge_archive_is_compared_by_its_bytes(project):
    script = """seq 9999 | gzip -n | head -c 500 > cut.gz; gzip -n < /dev/null > empty.gz
                head -c 10000000 /dev/zero | gzip -n > part
                for i in $(seq 30); do cat part; done > bomb.gz; rm part"""
    files = files_of(project.capture(piped(script)))
    assert files["cut.gz"]["size"] == 500 and "text" not in files["cut.gz"]
    assert files["empty.gz"]["text"] == ["<gzip>", "content: file", ""]
    assert "over 256 MiB" in files["bomb.gz"]["text"][0]


def test_a_database_whose_rows_lie_outside_their_page_is_compared_by_its_bytes(project):
    code = """import sqlite3
db = sqlite3.connect("app.db", isolation_level=None)
db.executescript("pragma page_size=512; create table t(a); insert into t values(1)")
with open("app.db", "r+b") as file:
    file.seek(512 + 8); file.write((100).to_bytes(2, "big"))  # The row's place, and then its head.
    file.seek(512 + 100); file.write(bytes([42, 1, 2, 92]))
    file.seek(512 + 3); file.write((2).to_bytes(2, "big"))  # A second row, whose place is 0."""
    assert "text" not in files_of(project.capture(python(code)))["app.db"]


@pytest.mark.parametrize("ending", ["db.close()", "os._exit(0)"])
@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_database_is_compared_by_its_rows(project, journal, ending):
    code = f"""import os, sqlite3
db = sqlite3.connect("app.db", isolation_level=None)
db.execute("pragma journal_mode={journal}")
db.execute("{TABLE}")
name = open("{{{{scenario_dir}}}}/input").read()
db.execute("insert into users values(1, ?, 1.5, x'00ff')", [name])
db.execute("insert into users values(2, hex(randomblob(99)), 0, null)")
db.execute("delete from users where id = 2")
{ending}"""
    diff = diff_after_change(project, python(code), "ann", "bob")
    for name in ("ann", "bob"):
        assert f"users | id=1 name='{name}' score=1.5 photo=x'00ff'" in diff


def test_a_database_holds_no_secret(project):
    code = """import secrets, sqlite3
db = sqlite3.connect("app.db", isolation_level=None)
db.execute("create table t(password, settings)")
settings = '{"token": "%s"}' % secrets.token_hex()
db.execute("insert into t values(?, ?)", [secrets.token_hex(8), settings])"""
    text = files_of(project.capture(python(code)))["app.db"]["text"]
    assert text[2] == """t | password='<redacted>' settings='{"token": "<redacted>"}'"""


@pytest.mark.parametrize("setting", ["", "-c index.version=4", "sha256"])
def test_gits_index_is_compared_by_what_is_staged(project, setting):
    init = "git init -q" + (" --object-format=sha256" if setting == "sha256" else "")
    git = "git " + setting.replace("sha256", "")
    script = f"""{init}; mkdir d; touch d/one d/two d/base d/later
                 {git} add d/base d/$(cat {{{{scenario_dir}}}}/input); git add -N d/later"""
    diff = diff_after_change(project, piped(script))
    assert ".git/index" in diff and "d/one: mode 100644" in diff and "d/two: mode 100644" in diff
    assert "intent to add" in project.read("it.baseline.json")


def test_a_bulky_file_has_an_excerpt_and_a_change_in_its_middle_fails(project):
    script = "{ seq 800000; cat {{scenario_dir}}/input; seq 800000; } > big"
    assert "big" in diff_after_change(project, piped(script))
    state = files_of(json.loads(project.read("it.baseline.json")))["big"]
    assert state["size"] > 10_000_000 and len(state["text"]) == 22
    assert state["text"][0] == "1" and state["text"][-2] == "800000"
    assert state["text"][10].startswith("<1599981 lines left out")


def test_a_bulky_folder_is_one_effect_and_a_change_in_it_is_named(project):
    code = """import os
for package in range(110):
    folder = f"app/node_modules/p{package}" + "/deep" * (20 if package == 0 else 1)
    os.makedirs(folder)
    for number in range(100):
        open(f"{folder}/{number}.js", "w").write("x")
open("app/node_modules/p77/deep/5.js", "w").write(open("{{scenario_dir}}/input").read())
open("app/report", "w").write("fine")"""
    assert "p77/" in diff_after_change(project, python(code))
    baseline = project.read("it.baseline.json")
    assert list(files_of(json.loads(baseline))) == ["app", "app/node_modules", "app/report"]
    assert len(baseline) < 100_000


def test_a_python_package_is_the_same_in_each_sandbox_mode(project):
    script = """mkdir bin a-1.dist-info; echo "#!$PWD/bin/python" > bin/a
                sha256sum bin/a > a-1.dist-info/RECORD"""
    project.scenario(piped(script))
    project.retake("test", "-u")
    project.retake("test", "--sandbox", "off")


def test_a_version_1_baseline_takes_files_as_bytes(project):
    script = "git init -q; echo a | gzip -n > a.gz; git add a.gz; seq 20000 > long"
    project.scenario(piped(script))
    project.write("it.baseline.json", {**VERSION_1, "filesystem_effects": []})
    project.retake("test", status=1)
    kept = next((project.folder / ".retake").rglob("*capture*.json"))
    files = files_of(json.loads(kept.read_text()))
    assert "text" not in files["a.gz"] and "text" not in files["long"]
    assert ".git/HEAD" in files and ".git/index" not in files


VERSION_1 = {
    "format": "retake.capture",
    "schema_version": 1,
    "normalization": {"paths": True, "pids": True, "ports": True, "tokens": True},
    "exit": {"code": 0, "signal": None, "reason": "exited"},
    "streams": {"stdout": [], "stderr": []},
}
NEW_ID = "$(cat /proc/sys/kernel/random/uuid)"


@pytest.mark.parametrize("second", ["echo $x", "echo $x > out", "touch $x"])
def test_one_uuid_twice_differs_from_two(project, second):
    script = f"a={NEW_ID}; b={NEW_ID}; eval x=$(cat {{{{scenario_dir}}}}/input); echo $a; {second}"
    scenario = piped(script, normalization={"presets": ["uuid"]})
    assert "<uuid-2>" in diff_after_change(project, scenario, "$a", "$b")


def test_files_that_are_named_by_uuids_repeat(project):
    script = f"""for i in 1 2 3 4 5; do id={NEW_ID}; echo same > $id; echo $id >> list; done
                 for i in 1 2 3; do touch other-{NEW_ID}; done"""
    project.scenario(piped(script, normalization={"presets": ["uuid"]}))
    project.retake("test", "-u", "--repeat", "10")
    assert '"path": "<uuid-5>"' in project.read("it.baseline.json")
