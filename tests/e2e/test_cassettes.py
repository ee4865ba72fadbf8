"""Recording against real servers on loopback, and replaying what other tools recorded."""

import asyncio
import gzip
import json
import ssl
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import websockets
from network_support import events, need_own_network, printed, python, shell, without_evidence

SAMPLES = Path(__file__).parent / "har"
CASSETTE = {"cassette": "api.har"}


class Api(BaseHTTPRequestHandler):
    """Each reply has a date, a request id and a session that no other has."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, body, **headers):
        self.send_response(200)
        for name, value in {"X_Request_Id": uuid.uuid4(), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_GET(self):
        self.server.seen.append(self.path)
        if self.path == "/zipped":
            self.reply(gzip.compress(b"readable text"), Content_Encoding="gzip")
        elif self.path == "/events":
            self.wfile.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
                b"Transfer-Encoding: chunked\r\n\r\n"
                b"3\r\ndat\r\nf\r\na: 1\n\ndata: 2\n\n\r\n0\r\n\r\n"
            )
        elif self.path == "/flaky" and self.server.down:
            self.send_error(503)
        elif self.path == "/cut":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")
        elif self.path.startswith("/me"):
            known = self.server.session
            sent = (self.headers["Cookie"], self.path)
            self.reply(b"in" if sent == (f"id=c{known}", f"/me?t=t{known}") else b"out")
        else:
            self.reply(b"call %d" % len(self.server.seen))

    do_HEAD = do_GET

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.session = session = uuid.uuid4().hex
        body = {"access_token": f"t{session}", "echo": self.headers["Authorization"]}
        self.reply(json.dumps(body).encode(), Set_Cookie=f"id=c{session}; Path=/")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    command = (
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {path}.key "
        f"-out {path} -subj /CN=test -addext subjectAltName=DNS:api.example.test"
    )
    subprocess.run(command.split(), check=True, capture_output=True)
    return path


@pytest.fixture
def api(certificate):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, f"{certificate}.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.seen = []
    server.down = False
    server.flags = ["--resolve", f"api.example.test:443:127.0.0.1:{server.server_port}"]
    server.flags += ["--upstream-ca", certificate]
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def record(project, *flags, status=0):
    arguments = ["test", "-u", "--record-network", "--allow-host-network", *flags]
    return project.retake(*arguments, status=status)


def calls(source, **keys):
    return shell(f"U=https://api.example.test\n{source}", replay=CASSETTE, **keys)


def replayed(project):
    """What the target prints offline, which the recording's baseline must agree with."""
    project.retake("test")
    return printed(json.loads(project.read("it.baseline.json")))


@pytest.mark.parametrize("mode", ["preferred", "off"])
def test_a_recording_is_readable_repeats_and_replays(project, api, mode):
    source = """
        curl -sS --compressed $U/zipped; echo
        curl -sSI $U/zipped | head -1 | tr -d '\\r'
        curl -sS "$U/count?b=2&a=1"; echo; curl -sS "$U/count?a=1&b=2"; echo
        curl -sSN $U/events
        """
    project.scenario(calls(source))
    record(project, *api.flags, "--sandbox", mode)
    first = project.read("api.har")
    contents = [entry["response"]["content"] for entry in json.loads(first)["log"]["entries"]]
    assert contents[0]["text"] == "readable text"
    assert contents[4]["_parts"] == ["data: 1\n\n", "data: 2\n\n"]

    api.seen.clear()
    record(project, *api.flags, "--sandbox", mode)
    assert project.read("api.har") == first
    api.seen.clear()
    expected = ["readable text", "HTTP/2 200 ", "call 3", "call 4", "data: 1", "", "data: 2"]
    assert replayed(project) == expected
    assert api.seen == []


def test_no_credential_reaches_the_disk_and_the_cassette_still_fits(project, api):
    source = """
        jar=$TMPDIR/jar
        token=$(curl -sS -c $jar -H "Authorization: Bearer $BEARER" -d "key=$KEY&at=$PWD" $U/login |
                jq -r .access_token)
        curl -sS -b $jar -G --data-urlencode "t=$token" $U/me
        """
    secrets = {"BEARER": "undeclared-" + uuid.uuid4().hex, "KEY": "declared-" + uuid.uuid4().hex}
    project.scenario(calls(source, inherit_environment=list(secrets), secret_aliases=["KEY"]))
    project.environment.update(secrets)
    record(project, *api.flags)
    stored = "".join(path.read_text() for path in project.folder.rglob("*") if path.is_file())
    assert [value for value in (*secrets.values(), api.session) if value in stored] == []
    first = project.read("api.har")
    record(project, *api.flags)
    assert project.read("api.har") == first

    project.environment.update(BEARER="another-bearer-1", KEY="another-key")
    assert replayed(project) == ["in"]


