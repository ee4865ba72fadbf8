"""seeds.py TARGET FOLDER: writes a fuzzer's first inputs and its dictionary."""

import base64
import gzip
import io
import json
import re
import sqlite3
import sys
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import quote

TOP = Path(__file__).resolve().parents[2]

FILES = {
    "scenario": ["tests/formats/*.retake.*", "fixtures/*/*.retake.yaml"],
    "policy": ["tests/formats/policy*"],
    "capture": ["tests/formats/*.capture.json", "tests/formats/*.baseline.json"],
    "har": ["tests/formats/*.har"],
}

# Their string literals are the words that each reader knows.
SOURCES = {
    "scenario": ["schemas/scenario/*table.*", "schemas/scenario/shared_keys.h"],
    "policy": ["schemas/policy/*.cc"],
    "capture": ["schemas/capture/table.cc", "schemas/capture/internal.h"],
    "text": ["compare/*_outcome.cc", "compare/written_lines.cc"],
    "tape": ["cli/import/tape.cc"],
    "har": ["replay/cassette/har_reader.cc"],
    "connection": [
        "replay/http/connection*.cc",
        "replay/tools/server.cc",
        "tests/fuzz/connection.cc",
    ],
    "normalize": ["normalize/finders/*.cc", "tests/fuzz/normalize.cc"],
    "mcp": ["cli/mcp/protocol.cc", "cli/mcp/tools.cc", "schemas/scenario/table.cc"],
}

SEQUENCES = (
    [
        b"\x1b" + rest
        for rest in b"""[1;31m [38:2::1:2:3m [58;5;9m [4:3m [0m [2;4r [?69h [2;9s [?6h [?7l [?1049h
    [?1049l [?47h [?2026h [?25l [9;9H [3b [2@ [2P [2L [2M [2S [2T [3X [2J [3J [1K [4h [3g [2I [2Z
    [6n [c [>q [18t [?1$p [!p [?u [>1u [2'} [2'~ 7 8 M D E H c #8 #6 (0 (B ]0;title\x07 ]11;?\x07
    ]8;;http://a.test\x1b\\ P+q544e\x1b\\ P$qm\x1b\\ _x\x1b\\""".split()
    ]
    + [text.encode() for text in ("日", "e\u0301", "\U0001f970", "\u200d", "\r\n", "\t", "\b")]
)


def call(method: str, **params: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def request(line: str, *headers: str, body: bytes = b"") -> bytes:
    length = [f"Content-Length: {len(body)}"] if body else []
    return "\r\n".join([f"{line} HTTP/1.1", *headers, *length, "", ""]).encode() + body


def http2_conversations() -> list[bytes]:
    """A GET and a gRPC call, each on a connection of its own."""

    def frame(kind: int, flags: int, stream: int, data: bytes) -> bytes:
        return len(data).to_bytes(3, "big") + bytes([kind, flags, 0, 0, 0, stream]) + data

    start = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0, b"")
    host = b"\x86\x01\x0c127.0.0.1:80"
    post = b"\x83" + host + b"\x04\x04/a/b\x0f\x10\x10application/grpc"
    return [
        start + frame(1, 5, 1, b"\x82" + host + b"\x04\x07/stream") + frame(3, 0, 1, bytes(4)),
        start + frame(1, 4, 1, post) + frame(0, 1, 1, b"\0\0\0\0\x02\x08\x01"),
    ]


def conversations() -> list[bytes]:
    """What clients say to the script in connection.cc."""
    upgrade = request("GET /ws", "Upgrade: websocket", "Sec-WebSocket-Key: a")
    tools = [
        call("initialize", protocolVersion="2025-11-25"),
        b"[%s,%s]" % (call("tools/list"), call("tools/call", name="forbidden")),
        call("tools/call", name="read", arguments={"n": [1]}),
    ]
    zipped = gzip.compress(b'{"n":[1]}', mtime=0)
    return [
        *(request(f"GET /{path}") * 3 for path in "a b late stream reset half stall".split()),
        request("HEAD /a", "Cookie: a=b; c=d", "Connection: close"),
        request("POST /j?q=%31", "Content-Encoding: gzip", "Expect: 100-continue", body=zipped),
        request("POST /j", "Transfer-Encoding: chunked") + b"2\r\n{}\r\n0\r\n\r\n",
        request("PUT /j", "Content-Type: multipart/form-data; boundary=x", body=b"--x--"),
        request("CONNECT a.test:80") + request("GET /a", "X: y") + request("GET http://b.test/"),
        upgrade + b"\x81\x84\0\0\0\0ping\x89\x80abcd\x82\x81abcdx",
        upgrade + b"\x81\x81abcdx\x88\x82\0\0\0\0\x03\xe9",
        b"".join(request("POST /mcp", "Authorization: Bearer token", body=one) for one in tools),
    ]


