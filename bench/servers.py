"""retake's scripted servers against real ones, with the same client."""

import contextlib
import subprocess
from collections.abc import Iterator

from measure import AT_MOST, PYTHON, TOOLS, Bench, Command, print_row, times

NODE_SERVER = """
const server = require("http").createServer((_, reply) => reply.end("pong"));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
"""
GRPC_SERVER = """
import concurrent.futures, grpc
ping = grpc.unary_unary_rpc_method_handler(lambda request, context: b"\\x08\\x01")
server = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("a.B", {"Ping": ping})])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
server.wait_for_termination()
"""
GRPC_CLIENT = """
import grpc, sys
ping = grpc.insecure_channel(sys.argv[1]).unary_unary("/a.B/Ping")
for _ in range(int(sys.argv[2])):
    assert ping(b"\\x08\\x01") == b"\\x08\\x01"
"""


@contextlib.contextmanager
def port_of(server: list[str]) -> Iterator[str]:
    """Runs a server that prints its port."""
    with subprocess.Popen(server, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def http(bench: Bench) -> None:
    count = min(10_000 * bench.scale, 49_000)
    client = TOOLS / "requests"
    route = {"path": "/ping", "body": "pong", "max_calls": "unlimited"}
    scenario: dict[str, object] = {
        "programs": {"requests": str(client)},
        "script": f"exec requests ${{RETAKE_HTTP_URL##*:}} {count}",
        "replay": {"http": [route]},
        "limits": {"protocol_events": 100_000},
    }
    with port_of(["node", "-e", NODE_SERVER]) as port:
        direct: Command = [client, port, str(count)]
        taken = bench.race({"retake": bench.test("http", scenario), "node": direct}, 9)
    ratio = taken["retake"].ms / taken["node"].ms
    print_row(f"{count:,} keep-alive requests", times(taken), ratio, "× node", AT_MOST, 1)


def grpc(bench: Bench) -> None:
    count = 200 * bench.scale
    client = [PYTHON, "-c", GRPC_CLIENT]
    route = {"method": "a.B/Ping", "json": {"1": 1}, "max_calls": "unlimited"}
    scenario: dict[str, object] = {
        "command": [*client, "{{grpc_address}}", str(count)],
        "replay": {"grpc": [route]},
    }
    with port_of([PYTHON, "-c", GRPC_SERVER]) as port:
        direct = [*client, f"127.0.0.1:{port}", str(count)]
        taken = bench.race({"retake": bench.test("grpc", scenario), "grpcio": direct}, 9)
    ratio = taken["retake"].ms / taken["grpcio"].ms
    print_row(f"{count:,} unary gRPC calls", times(taken), ratio, "× a real server", AT_MOST, 1)