def test_a_request_fits_by_its_normalized_form(project, api):
    patterns = [{"pattern": "[0-9]+", "replacement": "<n1>"}]
    source = 'curl -sS "$U/count?at=$(date +%N)"'
    project.scenario(calls(source, normalization={"patterns": patterns}))
    record(project, *api.flags)
    assert replayed(project) == ["call <n1>"]


@pytest.mark.parametrize(
    "source, policy, trusted, status, message",
    [
        ("curl -s $U/a", "{}", False, 4, "certificate is not trusted"),
        ("curl -s $U/cut", "{}", True, 4, "before its reply was whole"),
        ("curl -s $U/a", "blocked_hosts: ['*.example.test']", True, 1, "blocked_hosts"),
        ("curl -s $U/a", "blocked_hosts: [127.0.0.0/8]", True, 1, "blocked_hosts"),
        ("curl -s $U/a", "allowed_hosts: [other.test]", True, 1, "allowed_hosts"),
        ("curl -s $U/b; exit 1", "allowed_hosts: [127.0.0.0/8]", True, 1, "exit"),
    ],
)
def test_a_failed_recording_keeps_the_old_cassette(
    project, api, source, policy, trusted, status, message
):
    project.write("api.har", "old")
    project.scenario(calls(source, expect={"exit_code": 0}))
    flags = ["--policy", project.write("policy.yaml", policy), *api.flags[: 4 if trusted else 2]]
    assert message in record(project, *flags, status=status).output
    assert project.read("api.har") == "old"
    assert "/a" not in api.seen


@pytest.mark.parametrize(
    "keys, status, message",
    [
        ({"script": "exit 3"}, 1, "exit_code: 3"),
        ({"script": "curl -fs https://api.example.test/flaky"}, 1, "exit_code: 22"),
        ({"shell": ["curl -fs https://api.example.test/flaky", "true"]}, 1, "exit_code: 22"),
        ({"script": "seq 9999", "limits": {"output_bytes": 1000}}, 4, "output_bytes"),
        ({"script": "curl -s https://api.example.test/$(date +%N)"}, 1, "does not replay"),
    ],
)
def test_a_bad_recording_replaces_neither_cassette_nor_baseline(
    project, api, keys, status, message
):
    project.scenario(calls("curl -fs $U/flaky"))
    record(project, *api.flags)
    good = project.read("api.har"), project.read("it.baseline.json")
    api.down = True
    project.scenario({"stdio": "pipes", "replay": CASSETTE, **keys})
    assert message in record(project, *api.flags, status=status).output
    flags = ["--record-network", "--allow-host-network", *api.flags]
    project.retake("run", "it.retake.json", *flags, status=status)
    assert (project.read("api.har"), project.read("it.baseline.json")) == good


def test_a_cassette_changes_only_together_with_its_baseline(project, api):
    project.scenario(calls("curl -fs $U/flaky"))
    record(project, *api.flags)
    good = project.read("api.har")
    api.down = True
    project.scenario(calls("curl -fs $U/flaky", expect={"exit_code": 22}))
    project.retake("test", "--record-network", "--allow-host-network", *api.flags, status=1)
    assert project.read("api.har") == good
    record(project, *api.flags, "--repeat", "2")
    assert '"status": 503' in project.read("api.har")
    project.retake("test")


def test_recording_needs_permission_and_replaying_needs_a_cassette(project, api):
    project.scenario(calls("curl -s $U/a"))
    project.retake("test", "-u", "--record-network", *api.flags, status=3)
    assert "--record-network" in project.retake("test", status=2).output
    assert api.seen == []


