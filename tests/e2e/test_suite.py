"""Many scenarios: selection, order, stopping, workers, review and shards."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pexpect
import pytest
from suite_helpers import echo, hang, processes_naming, report_of, statuses, stdout_in, wait_until

NO_BASELINE = {"baseline": False, "exit_code": 0}


def listed(project, *flags, **options):
    return project.retake("test", "--list", *flags, **options).stdout.split()


def test_selection_by_path_case_filter_and_tag(project):
    echo(project, "b/deep", tags=["slow"], name="The deep one")
    echo(project, "a", tags=["quick"], cases={"y": {"tags": ["slow", "quick"]}, "x": {}})
    for passed_over in (".hidden/c", "node_modules/d"):
        echo(project, passed_over)
    project.write("other.yaml", "command: ls\n")
    x, y, deep = "a.retake.json#x", "a.retake.json#y", "b/deep.retake.json"

    assert listed(project) == [x, y, deep]
    assert listed(project, project.folder / "b", "./b/", "other.yaml") == [deep, "other.yaml"]
    assert listed(project, y) == [y]
    assert listed(project, "--filter", "deep one") == [deep]
    assert listed(project, "--filter", "^x$") == [x]
    assert listed(project, "--tag", "slow") == [y, deep]
    assert listed(project, "--tag", "quick", "--skip-tag", "slow") == [x]
    for nothing in (["--filter", "zebra"], ["--tag", "zebra"], ["a.retake.json#z"], [project.home]):
        project.retake("test", *nothing, status=2)


def test_a_suite_exits_with_the_lowest_status_and_runs_all_that_it_can(project):
    echo(project, "good", expect=NO_BASELINE)
    echo(project, "skipped", skip="needs a printer")
    assert "needs a printer" in project.retake("test").stdout
    echo(project, "truncated", limits={"output_bytes": 1})
    project.retake("test", status=4)
    echo(project, "refused", network_access="host")
    project.retake("test", status=3)
    project.scenario("comand: ls\n", "wrong")
    project.retake("test", status=2)
    echo(project, "new")
    assert statuses(report_of(project, status=1)) == {
        "good": "passed",
        "new": "failed",
        "refused": "refused",
        "skipped": "skipped",
        "truncated": "inconclusive",
        "wrong": "invalid",
    }


def test_a_large_baseline_is_judged_as_a_small_one_is(project):
    project.scenario({"command": "seq 100000"})
    project.retake("test", "-u")
    whole = project.read("it.baseline.json")
    assert len(whole) > 1 << 20
    project.retake("test")
    for old, new, status, words in [
        ("\n", "\r\n", 0, "1 passed"),
        ('"77777"', '"changed"', 1, "changed"),
        ('"77777",', "=======", 2, "to replace the baseline"),
    ]:
        project.write("it.baseline.json", whole.replace(old, new).encode())
        assert words in project.retake("test", status=status).output
    project.retake("test", "-u")
    assert project.read("it.baseline.json") == whole

    newer = whole.replace('"schema_version": 2', '"schema_version": 99')
    project.write("it.baseline.json", newer.encode())
    project.retake("test", "-u", status=2)
    assert project.read("it.baseline.json") == newer


def test_two_scenarios_may_not_share_a_baseline(project):
    echo(project, "it")
    project.scenario("command: ls\n")
    assert "also the baseline of it.retake.json" in project.retake("test", "-u", status=2).stderr


def test_results_keep_their_order_when_the_first_ends_last(project):
    shared = project.top / "shared"
    shared.mkdir()
    os.mkfifo(shared / "gate")
    project.scenario({"shell": [f"cat {shared}/gate"]}, "a")
    echo(project, "b")
    project.scenario({"shell": [f"echo > {shared}/gate"]}, "c")
    lines = project.retake("test", "-u", "-j2", "--allow-write", shared).stdout.splitlines()
    assert lines == [f"updated {name}.retake.json" for name in "abc"] + ["3 updated"]


def test_scenarios_that_share_a_real_folder_take_turns_in_order(project):
    (project.folder / "real/inner").mkdir(parents=True)
    (project.folder / "link").symlink_to("real")
    log = project.folder / "real/inner/log"
    places = ["real", "link", "real/inner", "{{scenario_dir}}/real"] * 2
    for number, place in enumerate(places):
        script = f"echo {number} >> {log}; ls -R /usr/include >/dev/null; echo {number} >> {log}"
        project.scenario(
            {"script": script, "working_directory": place, "expect": NO_BASELINE}, f"s{number}"
        )
    project.retake("test", "-j8")
    assert log.read_text().split() == [str(n // 2) for n in range(16)]


def test_failed_reruns_what_failed_until_it_passes(project):
    for name in "abc":
        echo(project, name)
    project.retake("test", "-u", "b.retake.json")
    project.retake("test", status=1)
    assert listed(project, "--failed") == ["a.retake.json", "c.retake.json"]
    project.retake("test", "-u", "a.retake.json")
    assert statuses(report_of(project, "-u", "--failed")) == {"c": "updated"}
    project.retake("test", "--failed", status=2)


def test_the_last_run_is_kept_out_of_git(project):
    echo(project, "it", "kept text")
    project.retake("test", status=1)
    (capture,) = (project.folder / ".retake").glob("*.capture.json")
    assert "kept text" in capture.read_text()
    git = {"cwd": project.folder, "env": project.environment, "text": True}
    subprocess.run(["git", "init", "-q"], check=True, **git)
    assert subprocess.check_output(["git", "status", "-s"], **git) == "?? it.retake.json\n"


def test_fail_fast_cancels_what_runs_and_starts_no_more(project):
    started = hang(project, "a")
    echo(project, "b")
    echo(project, "c")
    report = report_of(project, "--fail-fast", "-j2", status=1)
    assert statuses(report) == {"a": "not_run", "b": "failed", "c": "not_run"}
    assert not started()


@pytest.mark.parametrize("to_group", [True, False])
def test_ctrl_c_still_writes_the_reports(project, to_group):
    echo(project, "a")
    started = hang(project, "b")
    echo(project, "c")
    flags = ["-u", "-j1", "--report", "json=r.json", "--report", "tap=r.tap"]
    with project.start("test", *flags, start_new_session=True) as retake:
        wait_until(started, "the target")
        os.kill(-retake.pid if to_group else retake.pid, signal.SIGINT)
        assert b"interrupted" in retake.communicate(timeout=60)[0]
    assert retake.returncode == 4 and not started()
    report = json.loads(project.read("r.json"))
    assert statuses(report) == {"a": "updated", "b": "not_run", "c": "not_run"}
    assert report["interrupted"] and "Bail out!" in project.read("r.tap")
    project.retake("merge", "r.json", status=4)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGTERM])
def test_a_lost_worker_costs_only_its_scenario(project, fault):
    started = hang(project, "a")
    echo(project, "b")
    with project.start("test", "-u", "-j1", "--report", "json=-") as retake:
        wait_until(started, "the target")
        (worker,) = Path(f"/proc/{retake.pid}/task/{retake.pid}/children").read_text().split()
        os.kill(int(worker), fault)
        report = json.loads(retake.communicate(timeout=60)[0])
    assert retake.returncode == 4
    assert statuses(report) == {"a": "inconclusive", "b": "updated"}
    assert "worker" in report["scenarios"][0]["summary"]
    wait_until(lambda: not started(), "the target's end")
    assert listed(project, "--failed") == ["a.retake.json"]


def test_a_scenario_leaves_nothing_for_the_next_on_its_worker(project):
    probe = "grep -E 'Sig(Ign|Blk)|Cpus_allowed:|Tracer' /proc/self/status; ls /proc/self/fd . ~"
    project.scenario({"script": probe}, "z")
    project.retake("test", "-u")
    echo(project, "a", observe="trace", files={"left": "", "~/left": ""})
    echo(project, "b", clock="2020-01-01T00:00:00Z", random_seed=1, resources={"open_files": 20})
    echo(project, "c", sandbox={"mode": "off"}, replay={"http": [{"path": "/"}]})
    assert statuses(report_of(project, "-uj1"))["z"] == "passed"


def test_workers_die_with_a_killed_retake(project):
    conditions = [hang(project, name) for name in "ab"]
    with project.start("test", "-j2", project.folder) as retake:
        wait_until(lambda: all(started() for started in conditions), "both targets")
        retake.kill()
    wait_until(lambda: not processes_naming(project.top.name), "the end of every process")


def test_progress_and_colour_show_on_a_terminal(project):
    for name in "ab":
        echo(project, name, expect=NO_BASELINE)

    def on_terminal(**variables):
        environment = {**project.environment, "TERM": "xterm", **variables}
        command = f"{project.retake_path} test -j1"
        return pexpect.run(command, cwd=project.folder, env=environment, timeout=60).decode()

    assert "\r[1/2] b.retake.json" in on_terminal() and "\x1b[32mok" in on_terminal()
    assert "\x1b[32m" not in on_terminal(NO_COLOR="1")
    assert "\x1b" not in on_terminal(TERM="dumb")


def test_orphaned_baselines_are_named_and_kept(project):
    echo(project, "it", cases={"stays": {}, "goes": {}})
    gone = echo(project, "gone")
    echo(project, "broken")
    project.write("plain.yaml", "command: ls\n")
    project.retake("test", "-u", ".", "plain.yaml")
    gone.unlink()
    echo(project, "it", cases={"stays": {}})
    orphans = ["gone.baseline.json", "it.goes.baseline.json"]
    assert report_of(project, "--filter", "stays")["orphaned_baselines"] == orphans
    project.write("broken.retake.json", "{")
    errors = project.retake("test", "-u", status=2).stderr
    assert [line.split()[2] for line in errors.splitlines() if "orphan" in line] == orphans
    assert all((project.folder / name).exists() for name in orphans)


def test_review_accepts_rejects_and_skips(project):
    for text in ("old", "new"):
        for name in "abc":
            echo(project, name, text)
        project.retake("test", *(["-u"] if text == "old" else []), status=None)
    outcome = project.retake("review", input="what\naccept\nR\ns\n")
    assert (
        outcome.stdout.count("+new") == 3 and "1 accepted, 1 rejected, 1 skipped" in outcome.stdout
    )
    assert [stdout_in(project, f"{n}.baseline.json")[0] for n in "abc"] == ["new", "old", "old"]
    assert listed(project, "--failed") == ["b.retake.json", "c.retake.json"]
    assert "[1/1] c.retake.json" in project.retake("review").stdout

    accepted = project.read("a.baseline.json")
    (project.folder / "a.baseline.json").unlink()
    project.retake("test", "-u", "a.retake.json")
    assert project.read("a.baseline.json") == accepted


def test_review_offers_neither_a_failed_run_nor_a_stale_one(project):
    echo(project, "failed", expect={"exit_code": 3})
    echo(project, "stale", "one")
    echo(project, "unseen", "first words")
    project.retake("test", status=1)
    echo(project, "stale", "two")
    outcome = project.retake("review", input="a\na\na\n")
    assert "scenario has changed" in outcome.stderr and "+first words" in outcome.stdout
    assert [path.name for path in project.folder.glob("*.baseline.json")] == [
        "unseen.baseline.json"
    ]


def test_shards_divide_the_suite_and_stay_put_when_it_grows(project):
    def shards():
        return [listed(project, "--shard", f"{index}/3") for index in (1, 2, 3)]

    for number in range(30):
        echo(project, f"s{number}")
    before = shards()
    assert sorted(sum(before, [])) == sorted(listed(project)) and all(before)
    added = echo(project, "a").name
    assert [[name for name in shard if name != added] for shard in shards()] == before


SLURM = {"SLURM_ARRAY_TASK_COUNT": 3, "SLURM_ARRAY_TASK_MIN": 10, "SLURM_ARRAY_TASK_STEP": 5}


@pytest.mark.parametrize(
    "flag, variables",
    [
        ("auto", {**SLURM, "SLURM_ARRAY_TASK_ID": 15, "SLURM_ARRAY_TASK_MAX": 20}),
        ("auto", {"CI_NODE_INDEX": 2, "CI_NODE_TOTAL": 3}),
        ("auto", {"TEST_SHARD_INDEX": 1, "TEST_TOTAL_SHARDS": 3, "TEST_SHARD_STATUS_FILE": "told"}),
        ("auto", {"JOB_COMPLETION_INDEX": 1, "JOB_COMPLETIONS": 3}),
        ("auto/3", {"JOB_COMPLETION_INDEX": 1}),
    ],
)
def test_shard_auto_reads_the_scheduler(project, flag, variables):
    echo(project, "it", skip="only the shard matters")
    environment = {name: str(value) for name, value in variables.items()}
    shard = report_of(project, "--shard", flag, env=environment)["shard"]
    assert (shard["index"], shard["count"]) == (2, 3)
    assert (project.folder / "told").exists() == ("TEST_SHARD_INDEX" in variables)


def test_shard_auto_refuses_an_uneven_slurm_array(project):
    variables = {**SLURM, "SLURM_ARRAY_TASK_ID": 10, "SLURM_ARRAY_TASK_MAX": 40}
    environment = {name: str(value) for name, value in variables.items()}
    assert "evenly" in project.retake("test", "--shard", "auto", env=environment, status=2).stderr


def test_merge_gives_the_results_of_one_process_and_needs_each_shard_once(project):
    def results(report):
        return [(r["id"], r["status"], r.get("diff")) for r in report["scenarios"]]

    for name in "abc":
        echo(project, name)
    project.retake("test", "-u")
    echo(project, "b", "changed")
    files = [f"{index}.json" for index in range(1, 6)]
    for index, name in enumerate(files, 1):
        report = report_of(project, "--shard", f"{index}/5", status=None)
        assert report["exit_status"] == int("b" in statuses(report))
        project.write(name, report)
    merged = project.retake("merge", *reversed(files), "--report", "json=-", status=1)
    assert results(merged.json()) == results(report_of(project, status=1))
    assert "+changed" in merged.stderr

    assert "shard 5/5" in project.retake("merge", *files[:4], status=2).stderr
    assert "repeated" in project.retake("merge", *files, "2.json", status=2).stderr
    assert "not a report" in project.retake("merge", "a.baseline.json", status=2).stderr
    project.write("5.json", report_of(project, "--shard", "5/5", "a.retake.json"))
    assert "different selections" in project.retake("merge", *files, status=2).stderr


def test_review_forgets_a_case_that_is_gone(project):
    project.scenario({"command": "true", "cases": {"old": {}}})
    project.retake("test", status=1)
    project.scenario({"command": "true", "cases": {"new": {}}})
    project.retake("test", "-u")
    assert "nothing to review" in project.retake("review").stdout
