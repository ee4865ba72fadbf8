"""What the tests of the scripted network share."""

import shutil
import textwrap

import pytest
from harness import REPOSITORY, texts

NODE_MODULES = REPOSITORY / "fixtures" / "node_modules"
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


def shell(source, **keys):
    """A scenario that runs a shell script with pipes."""
    return {"script": textwrap.dedent(source), "stdio": "pipes", "timeout_ms": 100_000, **keys}


def python(source, **keys):
    return shell(source, interpreter="/usr/bin/python3", **keys)


def node(source, **keys):
    """The source is the body of an async function."""
    return {
        "command": "node main.cjs",
        "files": {"main.cjs": f"(async () => {{{textwrap.dedent(source)}}})()"},
        "environment": {"NODE_PATH": str(NODE_MODULES)},
        # The sandbox has a /tmp of its own, and the checkout may be under the host's.
        "sandbox": {"write": [str(NODE_MODULES)] if "require(" in source else []},
        "stdio": "pipes",
        "timeout_ms": 100_000,
        **keys,
    }


def printed(capture):
    """The lines of standard output, from a target that ended well."""
    assert capture["exit"]["code"] == 0, capture.get("streams")
    return "\n".join(texts(capture["streams"].get("stdout", []))).rstrip("\n").split("\n")


def events(capture, *fields):
    """The given fields of each protocol event."""
    return [tuple(e.get(f) for f in fields) for e in capture.get("protocol_events", [])]


def without_evidence(capture):
    return {key: value for key, value in capture.items() if key != "evidence"}


def in_fallback(project):
    """The options that run retake as on a host that forbids namespaces."""
    return {"prefix": [project.probe("without"), "namespaces"]}


def need_own_network(project):
    """Skips the test where the host forbids namespaces."""
    if project.run({"command": "true"}, "--sandbox", "required", status=None).status != 0:
        pytest.skip("this host has no full sandbox")
