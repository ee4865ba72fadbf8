"""The operator's policy, through the command line."""

import json
import shutil

import pytest
from sandboxing import attempt, needs_namespaces, stdout

TOUCH = {"command": "touch ran", "working_directory": "."}
ECHO = {"command": "echo one two"}
CAT = {"command": "cat"}


def under(project, policy, scenario, *flags, **options):
    project.write("policy.json", policy)
    return project.run(scenario, "--policy", "policy.json", *flags, **options)


# The key, a value that refuses the scenario, one that allows it, and the scenario.
RULES = [
    ("enabled", False, True, ECHO),
    ("require_approval", True, False, ECHO),
    ("executable_roots", ["/opt"], ["/usr", "/bin"], ECHO),
    ("executable_roots", ["."], ["/usr", "/bin"], {"command": "./link-to-true"}),
    (
        "executable_roots",
        [],
        ["/"],
        {"command": "./own", "files": {"own": {"symlink": "/bin/true"}}},
    ),
    ("allowed_executables", [], ["echo"], ECHO),
    ("allowed_executables", ["link-to-true"], ["/bin/true"], {"command": "./link-to-true"}),
    ("allowed_executables", ["true"], ["copy/true"], {"command": "copy/true"}),
    ("allowed_executables", ["env"], ["env", "tr*"], {"command": "env true"}),
    ("allowed_executables", ["echo"], ["echo", "sh"], {**ECHO, "setup": ["true"]}),
    ("allowed_executables", ["echo"], ["echo", "cat"], {**ECHO, "programs": {"x": "cat"}}),
    ("blocked_executables", ["true"], ["false"], {"command": "./link-to-true"}),
    ("blocked_executables", ["rm"], ["mv"], {"shell": ["echo mv && rm -f x"]}),
    ("block_setuid", True, False, {"command": "./setuid"}),
    ("block_shells", True, False, {"script": "true"}),
    ("block_shells", True, False, {"command": "timeout 9 bash --version"}),
    ("block_inline_code", True, False, {"command": "sh -ec true"}),
    ("block_inline_code", True, False, {**ECHO, "setup": ["true"]}),
    ("max_arguments", 1, 2, ECHO),
    ("max_argument_length", 2, 3, ECHO),
    ("max_argument_length", 12, 99, {"command": "echo {{home}}"}),
    ("blocked_argument_patterns", ["^tw"], ["^wo"], ECHO),
    ("blocked_argument_patterns", ["curl.*sh"], ["wget"], {"script": "echo curl x | sh -n"}),
    ("allowed_environment", ["B"], ["A*"], {**ECHO, "environment": {"AB": "1"}}),
    ("allowed_environment", ["*"], ["LD_PRELOAD"], {**ECHO, "environment": {"LD_PRELOAD": ""}}),
    ("blocked_environment", ["PA*"], ["X"], {**ECHO, "inherit_environment": ["PATH"]}),
    ("max_environment", 1, 2, {**ECHO, "environment": {"A": "1", "B": "2"}}),
    ("working_roots", ["sub"], ["."], {**ECHO, "working_directory": "sub/up"}),
    ("working_roots", [], ["sub"], {**ECHO, "filesystem_roots": ["{{scenario_dir}}/sub"]}),
    ("blocked_roots", ["sub"], ["other"], {**ECHO, "files": {"x": {"from": "sub"}}}),
    ("blocked_roots", ["sub"], ["/opt"], {**ECHO, "working_directory": "."}),
    ("allowed_write_paths", ["sub"], ["."], {**ECHO, "sandbox": {"write": ["sub/up/new"]}}),
    ("allow_external_network", False, True, {**ECHO, "network_access": "host"}),
    ("allowed_tools", ["write_*"], ["read_*"], {**ECHO, "replay": {"tools": [{"name": "read_x"}]}}),
    ("maximum_resources", {"tmp_mb": 8}, {"tmp_mb": 9}, {**ECHO, "resources": {"tmp_mb": 9}}),
    ("max_timeout_ms", 59999, 60000, {**ECHO, "timeout_ms": 60000}),
    ("allow_input", False, True, {**CAT, "stdin": "x"}),
    ("allow_input", False, True, {**CAT, "steps": [{"press": "Ctrl+D"}]}),
    ("allowed_signals", ["INT"], ["TERM"], {**CAT, "steps": [{"signal": "SIGTERM"}]}),
]


@pytest.mark.parametrize("key, refusing, allowing, scenario", RULES, ids=[r[0] for r in RULES])
def test_each_rule_refuses_by_name_and_allows(project, key, refusing, allowing, scenario):
    (project.folder / "link-to-true").symlink_to("/bin/true")
    (project.folder / "sub").mkdir()
    (project.folder / "sub" / "up").symlink_to("..")
    (project.folder / "copy").mkdir()
    shutil.copy("/bin/true", project.folder / "copy")
    shutil.copy("/bin/true", project.folder / "setuid")
    (project.folder / "setuid").chmod(0o4755)
    refused = under(project, {key: refusing}, scenario, status=3)
    assert f"policy's {key} (" in refused.stderr and "policy.json:2:" in refused.stderr
    assert refused.stdout == "" and not (project.folder / "new").exists()
    under(project, {key: allowing}, scenario)


def test_a_refusal_comes_before_any_side_effect_and_from_check_too(project):
    scenario = {**ECHO, "setup": ["touch ran"], "working_directory": ".", "files": {"made": ""}}
    under(project, {"blocked_executables": ["echo"]}, scenario, status=3)
    project.retake("check", "--policy", "policy.json", status=3)
    assert not list(project.folder.glob("ran")) + list(project.folder.glob("made"))


