"""What an agent does over MCP beyond running: saving tests, attesting, and lending its model."""

import json
import subprocess

import pytest
from auditing import auditable, commit_all
from mcp_server import STATELESS, serving
from varying import COUNT

GREETER = 'printf "\\033[1mname?\\033[m "; read name; echo "hi $name"; read again'
QUESTION = {"messages": [{"role": "user", "content": {"type": "text", "text": "A colour?"}}]}
WITH_SAMPLING = {**STATELESS, "io.modelcontextprotocol/clientCapabilities": {"sampling": {}}}


@pytest.fixture
def serve(project):
    yield from serving(project)


def test_a_screen_has_styles_only_on_request(serve):
    server = serve()
    started = server.start(script=GREETER)
    assert started["screen"]["lines"] == ["name?"] and "styles" not in started["screen"]
    assert "bold" in str(
        server.call("live_step", run=started["run"], styles=True)["screen"]["styles"]
    )


def test_live_step_describes_every_key_of_a_step(serve):
    (tool,) = [
        one for one in serve().ask("tools/list")["result"]["tools"] if one["name"] == "live_step"
    ]
    text = tool["inputSchema"]["properties"]["steps"]["description"]
    assert all(
        f"\n{start}" in text for start in ("run: ", "start {name, command", "beside: until: ")
    )


def test_a_live_run_becomes_a_test_with_its_baseline(serve, project):
    server = serve()
    run = server.start(script=GREETER)["run"]
    server.call(
        "live_step",
        run=run,
        steps=[{"type": "made-up-name", "sensitive": True}, {"press": "Enter"}],
    )
    saved = server.call("live_end", run=run, save="tests/hi.retake.yaml", repeat=3)["saved"]
    assert saved["baseline_path"] == str(project.folder / "tests/hi.baseline.json")
    assert "made-up-name" not in project.read("tests/hi.retake.yaml") + project.read(
        "tests/hi.baseline.json"
    )
    project.retake("test", env={"SENSITIVE_1": "another-name"})


def test_save_keeps_to_the_policy_and_replaces_nothing_unasked(serve, project):
    server = serve(working_roots=[str(project.folder)], max_total_runs=6)

    def save(status, path, **more):
        return server.call(
            "run", status, approved=True, scenario={"command": "echo hi"}, save=path, **more
        )

    save("refused", "../out.retake.yaml")
    save("invalid", "policy.json")
    assert save("passed", "a.retake.yaml")["saved"]["same_as_the_run"]
    save("invalid", "a.retake.yaml")
    assert "max_total_runs" in str(
        save("refused", "a.retake.yaml", overwrite=True, repeat=3)["saved"]
    )
    assert not (project.top / "out.retake.yaml").exists()


def test_a_run_that_varies_is_saved_only_where_a_pin_helps(serve, project):
    server = serve()
    scenario = {"script": f"echo {COUNT}"}
    result = server.call("run", "failed", approved=True, scenario=scenario, save="a.retake.yaml")
    assert "varies" in result["saved"]["summary"] and not list(project.folder.glob("a.*"))
    project.scenario(scenario)
    (tested,) = server.call("test", "failed", approved=True, repeat=3)["scenarios"]
    assert "varies" in tested["summary"]
    scenario = {"script": "od -An -N8 -tx8 /dev/urandom"}
    saved = server.call("run", approved=True, scenario=scenario, save="a.retake.yaml")["saved"]
    assert "random_seed" in saved["notes"][0] and not saved["same_as_the_run"]
    server.call("test", approved=True, paths=["a.retake.yaml"])