def test_a_websocket_is_recorded_with_its_close_code(project):
    need_own_network(project)
    source = """
        import asyncio, websockets
        async def main():
            async with websockets.connect("ws://live.example.test/feed") as ws:
                await ws.send("hi")
                print(await ws.recv(), await ws.recv())
                await ws.wait_closed()
                print(ws.close_code, ws.close_reason)
        asyncio.run(main())
        """
    project.scenario(python(source, replay=CASSETTE))

    async def talk(ws, *_):
        await ws.send("got " + await ws.recv())
        await ws.send(b"\xff")
        await ws.close(4002, "enough")

    async def serve_and_record():
        async with websockets.serve(talk, "127.0.0.1", 0) as server:
            port = next(iter(server.sockets)).getsockname()[1]
            resolve = f"live.example.test:80:127.0.0.1:{port}"
            await asyncio.to_thread(record, project, "--resolve", resolve)

    asyncio.run(serve_and_record())
    assert replayed(project) == [r"got hi b'\xff'", "4002 enough"]


@pytest.mark.parametrize("tool", ["chromium", "mitmproxy"])
def test_the_har_of_another_tool_replays(project, tool):
    project.write("api.har", b"\xef\xbb\xbf" + (SAMPLES / f"{tool}.har").read_bytes())
    source = """
        c() { path=$1; shift; curl -sS --compressed -w ' %{http_code}\\n' "$@" "$U$path"; }
        U=https://shop.example.test
        c '/api/items?a=1&b=2'; c /api/brotli; c /cached.txt; c /cached.txt; c /cached.txt
        curl -sS $U/logo.png | od -An -tx1
        c /api/cart -H 'Content-Type: application/json' -d '{"count": 3, "item": 7}'
        c /api/cart -H 'Content-Type: application/json' -d '{"count": 2, "item": 7}'
        c /events | tr -s '\\n' '|'; echo
        U={{http_url}}
        c /login -H 'Host: shop.example.test' -d 'next=%2Fx&user=a%20b'
        """
    lines = printed(project.capture(shell(source, replay=CASSETTE)))
    assert lines == [
        '{"items":["tea","café"]} 200',
        "was brotli 200",
        "cached text 200",
        "cached text 200",
        "cached text 200",
        " 89 50 4e 47 0d 0a 1a 0a 00 01 fe ff",
        " 404",
        '{"ok":true} 201',
        "data: one|data: two| 200|",
        "welcome 200",
    ]


def test_a_har_may_have_comments_and_methods_in_lower_case(project):
    def entry(method):
        response = {"status": 200, "headers": [{"name": "Content-Length", "value": "7"}]}
        return {"request": {"method": method, "url": "http://a.test/"}, "response": response}

    source = "for how in -i -I -iXpurge; do curl -s $how http://a.test/; done"
    results = []
    for methods, comment in [("GET HEAD PURGE", ""), ("get Head purge", "// by hand\n/* too */")]:
        entries = [entry(method) for method in methods.split()]
        project.write("api.har", comment + json.dumps({"log": {"entries": entries}}))
        results.append(without_evidence(project.capture(shell(source, replay=CASSETTE))))
    assert results[0] == results[1]
    assert events(results[0], "outcome") == [("matched",)] * 6


def test_a_websocket_that_chromium_recorded_replays(project):
    need_own_network(project)
    source = """
        import asyncio, websockets
        async def main():
            async with websockets.connect("wss://shop.example.test/live") as ws:
                await ws.send("subscribe")
                print(await ws.recv(), await ws.recv())
        asyncio.run(main())
        """
    scenario = python(source, replay={"cassette": str(SAMPLES / "chromium.har")})
    assert printed(project.capture(scenario)) == [r"price 3 b'\x00\xff'"]


@pytest.mark.parametrize(
    "change, message",
    [
        ({"request": {"method": "GET", "url": "/a"}}, "request.url"),
        ({"response": {"status": "fine"}}, "response.status"),
        ({"response": {"status": 200, "content": {"text": "*", "encoding": "base64"}}}, "base64"),
        ({"response": None}, "response"),
    ],
)
def test_a_broken_cassette_names_the_entry(project, change, message):
    good = {"request": {"method": "GET", "url": "http://a.test/"}, "response": {"status": 200}}
    project.write("api.har", {"log": {"entries": [good, {**good, **change}]}})
    output = project.run(calls("true"), status=2).output
    assert "api.har:" in output and "entry 2" in output and message in output