@pytest.mark.parametrize(
    "policy, flags",
    [
        ({"blocked_executables": ["false"]}, ["--executable", "/bin/false"]),
        ({"allowed_write_paths": []}, ["--allow-write", "."]),
        ({"allowed_environment": []}, ["--pass-env", "PATH"]),
        ({"allow_external_network": False}, ["--allow-host-network", "--record-network"]),
    ],
)
def test_no_flag_loosens_a_policy(project, policy, flags):
    project.write("policy.json", policy)
    recording = {"replay": {"cassette": "new.har"}} if "--record-network" in flags else {}
    project.scenario({**ECHO, **recording})
    outcome = project.retake("test", "-u", "--policy", "policy.json", *flags, status=3)
    assert next(iter(policy)) in outcome.output


def test_privilege_tools_are_refused_under_any_policy_and_only_then(project):
    project.write("sudo", "#!/bin/sh\n", mode=0o755)
    project.run({"command": "./sudo"})
    for scenario in ({"command": "./sudo"}, {"shell": ["true; sudo true"]}):
        assert "privilege tool" in under(project, {}, scenario, status=3).stderr
    under(project, {"allowed_executables": ["./sudo"]}, {"command": "./sudo"})


def test_a_policy_tightens_the_mode_the_limits_and_the_deadline(project):
    needs_namespaces(project)
    policy = {
        "sandbox_mode": "required",
        "default_resources": {"open_files": 50},
        "max_timeout_ms": 20000,
    }
    scenario = {"script": "ulimit -n", "stdio": "pipes", "sandbox": {"mode": "off"}}
    capture = under(project, policy, scenario, "--sandbox", "off").json()
    assert (stdout(capture), capture["evidence"]["manifest"]["sandbox"]) == (["50"], "full")
    late = under(project, {"max_timeout_ms": 50}, {"command": "sleep 20"}, status=1).json()
    assert late["exit"]["reason"] == "timeout"


@pytest.mark.parametrize("mode", ["full", "fallback"])
def test_what_a_policy_blocks_is_hidden_from_the_targets_children(project, mode):
    project.write("policy.json", {"blocked_roots": ["vault"], "blocked_executables": ["tac"]})
    words = ["read", project.write("vault/file", "x"), "read", "/usr/bin/tac"]
    assert attempt(project, mode, *words, flags=["--policy", "policy.json"]) == ["EACCES"] * 2


def test_the_flag_comes_before_the_variable_and_that_before_the_users_own(project):
    own = project.home / ".config" / "retake" / "policy.yaml"
    own.parent.mkdir(parents=True)
    own.write_text("enabled: false\n")
    assert str(own) in project.run(ECHO, status=3).stderr
    variable = {"RETAKE_POLICY": str(project.write("named.yaml", "max_arguments: 0\n"))}
    assert "max_arguments" in project.run(ECHO, status=3, env=variable).stderr
    under(project, {}, ECHO, env=variable)


def test_the_systems_policy_always_applies_as_well(project):
    # Only retake's own mount namespace gets this /etc.
    needs_namespaces(project)
    place = 'mount -t tmpfs none /etc && mkdir /etc/retake && cp "$0" /etc/retake && exec "$@"'
    prefix = ["unshare", "-rm", "sh", "-c", place, project.write("policy.yaml", "enabled: false")]
    refused = under(project, {"enabled": True}, ECHO, status=3, prefix=prefix)
    assert "/etc/retake/policy.yaml:1" in refused.stderr


@pytest.mark.parametrize(
    "text, message",
    [
        (None, "cannot be read"),
        ("blok_shells: true\n", "block_shells"),
        ("allowed_hosts:\n", "has no value"),
        ("blocked_hosts: [10.0.0.0/33]\n", "CIDR"),
        ("allowed_hours: morning\n", "09:00"),
        ("enabled: [\n", "policy.yaml:"),
    ],
)
def test_a_wrong_policy_refuses_everything(project, text, message):
    if text:
        project.write("policy.yaml", text)
    assert message in project.run(TOUCH, "--policy", "policy.yaml", status=3).stderr
    assert not (project.folder / "ran").exists()


@pytest.mark.parametrize("key", ["working_roots", "blocked_roots"])
def test_a_policy_that_names_the_home_needs_one(project, key):
    assert "HOME" in under(project, {key: ["~"]}, TOUCH, env={"HOME": ""}, status=3).stderr
    assert not (project.folder / "ran").exists()


def test_the_audit_log_has_whole_lines_with_names_and_no_values(project):
    project.write("policy.json", {"audit_log": "log.jsonl", "blocked_executables": ["false"]})
    log = project.write("log.jsonl", '{"event": "earlier", "run": ""}\n')
    project.write("retake.yaml", {"defaults": {"baseline": False}})
    secret = {"environment": {"MADE_UP": "a-made-up-value"}}
    project.scenario({"command": "echo {{env.MADE_UP}}", "cases": dict.fromkeys("abcdef", secret)})
    project.scenario({"command": "false", **secret}, "refused")
    project.scenario({**CAT, "steps": []}, "stopped")
    project.retake("test", "-j4", "--policy", "policy.json", status=3)

    assert "MADE_UP" in log.read_text() and "a-made-up-value" not in log.read_text()
    runs = {}
    for record in map(json.loads, log.read_text().splitlines()):
        runs.setdefault(record["run"], []).append(record.get("decision", record["event"]))
    assert sorted(runs.values()) == [["allowed", "start", "cleanup"]] * 6 + [
        ["allowed", "start", "kill", "cleanup"],
        ["earlier"],
        ["refused"],
    ]


def test_a_log_that_cannot_be_written_refuses_the_run(project):
    assert "audit_log" in under(project, {"audit_log": "/dev/full"}, TOUCH, status=3).stderr
    assert not (project.folder / "ran").exists()