def test_an_agent_gets_a_signed_audit_of_its_change_and_never_the_key(serve, project):
    auditable(project)
    subprocess.run(
        ["openssl", "genpkey", "-algorithm", "ed25519", "-out", project.top / "key"], check=True
    )
    project.write("check.sh", "echo >> notes.txt\n")
    commit_all(project)
    project.write("check.sh", "echo >> notes.txt; true\n")
    server = serve("--key", "../key", sandbox_mode="required", working_roots=[str(project.folder)])
    audit = {"approved": True, "command": ["sh", "check.sh"], "against": "HEAD"}
    result = server.call("audit", attest="a.json", **audit)
    assert result["attestation"]["fit_for_merge"] and result["audit"]["against"]["known_findings"]
    project.retake(
        "verify",
        "a.json",
        "--key",
        "../key",
        "--capture",
        result["capture_path"],
        "--require-merge",
    )
    server.call("audit", "refused", attest="../a.json", **audit)
    server.call("audit", "invalid", attest="notes.txt", **audit)
    peek = {"shell": [f"cat {project.top}/key"], "sandbox": {"read": ["/", str(project.top)]}}
    assert "Permission denied" in str(server.run(**peek))
    project.write("loose.yaml", "enabled: true")
    assert (
        "sandbox_mode"
        in project.retake("mcp", "--policy", "loose.yaml", "--key", "../key", status=3).stderr
    )


def asking(*questions):
    lines = [
        f"curl -s -w ' %{{http_code}}\\n' $RETAKE_HTTP_URL/sampling -d '{json.dumps(one)}'"
        for one in questions
    ]
    return {"script": "\n".join(lines), "stdio": "pipes"}


class Client:
    """Offers a model, in the stateless revision or after a handshake."""

    def __init__(self, server, era, model="small-1"):
        self.server, self.model, self.questions = server, model, []
        self.meta = WITH_SAMPLING if era == "stateless" else {}
        if era != "stateless":
            server.ask("initialize", protocolVersion=era, capabilities={"sampling": {}})

    def answer(self, request):
        assert request["method"] == "sampling/createMessage"
        self.questions.append(request["params"])
        content = {"type": "text", "text": f"Teal {{{{{len(self.questions)}}}}}"}
        return {"role": "assistant", "content": content, "model": self.model}

    def call(self, name, **arguments):
        params = {"name": name, "arguments": arguments, "_meta": self.meta}
        self.server.send("tools/call", **params)
        for _ in range(50):
            message = json.loads(self.server.child.stdout.readline())
            if "method" in message:
                reply = {"jsonrpc": "2.0", "id": message["id"], "result": self.answer(message)}
                self.server.write(json.dumps(reply).encode())
            elif (result := message["result"]).get("resultType") == "input_required":
                answers = {key: self.answer(one) for key, one in result["inputRequests"].items()}
                self.server.send(
                    "tools/call",
                    inputResponses=answers,
                    requestState=result["requestState"],
                    **params,
                )
            else:
                return result["structuredContent"]
        raise AssertionError("the call did not end")

    def run(self, scenario, **more):
        return self.call("run", approved=True, scenario=scenario, **more)


def statuses(result):
    return [line[-3:] for line in result["capture"]["streams"]["stdout"] if line]


@pytest.mark.parametrize("era", ["stateless", "2025-11-25", "2024-11-05"])
def test_a_program_asks_the_model_and_the_exchange_replays_offline(serve, project, era):
    client = Client(serve(allow_sampling=True), era)
    result = client.run(asking(QUESTION, QUESTION), save="ask.retake.yaml")
    assert len(client.questions) == 2 and client.questions[0] == {**QUESTION, "maxTokens": 4096}
    assert "Teal {{2}}" in result["capture"]["streams"]["stdout"][1]
    assert [event["direction"] for event in result["capture"]["protocol_events"]] == [
        "request",
        "response",
    ] * 2
    assert result["saved"]["same_as_the_run"], result["saved"]
    project.retake("test")


@pytest.mark.parametrize("era", ["stateless", "2025-06-18"])
def test_a_live_program_can_ask_too(serve, era):
    client = Client(serve(allow_sampling=True), era)
    script = f"read go; {asking(QUESTION)['script']}; read end"
    run = client.call("live_start", approved=True, scenario={"script": script})["run"]
    stepped = client.call("live_step", run=run, steps=[{"press": "Enter"}, {"wait": "200"}])
    assert "Teal" in str(stepped["screen"]["lines"])
    assert client.call("live_end", run=run, save="a.retake.yaml")["saved"]["same_as_the_run"]


