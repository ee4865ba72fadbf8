"""The loopback replay of HTTP and WebSocket."""

import base64
import json
import os

import pytest
from harness import screen
from network_support import events, needs_node, node, printed, python, shell

CURL = 'c() { path=$1; shift; curl -s -w " %{http_code}\\n" "$@" "$RETAKE_HTTP_URL$path"; }\n'
RAW = """
import os, socket
def connect():
    return socket.create_connection(("127.0.0.1", int(os.environ["RETAKE_HTTP_URL"][17:])))
def ask(data, end=True):
    with connect() as s:
        s.sendall(data)
        if end:
            s.shutdown(socket.SHUT_WR)
        return s.makefile("rb").read()
UPGRADE = b"GET /ws HTTP/1.1\\r\\nUpgrade: websocket\\r\\nSec-WebSocket-Key: a\\r\\n\\r\\n"
"""


def curl(source, routes, **keys):
    return shell(CURL + source, replay={"http": routes}, **keys)


def raw(source, replay, **keys):
    scenario = python(source, replay=replay, **keys)
    return {**scenario, "script": RAW + scenario["script"]}


def websocket_client(body, scripts, **keys):
    source = f"""
        import asyncio, os, websockets
        async def main():
            async with websockets.connect(os.environ["RETAKE_WEBSOCKET_URL"]) as ws:
                try:
                    {body}
                except websockets.ConnectionClosed:
                    pass
            print(ws.close_code, ws.close_reason or "-")
        asyncio.run(main())
        """
    return python(source, replay={"websocket_connections": scripts}, **keys)


def test_routes_are_used_up_in_order(any_user_project):
    routes = [{"path": "/a", "status": 503}, {"path": "/a", "json": {"n": 1}, "max_calls": 2}]
    capture = any_user_project.capture(curl("c /a; c '/a?x=1'; c /a; c /a; c /b", routes))
    assert printed(capture) == [" 503", '{"n":1} 200', '{"n":1} 200', " 409", " 404"]
    assert events(capture, "direction", "status", "outcome")[-3:] == [
        ("response", 200, "matched"),
        ("request", None, "script_exhausted"),
        ("request", None, "unmatched"),
    ]
    assert capture["protocol_events"][2]["query"] == "x=1"


def test_every_condition_of_a_route_counts(project):
    project.write("body.bin", b"from a file")
    route = {
        "method": "POST",
        "path_regex": "^/items/[0-9]+$",
        "query": {"q": "a b"},
        "request_headers": {"X-Mode": "fast"},
        "request_json": {"tags": ["x"]},
        "body_file": "body.bin",
    }
    good = """'{"more":1,"tags":["x"]}'"""
    source = f"""
        c '/items/x?q=a+b' -H 'x-mode: fast' -d {good}
        c '/items/1?q=a' -H 'x-mode: fast' -d {good}
        c '/items/1?q=a+b' -H 'x-mode: slow' -d {good}
        c '/items/1?q=a+b' -H 'x-mode: fast' -d '{{"tags":["y"]}}'
        c '/items/1?z=0&q=a%20b' -H 'x-mode: fast' -d {good}
        """
    assert printed(project.capture(curl(source, [route]))) == [" 404"] * 4 + ["from a file 200"]


def test_a_miss_fails_a_test_and_names_the_nearest_route(project):
    routes = [{"path": "/other"}, {"method": "POST", "path": "/items"}]
    project.scenario(curl("c /items", routes))
    output = project.retake("test", "-u", status=1).output
    assert "no route fits the request GET /items" in output
    assert "nearest route is POST /items, but the method is GET, not POST" in output
    assert "GET /other was never called" in output
    project.scenario(curl("c /items", routes, expect={"unscripted": True}))
    project.retake("test", "-u")


def test_uploads_are_recorded_alike_however_they_are_sent(project):
    source = """
        echo hello > f; gzip -k f
        c /up --data-binary @f
        c /up --data-binary @f -H 'Transfer-Encoding: chunked'
        c /up --data-binary @f -H 'Expect: 100-continue' --expect100-timeout 1000
        c /up --data-binary @f.gz -H 'Content-Encoding: gzip'
        c /up -F file=@f; c /up -F file=@f
        """
    capture = project.capture(curl(source, [{"method": "POST", "path": "/up", "max_calls": 6}]))
    requests = capture["protocol_events"][::2]
    assert requests[0]["data"] == "hello\n"
    assert requests[:4] == [requests[0]] * 4
    assert requests[4] == requests[5] and "--<boundary>--" in requests[4]["data"]


