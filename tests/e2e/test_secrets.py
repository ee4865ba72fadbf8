"""Secrets that nobody declared, parts of secrets, and baselines that already hold one."""

import json
import sys

import pytest
from harness import REPOSITORY, RETAKE, screen, transcript

sys.path.insert(0, str(REPOSITORY / "tools"))
import measure_secrets  # noqa: E402

KEY = "Zq7Lm2Xv9Rt4" + "Bn6Kp1Wd8Hs3Fy5Gc0Ja"
OTHER_KEY = "Ue4Tb8Ni1Mo5" + "Cr9Vx2Ly6Pk3Qw7Dz0Sg"
REPORTS = [f"--report={kind}=report.{kind}" for kind in ("json", "junit", "html", "tap", "github")]


def piped(script, **keys):
    return {"script": script, "stdio": "pipes", **keys}


def assert_nowhere(project, secret, *outputs, but=()):
    files = [path for path in project.top.rglob("*") if path.is_file() and path.name not in but]
    for text in [*outputs, *(path.read_text(errors="replace") for path in files)]:
        for start in range(len(secret) - 7):
            assert secret[start:][:8] not in text


@pytest.mark.parametrize("name", ["MY_API_TOKEN", "DB_PASSWORD", "APP_SECRET", "STRIPE_KEY"])
@pytest.mark.parametrize("passed", [False, True])
def test_a_variable_is_a_secret_by_its_name(project, name, passed):
    keys = {} if passed else {"inherit_environment": [name]}
    flags = ["--pass-env", name] if passed else []
    project.scenario({"script": f"echo got ${name} | tee out", **keys})
    failed = project.retake("test", *flags, *REPORTS, env={name: KEY}, status=1)
    assert_nowhere(project, KEY, failed.output)
    project.retake("test", "-u", *flags, env={name: KEY})
    assert f"got <secret:{name}>" in project.read("it.baseline.json")
    project.retake("test", *flags, env={name: OTHER_KEY})


def test_a_copy_under_a_secret_name_is_a_secret(project):
    keys = {"inherit_environment": ["CI_X"], "environment": {"API_KEY": "{{env.CI_X}}"}}
    capture = project.capture(piped("echo $API_KEY", **keys), env={"CI_X": KEY})
    assert capture["streams"]["stdout"][0] == "<secret:API_KEY>"


def test_only_the_password_of_an_inherited_url_goes(project):
    script = 'echo $DATABASE_URL; x=${DATABASE_URL%@*}; echo "${x##*:}"'
    scenario = piped(script, inherit_environment=["DATABASE_URL"])
    capture = project.capture(scenario, env={"DATABASE_URL": f"postgres://app:{KEY}@db.test/a"})
    assert capture["streams"]["stdout"][:2] == ["postgres://app:<redacted>@db.test/a", "<redacted>"]


def test_a_generated_secret_goes_from_every_place_and_the_run_repeats(project):
    script = """new=$(head -c 18 /dev/urandom | base64 | tr +/ ab)
                printf '[oauth]\\nclient_secret = %s\\n' $new > app.ini
                echo made $new; echo $new > copy; sh -c 'sleep 20; true' sh --password $new &"""
    project.scenario({"script": script, "observe": "trace"})
    project.retake("test", "-u", "--repeat", "3")
    baseline = project.read("it.baseline.json")
    assert "client_secret = <redacted>" in baseline and "made <redacted>" in baseline


