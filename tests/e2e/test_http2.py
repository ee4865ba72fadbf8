"""HTTP/2 with real clients: routes, streams, faults, cassettes and broken frames."""

import json
import subprocess

import pytest
from network_support import events, needs_node, node, printed, python, shell
from real_servers import curls, entries, record, replayed, resolving, serving

H2 = "curl -s --http2-prior-knowledge"
HOST = "api.example.test"


def test_both_versions_give_the_same_events(project):
    route = {"host": HOST, "method": "POST", "path": "/a", "json": {"ok": True}}
    captures = [
        project.capture(
            shell(
                f"curl -s {flag} -w ' %{{http_version}}' -b 'a=1; b=2' -d x https://{HOST}/a?q=1",
                replay={"http": [route], "http2": prefers},
            )
        )
        for flag, prefers in [("--http1.1", True), ("", True), ("", False)]
    ]
    assert [printed(one)[0].split()[1] for one in captures] == ["1.1", "2", "1.1"]
    assert captures[0]["protocol_events"] == captures[1]["protocol_events"]


def test_a_version_1_baseline_gets_the_version_that_it_was_made_with(project):
    route = {"host": HOST, "path": "/"}
    source = f"curl -s -w '%{{http_version}}' https://{HOST}/"
    project.scenario(shell(source, replay={"http": [route], "http2": False}))
    project.retake("test", "-u")
    project.scenario(shell(source, replay={"http": [route]}))
    project.retake("test", status=1)
    project.write(
        "it.baseline.json", {**json.loads(project.read("it.baseline.json")), "schema_version": 1}
    )
    project.retake("test")


def test_large_bodies_pass_flow_control(project):
    project.write("big", b"x" * 20_000_000)
    routes = [{"method": "POST", "path": "/", "body_file": "big"}]
    source = f"head -c 900000 /dev/zero | {H2} --data-binary @- {{{{http_url}}}} | wc -c"
    assert printed(project.capture(shell(source, replay={"http": routes}))) == ["20000000"]


ASK = """
    const session = require("node:http2").connect("https://api.example.test");
    session.on("error", () => {});
    const ask = (path) => new Promise((done) => {
      const stream = session.request({":path": path}).setEncoding("utf8");
      let text = "";
      stream.on("data", (data) => { text += data; if (path == "/held") console.log(data); });
      stream.on("trailers", (trailers) => text += " " + trailers.sum).on("error", () => {});
      stream.on("close", () => done(`${text} ${stream.rstCode}`));
    });
    """


@needs_node
def test_streams_of_one_connection_are_held_and_broken_one_by_one(project):
    source = """
        const paths = ["/held", "/reset", "/half", "/plain"].sort(() => Math.random() - 0.5);
        const asked = Object.fromEntries(paths.map((path) => [path, ask(path)]));
        const others = await Promise.all(["/reset", "/half", "/plain"].map((path) => asked[path]));
        console.log(others.join("|"));
        console.log(await asked["/held"]);
        session.close();
        """
    routes = [
        {"path": "/held", "stream": [{"data": "late", "hold": "go"}]},
        {"path": "/reset", "fault": "reset"},
        {"path": "/half", "body": "abcd", "fault": "close_mid_body"},
        {"path": "/plain", "body": "text", "response_trailers": {"Sum": "7"}},
    ]
    steps = [{"wait": "text"}, {"release": "go"}, {"wait": {"exit": True}}]
    replay = {"http": [{"host": HOST, **route} for route in routes]}
    project.scenario(node(ASK + source, replay=replay, steps=steps))
    project.retake("test", "-u", "--repeat", "3")
    assert replayed(project) == [" 2|ab 2|text 7 0", "late", "late 0"]


def test_an_http2_client_is_recorded_from_an_http1_server(project):
    project.scenario(curls(f"{H2} -d x -w ' %{{http_version}}' $U/a"))
    with serving(lambda r: r.request_version + r.body) as flags:
        record(project, *flags)
    assert replayed(project) == ["HTTP/1.1x 2"]


@needs_node
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_http2_is_spoken_upstream(project, tmp_path, scheme):
    pem = tmp_path / "server.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t"
    command += f" -keyout {pem}.key -out {pem} -addext subjectAltName=DNS:{HOST}"
    subprocess.run(command.split(), check=True, capture_output=True)
    source = f"""const read = require("fs").readFileSync, h2 = require("http2");
        const make = {"h2.createSecureServer" if scheme == "https" else "h2.createServer"};
        const server = make({{cert: read("{pem}"), key: read("{pem}.key")}},
                            (request, reply) => reply.end(request.httpVersion));
        server.listen(0, "127.0.0.1", () => console.log(server.address().port + ""));"""
    project.scenario(curls(f"{H2} {scheme}://{HOST}:80/a"))
    with subprocess.Popen(["node", "-e", source], stdout=subprocess.PIPE) as server:
        try:
            record(project, *resolving(int(server.stdout.readline())), "--upstream-ca", pem)
        finally:
            server.kill()
    assert replayed(project) == ["2.0"]
    assert entries(project)[0]["request"]["httpVersion"] == "HTTP/2"


@pytest.mark.parametrize(
    "frames, why",
    [
        ("frame(0, 0, 0, b'x')", "not valid HTTP/2"),
        ("frame(1, 4, 1, b'\\xff' * 9)", "not valid HTTP/2"),
        ("frame(1, 5, 1, b'\\x82')", "not valid HTTP/2"),
        ("frame(6, 0, 0, bytes(8)) * 30000", "flood"),
        ("frame(1, 0, 1, GET) + frame(9, 0, 1, b'') * 30000", ""),
        ("frame(1, 4, 1, GET + b'\\x40\\x01a\\x7e' + b'v' * 126 + b'\\xbe' * 9000)", "64 KiB"),
    ],
)
def test_broken_frames_and_floods_get_a_bounded_refusal(project, frames, why):
    source = f"""
        import os, socket
        def frame(kind, flags, stream, data):
            return len(data).to_bytes(3, "big") + bytes([kind, flags, 0, 0, 0, stream]) + data
        GET = b"\\x82\\x86\\x84\\x01\\x01a"
        host, port = "{{{{grpc_address}}}}".split(":")
        with socket.create_connection((host, int(port))) as s:
            s.sendall(b"PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n" + frame(4, 0, 0, b"") + {frames})
            s.shutdown(socket.SHUT_WR)
            print(len(s.makefile("rb").read()) < 200_000)
        """
    capture = project.capture(python(source))
    assert printed(capture) == ["True"]
    ((outcome, data),) = events(capture, "outcome", "data")
    assert outcome == "malformed" and why in data