def test_one_connection_serves_pipelined_requests_and_head(project):
    routes = [
        {"path": "/slow", "body": "1", "delay_ms": 20},
        {"method": "HEAD", "path": "/h", "body": "four"},
        {"path": "/none", "status": 204},
        {"path": "/old", "stream": [{"data": "a"}, {"data": "b"}]},
    ]
    source = r"""
        lines = [b"GET /slow HTTP/1.1", b"HEAD /h HTTP/1.1", b"GET /none HTTP/1.1",
                 b"GET /old HTTP/1.0"]
        print(ask(b"".join(line + b"\r\n\r\n" for line in lines), end=False).decode()
              .replace("\r\n", "|"))
        """
    assert printed(project.capture(raw(source, {"http": routes}))) == [
        "HTTP/1.1 200 OK|Content-Length: 1||1HTTP/1.1 200 OK|Content-Length: 4||"
        "HTTP/1.1 204 No Content||HTTP/1.1 200 OK|Connection: close||ab"
    ]


def test_faults(project):
    routes = [
        {"path": "/gone", "disconnect": True},
        {"path": "/reset", "fault": "reset"},
        {"path": "/half", "fault": "close_mid_body", "body": "abcd"},
        {"path": "/stall", "fault": "stall"},
    ]
    source = """
        for p in gone reset half; do curl -s $RETAKE_HTTP_URL/$p; echo " $?"; done
        curl -s -m 1 $RETAKE_HTTP_URL/stall; echo " $?"
        """
    capture = project.capture(curl(source, routes))
    assert printed(capture) == [" 52", " 56", "ab 18", " 28"]
    outcomes = [outcome for (outcome,) in events(capture, "outcome")[1::2]]
    assert outcomes == ["disconnected", "reset", "closed_mid_body", "stalled"]


def test_a_held_event_gives_a_snapshot_in_mid_stream(project):
    stream = [{"event": "one", "delay_ms": 30}, {"event": "two", "hold": "second"}]
    capture = project.capture(
        {
            "command": "curl -sN {{http_url}}/s",
            "replay": {"http": [{"path": "/s", "stream": stream}]},
            "steps": [
                {"wait": {"request": "/s"}},
                {"wait": "one"},
                {"snapshot": "between"},
                {"release": "second"},
                {"wait": {"exit": True}},
            ],
        }
    )
    assert screen(capture, "between") == ["data: one"]
    assert capture["protocol_events"][1]["data"] == "data: one\n\ndata: two\n\n"


def test_a_reply_behind_a_long_delay_is_incomplete_and_a_last_request_is_kept(project):
    routes = [{"path": "/a", "body": "x", "delay_ms": 30_000}]
    source = r"""
        connect().sendall(b"GET /a HTTP/1.1\r\n\r\n")
        os._exit(0)
        """
    capture = project.capture(raw(source, {"http": routes}))
    assert events(capture, "status", "outcome") == [(None, "matched"), (None, "incomplete")]


def test_a_large_body_reaches_a_slow_reader(project):
    project.write("big", b"x" * 20_000_000)
    source = "curl -s $RETAKE_HTTP_URL/big | wc -c"
    capture = project.capture(curl(source, [{"path": "/big", "body_file": "big"}]))
    assert printed(capture) == ["20000000"]
    assert capture["protocol_events"][1]["data"] == "<20000000 bytes>"


def test_a_reply_that_nobody_reads_does_not_keep_the_target_from_being_ready(project):
    project.write("big", b"x" * 20_000_000)
    source = r"""
        held = connect()
        held.sendall(b"GET /big HTTP/1.1\r\n\r\n")
        input("unread> ")
        """
    routes = [{"path": "/big", "body_file": "big"}]
    scenario = raw(source, {"http": routes}, stdio="terminal", steps=[{"snapshot": "prompt"}])
    capture = project.capture(scenario)
    assert screen(capture, "prompt") == ["unread>"]
    assert not any(step.get("guessed") for step in capture["evidence"]["steps"])