def test_the_policy_bounds_rounds_tokens_models_and_system_prompts(serve):
    policy = {
        "max_sampling_rounds": 2,
        "max_sampling_tokens": 50,
        "allowed_models": ["small-*"],
        "allowed_system_prompts": ["Be brief\\."],
    }
    client = Client(serve(allow_sampling=True, **policy), "stateless")
    result = client.run(
        asking(
            {**QUESTION, "systemPrompt": "Be brief. And more"},
            {**QUESTION, "modelPreferences": {"hints": [{"name": "large-1"}]}},
            {**QUESTION, "includeContext": "allServers"},
            {**QUESTION, "systemPrompt": "Be brief.", "maxTokens": 9000},
            {**QUESTION, "maxTokens": 7},
            QUESTION,
        )
    )
    assert (result["status"], statuses(result)) == (
        "refused",
        ["403", "403", "400", "200", "200", "403"],
    )
    assert [question["maxTokens"] for question in client.questions] == [50, 7]
    assert client.questions[0]["modelPreferences"] == {"hints": [{"name": "small-"}]}
    client.model = "large-1"
    result = client.run(asking(QUESTION))
    assert statuses(result) == ["403"] and "Teal" not in str(result)


def test_no_model_is_asked_without_the_policy_or_the_clients_offer(serve):
    client = Client(serve(), "stateless")
    assert (statuses(client.run(asking(QUESTION))), client.questions) == (["403"], [])
    assert statuses(serve(allow_sampling=True).run(**asking(QUESTION))) == ["502"]


def test_a_secret_does_not_reach_the_model(serve):
    value = "made-up-" + "Value-1234"
    client = Client(serve(allow_sampling=True), "stateless")
    scenario = asking({**QUESTION, "systemPrompt": "'$KEY'"})
    result = client.run(
        {**scenario, "environment": {"KEY": value}, "secret_aliases": ["KEY"]}, save="a.retake.yaml"
    )
    assert client.questions[0]["systemPrompt"] == "<secret:KEY>"
    assert result["status"] == "passed" and value not in str(result)


def test_a_question_that_is_never_answered_holds_up_no_other_call(serve):
    server = serve(allow_sampling=True)
    run = server.start(script=f"read go; {asking(QUESTION)['script']}; read end")["run"]
    step = {
        "name": "live_step",
        "arguments": {"run": run, "steps": [{"press": "Enter"}, {"wait": "502"}]},
        "_meta": WITH_SAMPLING,
    }
    state = server.ask("tools/call", **step)["result"]["requestState"]
    assert server.ask("tools/call", requestState="other", **step)["error"]["code"] == -32602
    assert "inputRequests" in server.ask("tools/call", requestState=state, **step)["result"]
    assert "502" in str(server.call("live_step", run=run)["screen"]["lines"])


def test_only_the_revision_with_batches_takes_them(serve):
    server = serve()
    run = {"name": "run", "arguments": {"approved": True, "scenario": {"command": "true"}}}
    slow = {"name": "run", "arguments": {"approved": True, "scenario": {"command": "sleep 100"}}}
    messages = [
        {"id": "a", "method": "tools/call", "params": run},
        {"id": "b", "method": "ping"},
        {"id": "c", "method": "initialize"},
        {"id": "d", "method": "tools/call", "params": slow},
        {"method": "notifications/cancelled", "params": {"requestId": "d"}},
    ]
    batch = json.dumps([1, *({"jsonrpc": "2.0", **one} for one in messages)]).encode()
    server.ask("initialize", protocolVersion="2025-03-26")
    server.write(b'[{"jsonrpc": "2.0", "method": "notifications/initialized"}]')
    server.write(batch)
    replies = {reply["id"]: "result" in reply for reply in server.read()}
    assert replies == {None: False, "a": True, "b": True, "c": False}
    server.write(b"[]")
    assert server.read()["error"]["code"] == -32600
    server.ask("initialize", protocolVersion="2025-06-18")
    server.write(batch)
    assert server.read()["error"]["code"] == -32600
