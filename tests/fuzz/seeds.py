"""seeds.py TARGET FOLDER: writes a fuzzer's first inputs and its dictionary."""

import gzip
import json
import re
import sys
from pathlib import Path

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
    "capture": ["schemas/capture/table.cc", "schemas/capture/parts.h"],
    "har": ["replay/cassette/har_reader.cc"],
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
            b"\x02HTTP/1.0 304 Not Modified\r\nConnection: close\r\n\r\n",
        ],
        "websocket": [
            b"\x08\x01\x81abcdx\x89\x80abcd\x80\x81abcdy\x88\x82\0\0\0\0\x03\xe8",
            b"\x09\x81\x02hi\x82\x7e\x00\x80" + bytes(128),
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