@pytest.mark.parametrize("width", [7, 12])
def test_a_shortened_or_wrapped_secret_goes(project, width):
    script = f"""printf '%.16s...\\n' $KEY
                 echo $KEY | fold -w {width} | xargs printf '| key | %s | ok |\\n'; read line"""
    keys = {"inherit_environment": ["KEY"], "secret_aliases": ["KEY"]}
    scenario = {"script": script, "steps": [{"snapshot": "table"}], **keys}
    outcome = project.run(scenario, env={"KEY": KEY})
    rows = ["<secret:KEY:part>..."] + ["| key | <secret:KEY:part> | ok |"] * (32 // width + 1)
    assert screen(outcome.json(), "table") == transcript(outcome.json()) == rows
    assert_nowhere(project, KEY, outcome.output)


def test_a_secret_that_a_program_cut_in_its_own_arguments_goes(project):
    # As mkdir -p does for a moment, this leaves a NUL in place of the slash.
    project.write(
        "cut.py",
        """
        import ctypes, sys
        start, end = map(int, open("/proc/self/stat").read().split()[47:49])
        ctypes.memset(start + ctypes.string_at(start, end - start).rindex(b"/"), 0, 1)
        print("cut", flush=True)
        sys.stdin.read()
        """,
    )
    secret = "Made-up/" + "s3cret+Value"
    command = ["python3", "{{scenario_dir}}/cut.py", "{{env.KEY}}"]
    keys = {"inherit_environment": ["KEY"], "secret_aliases": ["KEY"], "idle_timeout_ms": 1000}
    steps = [{"wait": "cut"}, {"wait": "never", "timeout_ms": 300}]
    outcome = project.run(
        {"command": command, "steps": steps, **keys}, env={"KEY": secret}, status=1
    )
    assert "<secret:KEY:part> <secret:KEY:part>" in outcome.output
    assert "Made-up" not in outcome.output and "s3cret" not in outcome.output


@pytest.mark.parametrize(
    "old, new",
    [
        ("Bearer authentication-required", "Bearer authentication-unnecessary"),
        ("sk-learn-compatible-estimator-api", "sk-learn-compatible-estimator-abi"),
        ('{"password": "is too short"}', '{"password": "is too long"}'),
    ],
)
def test_a_change_in_prose_fails(project, old, new):
    project.scenario(piped("cat {{scenario_dir}}/text"))
    project.write("text", old)
    project.retake("test", "-u")
    project.write("text", new)
    assert new in project.retake("test", status=1).output


def test_a_value_that_the_scenario_spells_is_compared(project):
    script = 'echo "password=$DB_PASSWORD"; echo "Authorization: Bearer $TOKEN"'
    capture = project.capture(piped(script, environment={"DB_PASSWORD": "hunter2", "TOKEN": KEY}))
    assert capture["streams"]["stdout"][:2] == ["password=hunter2", f"Authorization: Bearer {KEY}"]


@pytest.mark.parametrize("now", [KEY, OTHER_KEY])
@pytest.mark.parametrize("stdio", ["terminal", "pipes"])
def test_an_old_baseline_with_a_secret_fails_without_showing_it(project, now, stdio):
    keys = {"script": "echo using $MY_TOKEN | tee out; echo done", "stdio": stdio}
    project.scenario({**keys, "environment": {"MY_TOKEN": KEY}})
    project.retake("test", "-u")
    assert KEY in project.read("it.baseline.json")

    project.scenario({**keys, "inherit_environment": ["MY_TOKEN"]})
    failed = project.retake("test", *REPORTS, env={"MY_TOKEN": now}, status=1)
    reviewed = project.retake("review", input="s\n")
    for outcome in (failed, reviewed):
        assert "the baseline holds a secret, at it.baseline.json:" in outcome.output
    assert_nowhere(project, KEY, failed.output, reviewed.output, but=["it.baseline.json"])
    assert "replace the secret" in project.retake("test", "-u", env={"MY_TOKEN": now}).output
    assert_nowhere(project, KEY)


def version_1_baseline(*stdout):
    return {
        "format": "retake.capture",
        "schema_version": 1,
        "normalization": {"paths": True, "pids": True, "ports": True, "tokens": True},
        "exit": {"code": 0, "signal": None, "reason": "exited"},
        "streams": {"stdout": [*stdout, ""], "stderr": []},
        "filesystem_effects": [],
    }


def test_a_version_1_baseline_without_a_secret_still_passes(project):
    script = "echo Bearer $MY_TOKEN; echo Bearer authentication-required"
    project.scenario(piped(script, inherit_environment=["MY_TOKEN"]))
    project.write("it.baseline.json", version_1_baseline("Bearer <redacted>", "Bearer <redacted>"))
    project.retake("test", env={"MY_TOKEN": KEY})
    project.retake("test", "-u", env={"MY_TOKEN": KEY})
    stdout = json.loads(project.read("it.baseline.json"))["streams"]["stdout"]
    assert stdout[:2] == ["Bearer <secret:MY_TOKEN>", "Bearer authentication-required"]


def test_a_password_that_only_a_version_1_baseline_has_is_not_shown(project):
    project.scenario(piped("echo connected"))
    project.write("it.baseline.json", version_1_baseline(f"postgres://app:{KEY}@db.test/a"))
    failed = project.retake("test", *REPORTS, status=1)
    assert "holds a secret" in failed.output and "app:<redacted>@db.test" in failed.output
    assert_nowhere(project, KEY, failed.output, but=["it.baseline.json"])


def test_a_refusal_in_the_log_has_no_secret(project):
    policy = {"blocked_argument_patterns": ["^Zq|env"], "audit_log": str(project.top / "log.jsonl")}
    project.write("policy.json", policy)
    keys = {"command": ["echo", "{{env.MY_TOKEN}}"], "inherit_environment": ["MY_TOKEN"]}
    outcome = project.run(keys, "--policy", "policy.json", env={"MY_TOKEN": KEY}, status=3)
    assert "refused" in (project.top / "log.jsonl").read_text()
    assert_nowhere(project, KEY, outcome.output)


def test_the_command_line_of_an_audit_is_not_taken_for_public(project):
    words = ["echo", "--password", KEY, f"postgres://app:{OTHER_KEY}@db.test/a", KEY[::-1]]
    files = ["-o", "capture.json", "--attest", "attestation.json", "--report", "sarif=audit.sarif"]
    outcome = project.retake("audit", *files, "--", *words, env={"MY_TOKEN": KEY[::-1]})
    assert "postgres://app:<redacted>@db.test" in project.read("attestation.json")
    for secret in (KEY, OTHER_KEY, KEY[::-1]):
        assert_nowhere(project, secret, outcome.output)


def test_record_makes_variables_of_the_secrets_in_a_command_and_at_a_prompt(project):
    script = 'printf "API key: "; read key; echo "$key" "$@"'
    words = ["sh", "-c", script, "sh", "--token", KEY, KEY[::-1]]
    env = {"MY_TOKEN": KEY[::-1]}
    outcome = project.retake("record", "--", *words, input=OTHER_KEY + "\n", env=env)
    assert "RETAKE_PASSWORD_3" in project.read("sh.retake.yaml")
    for secret in (KEY, OTHER_KEY, KEY[::-1]):
        assert_nowhere(project, secret, outcome.output)


def test_made_up_secrets_leak_only_where_nothing_names_them():
    samples = measure_secrets.samples(seed=1)
    leaks = measure_secrets.find_leaks(RETAKE, samples)
    unnamed = (measure_secrets.TOKEN_PLACES[-1], measure_secrets.PASSWORD_PLACES[-1])
    assert len(samples) > 250 and leaks
    assert [one.text for one in leaks if one.place not in unnamed] == []
