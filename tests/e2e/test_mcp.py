"""`retake mcp`, through the official clients and through raw JSON-RPC."""

import http.server
import json
import os
import queue
import shutil
import signal
import ssl
import subprocess
import threading
import time
from pathlib import Path

import pytest
from harness import REPOSITORY, transcript
from mcp_server import STATELESS, serving

TOOLS = "run test compare audit live_start live_step live_stats live_end".split()


@pytest.fixture
def serve(project):
    yield from serving(project)


@pytest.fixture
def receiver():
    """Starts a webhook's receiver on loopback, and gives its port and what it gets."""
    alerts = queue.Queue()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            alerts.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)

    def start(tls=None):
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server.server_port, alerts

    yield start
    server.shutdown()
    server.server_close()


def summaries(result):
    return "\n".join(problem["summary"] for problem in result["problems"])


def is_running(marker):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if marker.encode() in path.read_bytes():
                return True
        except OSError:
            pass
    return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("era", ["stateless", "handshake"])
def test_the_official_clients_can_use_it(project, era):
    modules = Path(os.environ.get("RETAKE_NODE_MODULES", REPOSITORY / "fixtures/node_modules"))
    if not (modules / "@modelcontextprotocol/client").is_dir():
        pytest.skip("the npm packages of fixtures/ are not installed; ./dev test installs them")
    policy = project.write("policy.yaml", "{max_concurrent_runs: 1, allow_sampling: true}")
    client = [shutil.which("node"), Path(__file__).with_name("mcp_client.mjs"), modules, era]
    seen = json.loads(
        subprocess.check_output(
            [*client, project.retake_path, "mcp", "--policy", policy],
            cwd=project.folder,
            env=project.environment,
            timeout=120,
        )
    )
    assert seen["tools"] == TOOLS
    assert seen["unapproved"]["isError"]
    assert transcript(seen["run"]["structuredContent"]["capture"]) == ["hello"]
    assert seen["step"]["structuredContent"]["screen"]["lines"] == ["name? Ada", "hi Ada"]
    assert seen["end"]["structuredContent"]["capture"]["exit"]["reason"] == "stopped"
    assert '"text":"Teal"' in transcript(seen["asked"]["structuredContent"]["capture"])[0]
    assert seen["cancelled"] is True
    assert seen["afterwards"]["structuredContent"]["status"] == "passed"


def test_it_refuses_to_start_without_a_sound_policy(project):
    assert "needs a policy" in project.retake("mcp", status=3).stderr
    project.write("policy.yaml", "max_total_run: 1")
    assert "max_total_runs" in project.retake("mcp", "--policy", "policy.yaml", status=3).stderr


def test_versions_are_negotiated_in_both_eras(serve):
    server = serve()
    for asked, given in [("2025-06-18", "2025-06-18"), ("1999-01-01", "2025-11-25")]:
        assert server.ask("initialize", protocolVersion=asked)["result"]["protocolVersion"] == given
    assert server.ask("ping")["result"] == {}
    found = server.ask("server/discover", _meta=STATELESS)["result"]
    assert found["supportedVersions"][0] == "2026-07-28" and found["resultType"] == "complete"
    assert server.ask("tools/list", _meta=STATELESS)["result"]["cacheScope"] == "public"
    future = {**STATELESS, "io.modelcontextprotocol/protocolVersion": "2999-01-01"}
    error = server.ask("tools/list", _meta=future)["error"]
    assert error["code"] == -32022 and error["data"]["requested"] == "2999-01-01"


def test_bad_messages_get_errors_and_the_server_goes_on(serve):
    server = serve()
    for line, code in [
        (b"{nonsense", -32700),
        (b'"\xff"', -32700),
        (b"[" * 100_000, -32700),
        (b"[]", -32600),
        (b'{"id": 1, "method": "ping"}', -32600),
        (b'{"jsonrpc": "2.0", "id": null, "method": "ping"}', -32600),
        (b"x" * (17 << 20), -32600),
    ]:
        server.write(line)
        assert server.read()["error"]["code"] == code, line[:20]
    assert server.ask("resources/list")["error"]["code"] == -32601
    assert server.ask("tools/call", name="nothing")["error"]["code"] == -32602
    assert '"command"' in summaries(server.run("invalid", comand="true"))
    assert '"actual"' in summaries(server.call("compare", "invalid", expected="a", actul="b"))
    server.call("live_stats", "invalid", run="unknown")
    server.run(command="true")


def test_nothing_starts_without_approval(project, serve):
    server = serve()
    scenario = {"command": "touch started", "working_directory": "."}
    project.scenario({**scenario, "approved": True})
    for approval in [{}, {"approved": False}, {"approved": "true"}]:
        server.call("run", "refused", scenario=scenario, **approval)
        server.call("live_start", "refused", scenario=scenario, **approval)
        server.call("test", "refused", **approval)
        server.call("audit", "refused", command=["true"], **approval)
    assert not (project.folder / "started").exists()
    server.call("run", approved=True, path="it.retake.json")
    assert (project.folder / "started").exists()


