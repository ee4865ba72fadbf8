"""The stored formats: their published schemas, REA's version 2, and files as people save them."""

import json
import os
import shutil

import jsonschema
import pytest
import yaml
from harness import REPOSITORY, corpus, transcript

SAMPLES = REPOSITORY / "tests/formats"
REA_NAMES = ["echo", "files", "http", "input", "resize-signal", "timeout", "websocket"]


class Loader(yaml.SafeLoader):
    """Leaves dates as text, as JSON Schema has no other type for them."""


Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_scalar)


def validator(name):
    schema = json.loads((REPOSITORY / f"schemas/{name}.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def committed(*suffixes):
    for top in ("fixtures", "tests"):
        for folder, folders, names in os.walk(REPOSITORY / top):
            folders[:] = [name for name in folders if name not in ("node_modules", ".retake")]
            yield from (f"{folder}/{name}" for name in names if name.endswith(suffixes))


def problems_in(name, paths):
    schema = validator(name)
    for path in paths:
        with open(path) as file:
            document = json.load(file) if str(path).endswith("json") else yaml.load(file, Loader)
        yield from (f"{path}: {error.message[:200]}" for error in schema.iter_errors(document))


def test_every_example_and_sample_fits_its_published_schema():
    scenarios = list(committed(".retake.yaml", ".retake.yml", ".retake.json"))
    captures = [*committed(".baseline.json"), *SAMPLES.glob("version-*.capture.json")]
    assert scenarios
    assert not [*problems_in("scenario", scenarios), *problems_in("capture", captures)]
    assert not list(problems_in("policy", [SAMPLES / "policy.yaml"]))


@pytest.mark.parametrize(
    "keys",
    [
        {"comand": "x"},
        {"timeout_ms": 0},
        {"steps": [{"ready": False}]},
        {"replay": {"http": [{"path": "/", "status": 99}]}},
        {"cases": {"a": {"terminal": {"colums": 1}}}},
    ],
)
def test_the_schema_and_the_reader_refuse_alike(project, keys):
    scenario = {"command": "true", **keys}
    assert not validator("scenario").is_valid(scenario)
    project.retake("check", project.scenario(scenario), status=2)


@pytest.mark.parametrize(
    "scenario",
    [
        {
            "script": r"printf '\033[1mbold\377\n'; read x; echo $x > new; rm old; read y",
            "files": {"old": {"symlink": "gone"}},
            "steps": [{"type": "a\n"}, {"snapshot": "s"}, {"checkpoint": "c"}],
        },
        {
            "shell": ["curl -s -d x {{http_url}}/a?b=c", "tool; sleep 20 &"],
            "replay": {"http": [{"method": "POST", "path": "/a", "json": [1]}]},
            "command_shims": [{"name": "tool", "routes": [{"exit_code": 1}]}],
        },
        {"script": "(true); seq 1 1000", "observe": "trace", "limits": {"output_bytes": 20}},
    ],
)
def test_real_captures_fit_the_published_schema(project, scenario):
    validator("capture").validate(project.capture(scenario, status=None))


def saved_again(text):
    yield b"\xef\xbb\xbf" + text.encode()
    yield text.replace("\n", "\r\n").encode()
    yield text.replace("\n", "\r\n").encode("utf-16")
    yield ("\ufeff" + text).encode("utf-16-be")


def test_scenarios_and_baselines_mean_the_same_however_they_were_saved(project):
    text = "# é\nscript: |\n  seq 1 40\n  echo é\nstdio: Pipes\n"
    project.scenario(text, "café au lait")
    project.retake("test", "-u")
    baseline = project.read("café au lait.baseline.json")
    commented = [f"// reviewed\n{baseline}".encode(), json.dumps(json.loads(baseline)).encode()]
    scenarios = [*saved_again(text), text.encode(), text.encode()]
    for scenario, saved in zip(scenarios, [*saved_again(baseline), *commented]):
        project.write("café au lait.retake.yaml", scenario)
        project.write("café au lait.baseline.json", saved)
        project.retake("test")
    project.write("café au lait.retake.yaml", text.encode("latin-1"))
    assert "UTF-8" in project.retake("test", status=2).output
    project.write("café au lait.retake.yaml", text.encode("utf-16-le"))
    assert "UTF-16 without a BOM" in project.retake("test", status=2).output


def test_a_newer_baseline_is_refused_by_name_and_kept(project):
    project.scenario("command: 'true'")
    newer = project.write("it.baseline.json", {"format": "retake.capture", "schema_version": 3})
    assert "retake.capture version 3" in project.retake("test", "-u", status=2).output
    assert json.loads(newer.read_text())["schema_version"] == 3


def test_the_frozen_cassette_and_policy_are_still_read(project):
    for name in ("cassette.har", "policy.yaml"):
        shutil.copy(SAMPLES / name, project.folder)
    script = """
        get() { curl -s -H 'Host: api.example.test' "$@"; }
        get "$RETAKE_HTTP_URL/items?page=2"; echo
        get -H 'Content-Type: application/json' -d '{"stream":true}' "$RETAKE_HTTP_URL/chat"
        get "$RETAKE_HTTP_URL/blob" | od -An -tx1
    """
    scenario = {"script": script, "replay": {"cassette": "cassette.har"}}
    lines = transcript(project.capture(scenario, "--policy", "policy.yaml"))
    assert lines == ['{"items":[1]}', "data: one", "", "data: two", "", " 00 ff 61"]


def test_the_frozen_reports_are_still_merged(project):
    shards = sorted((SAMPLES / "report").iterdir())
    flags = ["--report", "json=-", "--report", "html=report.html"]
    merged = project.retake("merge", *shards, *flags, status=1).json()
    frozen = [result for shard in shards for result in json.loads(shard.read_text())["scenarios"]]
    assert merged["scenarios"] == sorted(frozen, key=lambda result: result["id"])
    assert '"place":"transcript"' in project.read("report.html")


def test_the_frozen_attestations_are_still_verified(project):
    shutil.copytree(SAMPLES / "attestation", project.folder, dirs_exist_ok=True)
    flags = ["--key", "key.pub", "--capture", "capture.json", "--require-merge"]
    assert "PASS: no findings" in project.retake("verify", "signed.json", *flags).stdout
    claims = project.retake("verify", "unsigned.json", status=4).stdout
    assert "FAIL: 1 finding" in claims and "no: the status is FAIL; the run changed" in claims


def test_the_frozen_last_run_is_still_reviewed(project):
    shutil.copytree(SAMPLES / "last-run", project.folder, dirs_exist_ok=True)
    (project.folder / "kept").rename(project.folder / ".retake")
    assert project.retake("test", "--failed", "--list").stdout == "it.retake.yaml#one\n"
    assert "1 accepted" in project.retake("review", input="accept\n").stdout
    project.retake("test")


def without(keys, items):
    return [{key: value for key, value in item.items() if key not in keys} for item in items]


def behaviour(capture):
    """What a version 2 capture says, but for times, read boundaries and folders' sizes."""

    def files(records):
        return [{**each, "size": each["type"] != "directory" and each["size"]} for each in records]

    return {
        "output": "".join(frame["data"] for frame in capture["frames"]),
        "exit": {key: value or None for key, value in capture["exit"].items()},
        "protocol": without({"at_ms"}, capture["protocol_events"]),
        "files": [files(capture[key]) for key in ("files_before", "files_after")],
        "effects": without({"before", "after"}, capture["filesystem_effects"]),
        **{key: capture[key] for key in ("normalization", "truncated", "cleanup")},
    }


@pytest.mark.parametrize("name", REA_NAMES)
def test_scenarios_of_rea_agree_with_its_captures(project, name):
    theirs = corpus("rea-v2") / f"{name}.capture.json"
    text = theirs.with_name(f"{name}.scenario.json").read_text()
    folder = project.folder / name
    scenario = project.write(
        "scenario.json", text.replace(f"/path/to/{name}", str(folder)).encode()
    )
    validator("scenario").validate(json.loads(text))

    for form in ("rea-v2", "capture"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        folder.chmod(0o755)
        for stem in ("chmod", "delete", "keep", "modify"):
            project.write(f"{name}/{stem}.txt", f"{stem}\n", 0o644)
        status = 1 if name == "timeout" else 0
        project.retake("run", scenario, "--format", form, "-o", form, status=status)
        project.retake("compare", theirs, form, "--ignore", "process")
    exported, original = json.loads(project.read("rea-v2")), json.loads(theirs.read_text())
    assert list(exported) == list(original)
    assert behaviour(exported) == behaviour(original)


def test_a_run_that_version_2_cannot_describe_is_not_exported(project):
    outcome = project.run({"command": "cat", "steps": []}, "--format", "rea-v2", status=2)
    assert outcome.stdout == "" and "stopped" in outcome.stderr


def test_the_html_report_shows_output_that_differs_from_a_version_2_baseline(project):
    project.run({"command": "echo one"}, "--format", "rea-v2", "-o", "it.baseline.json")
    project.scenario({"command": "echo two"})
    page = project.retake("test", "--report", "html=-", status=1).stdout
    details = json.loads(page.split('id="d0">')[1].split("</script>")[0])
    assert [difference["place"] for difference in details["differences"]] == ["transcript"]


def test_the_frozen_samples_of_version_2_pass_and_open(project):
    shutil.copytree(SAMPLES / "version-2-examples", project.folder, dirs_exist_ok=True)
    assert "5 passed" in project.retake("test", ".", "page.md").stdout
    shown = project.retake("show", SAMPLES / "version-2.capture.json").stdout
    assert all(text in shown for text in ("soon gone", "clipboard: one", "/etc/made-up"))
