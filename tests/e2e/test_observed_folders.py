"""HOME, a real working directory and the temporary folders are observed with nothing configured."""

import json

import pytest

INPUT = "$(cat {{scenario_dir}}/input)"


def piped(script, **keys):
    return {"script": script, "stdio": "pipes", **keys}


def files_of(capture):
    return {effect["path"]: effect["after"] for effect in capture["filesystem_effects"]}


def diff_after_change(project, scenario, old, new, *flags):
    project.write("input", old)
    project.scenario(scenario)
    project.retake("test", "-u", "--repeat", "3", *flags)
    project.write("input", new)
    return project.retake("test", *flags, status=1).output


def test_home_is_compared_by_content(any_user_project):
    script = f"mkdir ~/.config; echo safe={INPUT} > ~/.config/app"
    diff = diff_after_change(any_user_project, piped(script), "true", "false")
    assert "~/.config/app" in diff and "+safe=false" in diff


def test_caches_and_histories_in_home_are_the_exception(project):
    script = (
        "mkdir ~/.npm; date +%N | tee ~/.npm/$$ ~/.app_history ~/app.log ~/.viminfo > /dev/null"
    )
    assert files_of(project.capture(piped(script))) == {
        f"~/{name}": {"type": "file"} for name in (".app_history", ".viminfo", "app.log")
    }
    kept = files_of(project.capture(piped(script, filesystem_names_only=["!~/app.log"])))
    assert "text" in kept["~/app.log"]


@pytest.mark.parametrize("mode", ["preferred", "off"])
def test_a_file_left_in_the_working_directory_fails(any_user_project, mode):
    scenario = piped(f"touch {INPUT}", working_directory=".")
    diff = diff_after_change(any_user_project, scenario, "input", "stray", "--sandbox", mode)
    assert "stray" in diff


def test_a_declared_working_directory_is_listed_once(project):
    capture = project.capture(piped("touch new", working_directory=".", filesystem_roots=["."]))
    assert list(files_of(capture)) == ["root_0:new"]


@pytest.mark.parametrize(
    "folder, mode", [("$TMPDIR", "preferred"), ("$TMPDIR", "off"), ("/tmp", "required")]
)
def test_a_file_left_in_a_temporary_folder_fails(any_user_project, folder, mode):
    project = any_user_project
    if project.run(piped("true"), "--sandbox", mode, status=None).status == 3:
        pytest.skip("the full sandbox is not available")
    script = f"touch {folder}/debug.txt; {INPUT} {folder}/debug.txt"
    diff = diff_after_change(project, piped(script), "rm", "true", "--sandbox", mode)
    assert f"{folder}/debug.txt" in diff


def test_random_names_in_a_temporary_folder_repeat(project):
    script = """touch $(mktemp -d)/inner; mktemp -t build-XXXXXX.log; touch $TMPDIR/job.$$
                python3 -c 'import tempfile; tempfile.mkstemp()'"""
    project.scenario(piped("exec > /dev/null; " + script))
    project.retake("test", "-u", "--repeat", "20")
    names = list(files_of(json.loads(project.read("it.baseline.json"))))
    assert names == ["$TMPDIR/*", "$TMPDIR/build-*.log", "$TMPDIR/job.*", "$TMPDIR/tmp.*"]
    ignored = piped(script, filesystem_ignore=["$TMPDIR/tmp*", "*.log"])
    assert list(files_of(project.capture(ignored))) == ["$TMPDIR/job.*"]


def test_two_megabytes_of_output_are_conclusive(project):
    assert len(project.capture(piped("seq 400000"))["streams"]["stdout"]) == 400_001