def test_a_suite_is_updated_tested_and_compared_with_progress(project, serve):
    server = serve()
    project.scenario("command: echo one", "a")
    project.scenario("command: echo two", "b")
    assert server.call("test", approved=True, update=True)["counts"]["updated"] == 2
    project.scenario("command: echo three", "b")
    result = server.call("test", "failed", {"progressToken": "t"}, approved=True)
    (failure,) = result["scenarios"]
    assert failure["id"] == "b.retake.yaml" and "three" in failure["diff"]
    progress = [each["params"] for each in server.notifications]
    assert progress[-1]["message"] == "2 of 2 scenarios done"
    assert [each["progress"] for each in progress] == list(range(1, len(progress) + 1))

    actual = server.run(command="echo one")["capture_path"]
    server.call("compare", expected="a.baseline.json", actual=actual)
    result = server.call("compare", "failed", expected="b.baseline.json", actual=actual)
    assert result["comparison"]["terminal"] == "changed"
    server.close()
    assert not Path(actual).exists()


def test_results_are_bounded_and_the_whole_capture_is_saved(serve):
    result = serve().run(script="seq 1 50000; printf '%0200000d' 0", stdio="pipes")
    assert result["abridged"] and len(json.dumps(result, separators=(",", ":"))) <= 48 << 10
    assert result["capture"]["streams"]["stdout"][0] == "1"
    assert len(json.loads(Path(result["capture_path"]).read_text())["streams"]["stdout"]) == 50001


def test_a_live_run_gives_a_scenario_that_replays_it(project, serve):
    server = serve()
    started = server.start(command="sh", environment={"PS1": "> "})
    run = started["run"]
    assert started["screen"]["lines"] == [">"]
    failed = server.call("live_step", "failed", run=run, steps=[{"wait": "never"}])
    assert failed["steps_taken"] == 0 and not failed["ended"]
    server.call("live_step", "invalid", run=run, steps=[{"type": "x"}, {"snapshot": "final"}])
    steps = [{"type": "echo hi | tee out"}, {"press": "Enter"}, {"snapshot": "said"}]
    assert "hi" in server.call("live_step", run=run, steps=steps)["screen"]["lines"]
    assert server.call("live_stats", run=run)["statistics"]["processes"] == 1
    assert server.call("live_step", run=run, steps=[{"type": "exit 3\n"}])["ended"]
    server.call("live_step", "failed", run=run, steps=[{"type": "late"}])
    ended = server.call("live_end", run=run)
    server.call("live_end", "invalid", run=run)

    assert ended["capture"]["exit"]["code"] == 3
    shutil.copy(ended["scenario_path"], project.folder / "it.retake.yaml")
    shutil.copy(ended["capture_path"], project.folder / "it.baseline.json")
    project.retake("test")


def test_secrets_of_a_live_run_are_in_no_result(project, serve):
    server = serve()
    script = 'echo "$KEY"; read word; echo "got $word"; read more'
    started = server.start(script=script, environment={"KEY": "made-up-one"}, secret_aliases="KEY")
    steps = [{"type": "made-up-two\n", "sensitive": True}]
    results = [started, server.call("live_step", run=started["run"], steps=steps)]
    results.append(ended := server.call("live_end", run=started["run"]))
    saved = [Path(ended[key]).read_text() for key in ("capture_path", "scenario_path")]
    assert "made-up" not in json.dumps([results, saved])
    assert ended["scenario"]["secret_aliases"] == ["KEY", "SENSITIVE_2"]
    values = {"KEY": "other-one", "SENSITIVE_2": "other-two"}
    assert transcript(project.capture(ended["scenario"], env=values))[0] == "<secret:KEY>"


def test_the_policy_judges_live_steps_and_paths(project, serve):
    hidden = project.write("hidden/it.retake.yaml", "command: 'true'")
    (project.folder / "link").symlink_to("hidden")
    project.scenario("command: 'true'")
    server = serve(
        allow_input=False,
        allowed_signals=["SIGTERM"],
        blocked_roots=[str(hidden.parent)],
        working_roots=[],
    )
    run = server.start(command="cat")["run"]
    for step, rule in [({"press": "a"}, "allow_input"), ({"signal": "HUP"}, "allowed_signals")]:
        assert rule in summaries(server.call("live_step", "refused", run=run, steps=[step]))
    assert server.call("live_step", run=run, steps=[{"signal": "TERM"}])["ended"]
    server.call("run", "refused", approved=True, path="link/it.retake.yaml")
    server.call("compare", "refused", expected=str(hidden), actual=str(hidden))
    server.call("test", "refused", approved=True, paths=["it.retake.yaml"], update=True)


def test_a_case_does_not_open_a_blocked_file(project, serve):
    hidden = project.write("hidden/it.retake.yaml", "command: 'true'\ncases: {private: {}}")
    (project.folder / "link.yaml").symlink_to(hidden)
    server = serve(blocked_roots=[str(hidden.parent)])
    server.call("run", "refused", approved=True, path="link.yaml#x")
    server.call("audit", "refused", approved=True, path="link.yaml#x")
    server.call("test", "refused", approved=True, paths=["link.yaml#x"])