def outputs() -> list[bytes]:
    """One for each kind of thing that normalize.cc has replaced."""
    secret = "\u00e9key/Zq+7-made-up".encode()
    return [
        b"a \xfe\nb" + secret[:6] + b"\x1b[1m\r\n" + secret[6:] + b"\x1b]0;\xfe\x07" + secret[:9],
        b" ".join([quote(secret).encode(), base64.b64encode(secret), secret.hex().encode()]),
        json.dumps({"key": secret.decode(), "in": "/tmp/r/work\n/tmp/r", "pid": 12345}).encode(),
        b"127.0.0.1:40123 11999 12000 12001 12.12345 0123abcd id=42 <pid> -I/tmp/r",
        b"2024-01-02T03:04:05Z 1m2.5s 0x7ffd1234 123e4567-e89b-12d3-a456-426614174000",
        b'{"password": "a1b2"} <token>a1b2c3d4</token> a://b:c1d2@e --secret a1b2c3d\nkey: |\n a',
        b"Authorization: Bearer made-up-1 sk-" + b"A1" * 12,
        b"-----BEGIN %s-----\n%s\n-----END " % (b"PRIVATE KEY", b"A" * 20),
    ]


def listed_files() -> list[bytes]:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a/b.gz", gzip.compress(b"text\n", mtime=0))
    database = sqlite3.connect(":memory:")
    database.executescript("pragma page_size=512; create table t as select 1, 'a', 1.5, x'00'")
    entry = bytes(60) + b"\x00\x01"
    return [
        packed.getvalue(),
        gzip.compress(tarfile.TarInfo("a").tobuf() + bytes(1024), mtime=0),
        database.serialize(),
        b"DIRC\0\0\0\2\0\0\0\1" + entry + b"a\0" + bytes(20),
        b"DIRC\0\0\0\4\0\0\0\2" + entry + b"\0a\0" + entry + b"\1b\0" + bytes(20),
    ]


def made_up_inputs(target: str) -> list[bytes]:
    zipped = gzip.compress(b"a" * 5000, mtime=0)
    stateless = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "progressToken": 1,
    }
    return {
        "terminal": [b"ab" * 15 + each + b"cd\xfe\x03\x02" + each + b"ef" for each in SEQUENCES],
        "http": [
            b"\x30POST /a?b=c HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n"
            b"Expect: 100-continue\r\n\r\n3;x=y\r\nabc\r\n0\r\nT: v\r\n\r\n",
            b"\x31HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(zipped), zipped),
            b"\x31HTTP/1.0 200 OK\r\n\r\n\x0b\x01\x80abc\x03",  # brotli
            b"\x31HTTP/1.0 200 OK\r\n\r\n\x28\xb5\x2f\xfd\x20\x03\x19\0\0abc",  # zstd
            b"\x02HTTP/1.0 304 Not Modified\r\nConnection: close\r\n\r\n",
        ],
        "websocket": [
            b"\x08\x01\x81abcdx\x89\x80abcd\x80\x81abcdy\x88\x82\0\0\0\0\x03\xe8",
            b"\x09\x81\x02hi\x82\x7e\x00\x80" + bytes(128),
        ],
        "connection": [b"\x06" + each for each in conversations() + http2_conversations()],
        "grpc": [
            b"\x03\0\0\0\0\x02\x08\x01",
            b"\x09\x0a\x15\x22\x0c\x0a\x01a\x12\x07\x0a\x01b\x18\x01"
            b"\x28\x09\x32\x05\x12\x03\x0a\x01m",
        ],
        "normalize": [b"\x09" + each for each in outputs()],
        "file_formats": listed_files(),
        "tape": [b'Set Theme {"a": 1}\nType@1ms "ls" Ctrl+Alt+a 2 # b\nWait+Line /\\/$/ Sleep 1s'],
        "text": [
            (
                b"---\na: b\n---\n> ```console\n> $ a \\\n> > b\n"
                b"> ...\n> c* (glob)\n> [1]\n\n  $ d\n  e (re)\0a\nc\n"
            )
        ],
        "dns": [b"\x12\x34\x01\x00\x00\x01" + bytes(6) + b"\x03api\x04test\x00\x00\x01\x00\x01"],
        "mcp": [
            call("initialize", protocolVersion="2025-11-25"),
            call("server/discover", _meta=stateless),
            call("notifications/cancelled", requestId=1),
            call(
                "tools/call",
                name="run",
                _meta=stateless,
                arguments={"approved": True, "scenario": {"command": "true"}},
            ),
            call("tools/call", name="live_step", arguments={"run": "a", "steps": [{"type": "b"}]}),
        ],
    }.get(target, [])


def words(target: str) -> list[bytes]:
    found = SEQUENCES + [b"\xfe\x00\x00"] if target == "terminal" else [b"\r\n", b"<0xFF>", b"null"]
    for pattern in SOURCES.get(target, []):
        for path in TOP.glob(pattern):
            for literal in re.findall(rb'"([\w/ .$-]+)"', path.read_bytes()):
                found += literal.split() if literal.islower() or b" " not in literal else []
    return sorted({word for word in found if len(word) <= 60})


def main(target: str, folder: Path) -> None:
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    paths = sorted(path for pattern in FILES.get(target, []) for path in TOP.glob(pattern))
    for number, seed in enumerate(made_up_inputs(target) + [path.read_bytes() for path in paths]):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in words(target))
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