def test_broken_input_is_recorded_and_the_server_goes_on(project):
    source = r"""
        for data in [b"\x00\x01", b"GET / HTTP/9\r\n\r\n", b"GET /cut HTTP/1.1\r\nA",
                     b"GET / HTTP/1.1\r\nA: " + b"x" * 70000,
                     b"PUT / HTTP/1.1\r\nContent-Encoding: gzip\r\nContent-Length: 3\r\n\r\nabc",
                     b"GET /ok HTTP/1.1\r\n\r\n"]:
            print(ask(data)[9:12].decode())
        print(ask(UPGRADE + b"\x81\x01x")[-4:].hex())
        """
    capture = project.capture(raw(source, {"http": [{"path": "/ok"}]}))
    assert printed(capture) == ["400", "400", "400", "431", "400", "200", "880203ea"]
    outcomes = [outcome for (outcome,) in events(capture, "outcome")]
    assert outcomes == ["malformed"] * 5 + ["matched"] * 2 + ["malformed"]


@pytest.mark.parametrize(
    "limit, source",
    [
        ("protocol_body_bytes", r'ask(b"PUT / HTTP/1.1\r\nContent-Length: 999\r\n\r\n")'),
        (
            "protocol_body_bytes",
            r"import gzip; z = gzip.compress(b'0' * 999); ask(b'PUT / HTTP/1.1\r\n"
            r"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n' % len(z) + z)",
        ),
        ("protocol_body_bytes", r'ask(UPGRADE + b"\x82\xfe\x01\0" + bytes(260))'),
        ("protocol_events", r'ask(b"GET / HTTP/1.1\r\n\r\n" * 51)'),
        ("connections", "held = [connect() for _ in range(51)]; ask(b'')"),
        ("connections", "[ask(UPGRADE) for _ in range(51)]"),
    ],
)
def test_a_limit_that_is_passed_makes_the_run_inconclusive(project, limit, source):
    assert not project.capture(raw(source, {}))["truncated"]
    outcome = project.run(raw(source, {}, limits={limit: 50}), status=4)
    assert outcome.json()["truncated"] and limit in outcome.output


@pytest.mark.parametrize(
    "use, status",
    [
        ("for s in [connect() for _ in range(51)]: s.close()", 4),
        ("for s in [connect() for _ in range(51)]: s.send(GET); s.recv(99); s.close()", 4),
        ("for s in [connect() for _ in range(50)]: s.send(GET); s.recv(99); s.close()", 0),
        ("for _ in range(700): s = connect(); s.send(GET); s.close()", 0),
    ],
)
def test_the_count_of_connections_does_not_depend_on_who_runs_first(project, use, status):
    source = r'GET = b"GET / HTTP/1.1\r\n\r\n"' + "\n" + use
    routes = [{"path": "/", "max_calls": 700}]
    scenario = raw(source, {"http": routes}, limits={"connections": 50})
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    for prefix in [one_core, [], one_core, []]:
        project.run(scenario, status=status, prefix=prefix)


def test_credentials_are_named_or_hidden(project):
    source = """
        c "/a?key=$TOKEN" -H "Authorization: Bearer $TOKEN" -H 'X-Request-Id: 1' -H 'X-Own: 1'
        c /a -u me:made-up-password -b 'session=made-up-cookie' -H 'X-Kept: yes'
        """
    outcome = project.run(
        curl(
            source,
            [{"path": "/a", "max_calls": 2}],
            environment={"TOKEN": "made-up-token"},
            secret_aliases=["TOKEN"],
            normalization={"headers": ["X-Own"]},
        )
    )
    first, _, second, _ = outcome.json()["protocol_events"]
    assert first["query"] == "key=<secret:TOKEN>"
    assert first["headers"] == {"authorization": "Bearer <secret:TOKEN>"}
    assert second["headers"] == {
        "authorization": "Basic <redacted>",
        "cookie": "session=<redacted>",
        "x-kept": "yes",
    }
    assert "made-up-token" not in outcome.output


