"""A case is one scenario with two versions of its program, under default settings."""

from dataclasses import dataclass

PRELUDE = """\
import os, socket, sys, termios, tty
def out(text): os.write(1, text.encode())
def key():
    if termios.tcgetattr(0)[3] & termios.ICANON: tty.setcbreak(0, termios.TCSANOW)
    return os.read(0, 1).decode()
def attempt(action):
    try: action()
    except OSError: pass
"""


@dataclass
class Case:
    name: str
    before: dict
    after: dict
    named: str | None  # What the diff must say. None for a harmless rewrite.


def sh(name, script, old, new, named=None, **keys):
    """A shell script, with `old` and then `new` in place of each @@."""
    sides = [{"script": script.replace("@@", text), **keys} for text in (old, new)]
    return Case(name, *sides, named)


def py(name, program, old, new, named=None, **keys):
    """The same for Python."""
    sides = [
        {"command": ["python3", "-Sc", PRELUDE + program.replace("@@", text)], **keys}
        for text in (old, new)
    ]
    return Case(name, *sides, named)


def keys(*names):
    return [{"press": name} for name in names]


GIT = "git init -q . && git config user.name t && git config user.email t@example.test && "
ROUTE = {"host": "api.example.test", "path_regex": ".", "body": "ok", "max_calls": 9}
API = {"http": [{"method": method, **ROUTE} for method in ("GET", "POST", "PUT", "DELETE")]}
CURL = "curl -s -o /dev/null "
URL = " http://api.example.test/v1"
SHIM = [{"name": "deploy", "routes": [{"max_calls": 9}]}]