@pytest.mark.parametrize("key", ["max_total_runs", "max_runs_per_hour", "max_runs_per_minute"])
def test_runs_are_counted_against_the_serving_keys(project, serve, key):
    server = serve(**{key: 2})
    project.scenario("command: 'true'\ncases: {a: {}, b: {}, c: {}}")
    assert key in summaries(server.call("test", "refused", approved=True))
    server.run("invalid", comand="true")
    server.run(command="true")
    server.start(command="cat")
    assert key in summaries(server.run("refused", command="true"))


def test_concurrent_runs_are_limited_until_one_ends(serve):
    server = serve(max_concurrent_runs=1)
    run = server.start(command="cat")["run"]
    assert "max_concurrent_runs" in summaries(server.run("refused", command="true"))
    server.call("live_end", run=run)
    server.run(command="true")


def test_runs_start_only_in_the_allowed_hours(serve):
    def period(start, end):
        hour = time.gmtime().tm_hour
        return f"{(hour + start) % 24:02}:00-{(hour + end) % 24:02}:00"

    serve(env={"TZ": "UTC"}, allowed_hours=period(-1, 2)).run(command="true")
    late = serve(env={"TZ": "UTC"}, allowed_hours=period(3, 5))
    assert "allowed_hours" in summaries(late.run("refused", command="true"))
    assert "allowed_hours" in summaries(late.start("refused", command="cat"))
    assert "allowed_hours" in summaries(
        late.call("audit", "refused", approved=True, command=["id"])
    )
    serve(env={"TZ": "EAST-4"}, allowed_hours=period(3, 6)).run(command="true")


def test_refusals_and_violations_are_posted_and_logged(project, serve, receiver):
    port, alerts = receiver()
    server = serve(
        alert_webhook=f"http://127.0.0.1:{port}/hook",
        blocked_executables=["cat"],
        audit_log="log.jsonl",
    )
    server.run(command="true")
    server.call("run", "refused", scenario={"command": "true"})
    server.run("refused", command="cat")
    server.run("failed", script="while :; do :; done", resources={"cpu_seconds": 1})
    assert server.close() == ""
    posted = [alerts.get_nowait() for _ in range(alerts.qsize())]
    assert [alert["event"] for alert in posted] == ["refusal", "refusal", "violation"]
    for alert, word in zip(posted, ["approved", "blocked_executables", "cpu_seconds"]):
        assert word in alert["reasons"][0] and alert["tool"] == "run"
    assert "approved: true" in project.read("log.jsonl")


@pytest.mark.parametrize("trusted", [True, False])
def test_an_https_receiver_is_verified(project, serve, receiver, trusted):
    pem = project.folder / "receiver.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=receiver -addext".split()
    request += ["subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
    subprocess.run(request, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    port, alerts = receiver(tls)
    trust = {"SSL_CERT_FILE": str(pem)} if trusted else {}
    server = serve(env=trust, alert_webhook=f"https://127.0.0.1:{port}/private-path")
    server.call("run", "refused", scenario={"command": "true"})
    errors = server.close()
    assert alerts.qsize() == trusted
    assert ("did not reach" in errors) != trusted and "private-path" not in errors


@pytest.mark.parametrize("ending", ["cancel", "close", signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("tool", ["run", "live_start", "test"])
def test_runs_end_with_their_call_or_their_client(project, serve, tool, ending):
    server = serve()
    marker = f"150.0{server.child.pid}1"
    scenario = {"command": ["sleep", marker], "timeout_ms": 200_000, "idle_timeout_ms": 200_000}
    project.scenario(scenario)
    waits = {**scenario, "steps": [{"wait": {"exit": True}}]}
    arguments = {"approved": True} if tool == "test" else {"approved": True, "scenario": waits}
    number = server.send("tools/call", name=tool, arguments=arguments)
    wait_until(lambda: is_running(marker))
    if ending == "cancel":
        server.send("notifications/cancelled", numbered=False, requestId=number)
    elif ending == "close":
        server.close()
        assert server.child.returncode == 0 and not is_running(marker)
    else:
        server.child.send_signal(ending)
    wait_until(lambda: not is_running(marker))
    if ending == "cancel":
        server.run(command="true")


def test_an_audit_reports_its_findings_and_leaves_the_folder_alone(project, serve, receiver):
    port, alerts = receiver()
    server = serve(alert_webhook=f"http://127.0.0.1:{port}/")
    project.write("work/kept.txt", "kept")
    clean = server.call("audit", approved=True, folder="work", command=["cat", "kept.txt"])
    assert clean["audit"]["status"] == "PASS"
    result = server.call(
        "audit", "failed", approved=True, folder="work", command=["rm", "kept.txt"]
    )
    assert [finding["rule"] for finding in result["audit"]["findings"]] == ["tree-modified"]
    assert project.read("work/kept.txt") == "kept"
    assert alerts.get(timeout=60)["event"] == "violation"
