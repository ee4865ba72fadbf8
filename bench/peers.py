"""The same tests for retake and for its peers, each as a skilled user would write it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from measure import PYTHON, REPOSITORY, Bench, Command


@dataclass
class Dialogue:
    """A program, and pairs of text to wait for and keys to send then."""

    name: str
    command: list[str]
    exchange: list[tuple[str, str]]
    prepare: str = ":"
    check: str = ":"
    scenario: dict[str, object] = field(default_factory=dict)


def in_scratch_folder(dialogue: Dialogue, body: str) -> str:
    """What every peer must do by hand: make a folder, fill it, check it and remove it."""
    if dialogue.prepare == ":":
        return body
    return (
        f'set -e\nfolder=$(mktemp -d)\ntrap \'rm -rf "$folder"\' EXIT\ncd "$folder"\n'
        f"{dialogue.prepare}\n{body}\n{dialogue.check}\n"
    )


def wrapped(bench: Bench, dialogue: Dialogue, tool: str, command: list[str]) -> Command:
    if dialogue.prepare == ":":
        return command
    script = in_scratch_folder(dialogue, " ".join(command))
    return ["sh", bench.write(f"{dialogue.name}-{tool}.sh", script)]


def with_expect(bench: Bench, dialogue: Dialogue) -> Command:
    lines = ["log_user 0", "expect_after timeout {exit 1}"]
    lines.append("spawn " + " ".join(f"{{{word}}}" for word in dialogue.command))
    for text, keys in dialogue.exchange:
        lines.append(f"expect -ex {{{text}}}")
        if keys:
            lines.append(f'send "{keys.encode("unicode_escape").decode()}"')
    lines += ["expect eof", "exit [lindex [wait] 3]"]
    script = bench.write(f"{dialogue.name}.exp", "\n".join(lines))
    return wrapped(bench, dialogue, "expect", ["expect", str(script)])


def with_pexpect(bench: Bench, dialogue: Dialogue) -> Command:
    program, *arguments = dialogue.command
    lines = ["import pexpect", f"child = pexpect.spawn({program!r}, {arguments!r})"]
    lines.append("child.delaybeforesend = None")
    lines.append("child.ptyproc.delayafterclose = 0")
    for text, keys in dialogue.exchange:
        lines += [f"child.expect_exact({text!r})", f"child.send({keys!r})" if keys else ""]
    lines += ["child.expect(pexpect.EOF)", "assert child.wait() == 0"]
    script = bench.write(f"{dialogue.name}_test.py", "\n".join(lines))
    return wrapped(bench, dialogue, "pexpect", [PYTHON, str(script)])


def with_tmux(bench: Bench, dialogue: Dialogue) -> Command:
    """Polls the pane without sleeping, on a server of its own."""
    words = " ".join(f'"{word}"' for word in dialogue.command)
    lines = [f't="tmux -S {bench.folder}/tmux-$$ -f /dev/null"']
    lines.append(f"$t new -d -x 80 -y 24 '{words}; tmux wait -S done; exec cat'")
    for text, keys in dialogue.exchange:
        lines.append(f"until $t capture-pane -p | grep -qF '{text.strip()}'; do :; done")
        if keys:
            lines.append("$t send-keys -H " + " ".join(f"{ord(key):x}" for key in keys))
    lines.append("$t wait done \\; kill-server")
    script = in_scratch_folder(dialogue, "\n".join(lines))
    return ["sh", bench.write(f"{dialogue.name}-tmux.sh", script)]


def node_modules(bench: Bench) -> Path:
    """Above tui-test's folder, which it copies."""
    modules = bench.folder / "node_modules"
    if not modules.exists():
        modules.symlink_to(REPOSITORY / "bench" / "node_modules")
    return modules