def test_unordered_sorts_whole_exchanges(project):
    def record(order):
        routes = [{"path": "/a", "body": "A"}, {"path": "/b", "body": "B"}]
        scenario = curl(order, routes, normalization={"unordered": ["protocol"]})
        return events(project.capture(scenario), "path", "data")

    assert record("c /b; c /a") == [("/a", ""), ("/a", "A"), ("/b", ""), ("/b", "B")]
    assert record("c /a; c /b") == record("c /b; c /a")


def test_a_websocket_dialogue(project):
    messages = [
        {"data": "hello"},
        {"expect": "^ping"},
        {"ping": "there"},
        {"base64": base64.b64encode(b"\0\xff").decode(), "delay_ms": 10},
    ]
    body = (
        "print(await ws.recv()); await (await ws.ping()); await ws.send('ping 1'); "
        "print(await ws.recv()); await ws.recv()"
    )
    script = {"messages": messages, "close_code": 4001, "close_reason": "done"}
    capture = project.capture(websocket_client(body, [script]))
    assert printed(capture) == ["hello", r"b'\x00\xff'", "4001 done"]
    assert events(capture, "direction", "frame", "status") == [
        ("sent", None, None),
        ("received", None, None),
        ("sent", "ping", None),
        ("sent", "binary", None),
        ("sent", "close", 4001),
    ]


def test_an_unexpected_message_closes_the_websocket_and_fails_the_test(project):
    script = {"messages": [{"expect": "^ping"}, {"data": "pong"}]}
    scenario = websocket_client("await ws.send('pang'); await ws.recv()", [script])
    assert printed(project.capture(scenario)) == ["1008 unexpected message"]
    assert "received: pang" in project.retake("test", "-u", status=1).output


def test_who_wins_a_race_on_a_websocket_does_not_show(project):
    def record(body):
        script = {"messages": [{"data": "one"}, {"data": "two", "delay_ms": 200}]}
        return events(project.capture(websocket_client(body, [script])), "direction", "data")

    expected = [("sent", "one"), ("sent", "two"), ("received", "hi")]
    assert record("await ws.send('hi')") == expected
    assert record("await ws.recv(); await ws.recv(); await ws.send('hi')") == expected


@needs_node
def test_the_official_mcp_client_uses_scripted_tools(project):
    source = """
        const sdk = "@modelcontextprotocol/sdk/client/";
        const { Client } = require(sdk + "index.js");
        const { StreamableHTTPClientTransport: Transport } = require(sdk + "streamableHttp.js");
        const url = new URL(process.env.RETAKE_TOOLS_URL);
        const headers = { Authorization: "Bearer " + process.env.RETAKE_TOOLS_TOKEN };
        const tokenless = await fetch(url, { method: "POST", body: "{}" });
        console.log(tokenless.status, headers.Authorization);
        const client = new Client({ name: "test", version: "1" });
        await client.connect(new Transport(url, { requestInit: { headers } }));
        console.log((await client.listTools()).tools.map((tool) => tool.name).join());
        for (const [name, path] of [["read", "a"], ["read", "a"], ["read", "b"], ["erase", "a"]]) {
          console.log(await client.callTool({ name, arguments: { path, more: 1 } }).then(
            (got) => got.isError ? "error" : got.content[0].text, () => "refused"));
        }
        await client.close();
        """
    tools = [{"name": "read", "calls": [{"arguments": {"path": "a"}, "result": "text of a"}]}]
    policy = project.write("policy.yaml", "allowed_tools: [read]")
    capture = project.capture(node(source, replay={"tools": tools}), "--policy", policy)
    assert printed(capture) == [
        "401 Bearer <secret:RETAKE_TOOLS_TOKEN>",
        "read",
        "text of a",
        "error",
        "error",
        "refused",
    ]
    assert events(capture, "protocol", "path", "outcome")[1:] == [
        ("tool", "read", "matched"),
        ("tool", "read", "matched"),
        ("tool", "read", "script_exhausted"),
        ("tool", "read", "unmatched"),
        ("tool", "erase", "refused"),
    ]
    assert json.loads(capture["protocol_events"][1]["data"]) == {"more": 1, "path": "a"}
