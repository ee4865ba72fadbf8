"""Real MCP servers behind `replay.tools`, recorded once and replayed offline."""

import json
import os
import secrets

import pytest
from network_support import python
from real_servers import URL, leaks, record, replayed, serving

ANSWER = """
def answer(message, key):
    method, given = message["method"], message.get("params", {})
    if method == "initialize":
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    if method == "tools/list":
        page = {} if "cursor" in given else {"nextCursor": "2"}
        return {"tools": [{"name": "add" if page else "wipe", "inputSchema": {}}], **page}
    text = f"{given['name']} {sum(given['arguments'].values())} by {key}"
    return {"content": [{"type": "text", "text": text}]}
"""
STDIO_SERVER = f"""
import json, os, subprocess, sys
{ANSWER}
daemon = subprocess.Popen(["sleep", "600"], start_new_session=True, stdout=subprocess.DEVNULL)
open("pids", "w").write(f"{{os.getpid()}} {{daemon.pid}}")
print("a line of its log", flush=True)
for line in sys.stdin:
    open("seen", "a").write(line)
    if "id" in (message := json.loads(line)):
        result = answer(message, os.environ["MATH_TOKEN"])
        print(json.dumps({{"jsonrpc": "2.0", "id": message["id"], "result": result}}), flush=True)
"""
AGENT = """
    import json, os, subprocess, urllib.request
    def over_http(text):
        token = {"Authorization": "Bearer " + os.environ["RETAKE_TOOLS_TOKEN"]}
        request = urllib.request.Request(os.environ["RETAKE_TOOLS_URL"], text.encode(), token)
        return urllib.request.urlopen(request).read()
    def over_stdio(text):
        return subprocess.check_output("{{tools_command.math}}", input=text.encode() + b"\\n")
    def ask(method, **given):
        return json.loads(SEND(json.dumps({"id": 1, "method": method, "params": given})))
    tools = ask("tools/list")["result"]["tools"]
    print([tool["name"] for tool in tools], "MATH_TOKEN" in os.environ)
    added = ask("tools/call", name="add", arguments={"a": 1, "b": 2})
    print(added["result"]["content"][0]["text"][:5])
    print("error" in ask("tools/call", name="wipe", arguments={}))
    """
STDIO = {"command": "/usr/bin/python3 server.py"}


def agent(server, send="over_http", source=AGENT):
    tool = {"name": "math", "inherit_environment": "MATH_TOKEN", **server}
    replay = {"cassette": "api.har", "tools": [tool]}
    return python(source.replace("SEND", send), replay=replay, expect={"unscripted": True})


@pytest.mark.parametrize("send", ["over_http", "over_stdio"])
def test_a_stdio_server_is_recorded_under_the_policy_and_then_gone(any_user_project, send):
    project = any_user_project
    token = secrets.token_urlsafe(20)
    project.write("server.py", STDIO_SERVER)
    project.scenario(agent(STDIO, send))
    policy = project.write("policy.yaml", "allowed_tools: [add]")
    project.environment.update(MATH_TOKEN=token, RETAKE_POLICY=str(policy))
    record(project)
    assert "wipe" not in project.read("seen") and leaks(project, token) == []
    assert not any(os.path.exists(f"/proc/{pid}") for pid in project.read("pids").split())

    (project.folder / "server.py").unlink()
    del project.environment["MATH_TOKEN"]
    assert replayed(project) == ["['add'] False", "add 3", "True"]
    project.scenario(agent(STDIO, send, AGENT.replace('"b": 2', '"b": 5')))
    assert "$.b: 5" in project.retake("test", status=1).output


def test_an_http_server_is_recorded_with_its_session(project):
    token = secrets.token_urlsafe(20)
    scope = {}
    exec(ANSWER, scope)

    def serve(request):
        message = json.loads(request.body)
        assert message["method"] == "initialize" or request.headers["Mcp-Session-Id"] == "s1"
        assert request.headers["Authorization"] == f"Bearer {token}"
        if "id" not in message:
            return ""
        reply = json.dumps({"id": message["id"], "result": scope["answer"](message, token)})
        headers = {"Content-Type": "text/event-stream", "Mcp-Session-Id": "s1"}
        return f"id: 0\ndata:\n\nevent: message\ndata: {reply}\n\n", headers

    server = {"url": f"{URL}/mcp", "headers": {"Authorization": "Bearer {{env.MATH_TOKEN}}"}}
    project.scenario(agent(server))
    project.environment["MATH_TOKEN"] = token
    with serving(serve) as flags:
        record(project, *flags)
    assert replayed(project) == ["['add', 'wipe'] False", "add 3", "False"]
    assert leaks(project, token) == []


@pytest.mark.parametrize(
    "source, policy, status, message",
    [
        (STDIO_SERVER, "blocked_argument_patterns: [server.py]", 3, "blocked_argument_patterns"),
        (STDIO_SERVER, "sandbox_mode: required", 3, "outside the sandbox"),
        ("exit('no such database')", "{}", 4, "no such database"),
    ],
    ids=["blocked", "confined", "broken"],
)
def test_a_server_that_may_not_or_cannot_run_records_nothing(
    project, source, policy, status, message
):
    project.write("server.py", source)
    project.scenario(agent(STDIO))
    project.environment["MATH_TOKEN"] = "made-up-1234"
    flags = ["--policy", project.write("policy.yaml", policy)]
    assert message in record(project, *flags, status=status).output
    assert not (project.folder / "api.har").exists() and not (project.folder / "pids").exists()