def with_tui_test(bench: Bench, dialogue: Dialogue) -> Command:
    words = " ".join(f"'{word}'" for word in dialogue.command)
    line = f"cd $(mktemp -d -p {bench.folder}); {dialogue.prepare}; {words}; "
    line += f"{dialogue.check}; echo ended-$?"
    body = [f"terminal.submit({('clear; ' + line)!r});"]
    for text, keys in [*dialogue.exchange, ("ended-0", "")]:
        found = f"terminal.getByText({text.strip()!r}, {{ strict: false }})"
        body += [f"await expect({found}).toBeVisible();", f"terminal.write({keys!r});"]
    folder = f"{dialogue.name}-tui"
    bench.write(
        f"{folder}/it.test.js",
        'import { test, expect, Shell } from "@microsoft/tui-test";\n'
        "test.use({ shell: Shell.Bash });\n"
        'test("it", async ({ terminal }) => {\n' + "\n".join(body) + "\n});\n",
    )
    bench.write(f"{folder}/package.json", {"type": "module"})
    return ["env", "-C", folder, node_modules(bench) / ".bin" / "tui-test"]


def with_tuistory(bench: Bench, dialogue: Dialogue) -> Command:
    """It loses the output of a program that exits at once, so a shell keeps the terminal open."""
    words = ["-c", '"$@"; echo ended-$?; exec cat', "sh", *dialogue.command]
    lines = [
        'import { launchTerminal } from "tuistory";',
        f"const options = {{ command: 'sh', args: {words!r}, idleDelayMs: 1 }};",
        "const session = await launchTerminal(options);",
    ]
    for text, keys in [*dialogue.exchange, ("ended-0", "")]:
        lines.append(f"await session.waitForText({text.strip()!r});")
        lines.append(f"session.writeRaw({keys!r});" if keys else "")
    lines.append("session.close(); process.exit();")
    node_modules(bench)
    script = bench.write(f"{dialogue.name}-tuistory.mjs", "\n".join(lines))
    return wrapped(bench, dialogue, "tuistory", ["node", str(script)])


def with_vhs(bench: Bench, dialogue: Dialogue) -> Command:
    """It writes text, and no film."""
    line = " ".join(f"'{word}'" for word in dialogue.command) + "; echo ended-$?"
    lines = ["Output vhs.txt", "Set TypingSpeed 0", f'Type "{line}"', "Enter"]
    for text, keys in [*dialogue.exchange, ("ended-0", "")]:
        lines.append(f"Wait+Screen /{text.strip()}/")
        for piece in filter(None, re.split("([\r\x1b])", keys)):
            lines.append({"\r": "Enter", "\x1b": "Escape"}.get(piece, f'Type "{piece}"'))
    tape = bench.write(f"{dialogue.name}.tape", "\n".join(lines))
    path = f"PATH={bench.environment['PATH']}:{REPOSITORY}/build/vhs/bin"
    return wrapped(bench, dialogue, "vhs", ["env", path, "VHS_NO_SANDBOX=true", "vhs", str(tape)])


def with_each_peer(bench: Bench, dialogue: Dialogue) -> dict[str, Command]:
    return {
        "expect": with_expect(bench, dialogue),
        "pexpect": with_pexpect(bench, dialogue),
        "tmux": with_tmux(bench, dialogue),
        "tuistory": with_tuistory(bench, dialogue),
        "tui-test": with_tui_test(bench, dialogue),
        "VHS": with_vhs(bench, dialogue),
    }


SLOW = ("tui-test", "VHS")

TRIVIAL = Dialogue("trivial", ["/bin/echo", "hello"], [("hello", "")])

VIM = Dialogue(
    "vim",
    ["vim", "--clean", "-n", "notes.txt"],
    [("1L", "otwo"), ("two", "\x1b:wq\r")],
    prepare="echo one > notes.txt",
    check="grep -q two notes.txt",
    scenario={
        "files": {"notes.txt": "one\n"},
        "steps": [{"type": "otwo"}, {"type": "\x1b:wq\n"}],
    },
)

PROMPT = Dialogue(
    "python",
    [PYTHON, "-q"],
    [(">>> ", "6 * 7\r"), ("42", "exit()\r")],
    scenario={"steps": [{"type": "6 * 7\nexit()\n"}]},
)

GIT_SETUP = "git init -q -b main && echo one > notes.txt && git add notes.txt"
GIT_DATES = {f"GIT_{who}_DATE": "2020-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")}
COMMIT = Dialogue(
    "git",
    ["git", "-c", "user.name=Example", "-c", "user.email=e@example.test", "commit", "-m", "First"],
    [("file changed", "")],
    prepare=GIT_SETUP,
    scenario={"setup": [GIT_SETUP], "environment": GIT_DATES},
)
