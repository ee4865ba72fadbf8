"""The benchmark: run.py [--scale N] [ROW...] prints one line of a table for each piece of work."""

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import peers
import schedule
import servers
from measure import AT_LEAST, AT_MOST, PYTHON, RETAKE, TOOLS, Bench, Command
from measure import print_header, print_row, times

FLOOR = TOOLS / "floor"
SAMPLED: dict[str, object] = {"observe": "sample"}


def trivial(bench: Bench) -> None:
    test = bench.test("trivial", {"command": peers.TRIVIAL.command})
    others = peers.with_each_peer(bench, peers.TRIVIAL)
    others["cram"] = ["cram3", bench.write("it.t", "Echo:\n\n  $ /bin/echo hello\n  hello\n")]
    bats = '@test "echo" {\n  run /bin/echo hello\n  [ "$output" = hello ]\n}\n'
    others["bats"] = ["bats", bench.write("it.bats", bats)]
    bubblewrap = "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp".split()
    close = bench.race(
        {
            "retake": test,
            "sample": bench.test("sampled", {"command": peers.TRIVIAL.command, **SAMPLED}),
            "expect": others.pop("expect"),
            "floor": [FLOOR, "1", *peers.TRIVIAL.command],
            "no sandbox": [*test, "--sandbox", "off"],
            "bubblewrap alone": [*bubblewrap, *peers.TRIVIAL.command],
        },
        200,
    )
    sandbox = {name: close.pop(name) for name in ("no sandbox", "bubblewrap alone")}
    mine = close["retake"]
    sampled = close.pop("sample")
    medians = times(close | bench.race(others, 3))
    print_row(
        "One trivial scenario", medians, mine.ms / close["expect"].ms, "× expect", AT_MOST, 0.9
    )
    ratio = sampled.ms / close["expect"].ms
    work = "The same with `observe: sample`"
    print_row(work, times({"retake": sampled}), ratio, "× expect", AT_MOST, 0.7)
    added = mine.ms - sandbox["no sandbox"].ms
    print_row("What the sandbox adds", times({"retake": mine} | sandbox), added, "ms", AT_MOST, 3)
    print_row("Peak memory of that run", "", mine.peak_mb, "MB", AT_MOST, 12)


def suite(bench: Bench) -> None:
    count = 1000 * bench.scale
    for index in range(count):
        bench.write(f"suite/{index}.retake.yaml", "command: /bin/echo hello\n")
    bench.run([RETAKE, "test", "-u", "suite"])
    commands: dict[str, Command] = {job: [RETAKE, "test", job, "suite"] for job in ("-j1", "-j2")}
    taken = bench.race(commands | {"floor": [FLOOR, str(count), "/bin/echo", "hello"]}, 3)
    work = f"{count:,} trivial scenarios"
    ratio = taken["-j1"].ms / taken["floor"].ms
    print_row(f"{work}, each", times(taken, count), ratio, "× floor", AT_MOST, 3)
    print_row(f"{work}, `-j2`", "", taken["-j1"].ms / taken["-j2"].ms, "× as fast", AT_LEAST, 1.8)
    print_row(f"{work}, largest process", "", taken["-j2"].peak_mb, "MB", AT_MOST, 100)


def cram(bench: Bench) -> None:
    count = 40 * bench.scale
    lines: list[tuple[str, list[str]]] = [
        ("printf 'pear\\nfig\\n' > fruit", []),
        ("sort fruit", ["fig", "pear"]),
        ("grep -c e fruit", ["1"]),
        ("grep plum fruit", ["[1]"]),
    ]
    text = "".join(f"  {line}\n" for run, out in lines for line in (f"$ {run}", *out))
    paths = [bench.write(f"cram/{index}.t", f"Fruit:\n\n{text}") for index in range(count)]
    names = [str(path) for path in paths]
    taken = bench.race({"retake": [RETAKE, "test", *names], "cram3": ["cram3", *names]}, 9)
    ratio = taken["cram3"].ms / taken["retake"].ms
    print_row(f"{count:,} cram files", times(taken), ratio, "× as fast", AT_LEAST, 2)


def programs(bench: Bench) -> None:
    for title, dialogue, goal in (
        ("Edit and save in vim", peers.VIM, 0.6),
        ("A Python prompt", peers.PROMPT, 1.0),
        ("A git commit", peers.COMMIT, 1.2),
    ):
        others = peers.with_each_peer(bench, dialogue)
        slow = bench.race({name: others.pop(name) for name in peers.SLOW}, 1)
        scenario: dict[str, object] = {"command": dialogue.command}
        scenario.update(dialogue.scenario)
        mine = {
            "retake": bench.test(dialogue.name, scenario),
            "with `observe: sample`": bench.test(f"{dialogue.name}-sampled", scenario | SAMPLED),
        }
        taken = bench.race(mine | others, 30)
        ratio = taken["retake"].ms / min(taken[name].ms for name in others)
        print_row(title, times(taken | slow), ratio, "× fastest peer", AT_MOST, goal)


def observing(bench: Bench) -> None:
    commits = "for n in 1 2 3 4 5; do echo $n > f$n; git add .; git commit -qm $n; done"
    identity = "git config user.name Example; git config user.email e@example.test"
    for title, script, goal in (
        ("bulk output", "seq 300000", 1.1),
        ("Python", f"{PYTHON} -c 'import json; [print(n) for n in range(20000)]'", 1.1),
        ("node", "node -e 'console.log(6 * 7)'", 1.1),
        ("git", f"git init -q; {identity}; {commits}", 1.5),
    ):
        scenario: dict[str, object] = {"script": script, "environment": peers.GIT_DATES}
        commands = {"effects": bench.test("on", scenario)}
        taken = bench.race(commands | {"sample": bench.test("off", scenario | SAMPLED)}, 11)
        ratio = taken["effects"].ms / taken["sample"].ms
        print_row(f"The default tracer, on {title}", times(taken), ratio, "×", AT_MOST, goal)


def keys(bench: Bench) -> None:
    count = 1000 * bench.scale
    bash: dict[str, object] = {"command": "bash --norc", "environment": {"PS1": "$ "}}
    presses = [{"press": ["a", "Backspace"] * 50}] * (count // 100)
    commands = {
        "all keys": bench.test("keys", bash | {"steps": presses}),
        "no keys": bench.test("no-keys", bash | {"steps": []}),
    }
    for unrelated in (0, 500):
        idle = [subprocess.Popen(["sleep", "300"]) for _ in range(unrelated)]
        try:
            taken = bench.race(commands, 9)
        finally:
            for process in idle:
                process.kill()
                process.wait()
        each = (taken["all keys"].ms - taken["no keys"].ms) / count
        work = f"{count:,} keys to bash" + (f", beside {unrelated} processes" if unrelated else "")
        print_row(work, times(taken), each, "ms a key", AT_MOST, 0.3)


def output(bench: Bench) -> None:
    command = ["seq", "1", str(1_000_000 * bench.scale)]
    limits = {"output_bytes": 256_000_000}
    test = bench.test("seq", {"command": command, "limits": limits, "timeout_ms": 300_000})
    script = ["script", "-qec", " ".join(command), "/dev/null"]
    taken = bench.race({"retake": test, "script": script, "bare drain": [FLOOR, "1", *command]}, 5)
    ratio = taken["retake"].ms / taken["script"].ms
    print_row(f"`{' '.join(command)}`", times(taken), ratio, "× script", AT_MOST, 1.2)


def memory(bench: Bench) -> None:
    last = 2_760_000 * bench.scale
    scenario: dict[str, object] = {
        "limits": {"output_bytes": 268_435_456},
        "timeout_ms": 600_000,
    }
    test = bench.test("bulk", scenario | {"script": f"seq {last} | tr 1 x"})
    bench.write("bulk.retake.json", scenario | {"script": f"seq {last}"})
    taken = bench.run(test, status=1)
    work = f"Peak memory for {21 * bench.scale} MB of output that changed"
    print_row(work, times({"retake": taken}), taken.peak_mb, "MB", AT_MOST, 200 * bench.scale)


def fill_tree(root: Path, count: int, size: int) -> None:
    generator = random.Random(1)
    for index in range(count):
        folder = root / str(index // 500)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(index)).write_bytes(generator.randbytes(size))
    os.sync()


def hash_tree(root: Path) -> Command:
    return ["find", root, "-type", "f", "-exec", "sha256sum", "{}", "+"]


def files(bench: Bench) -> None:
    count = min(100_000 * bench.scale, 990_000)
    root = bench.folder / "root"
    fill_tree(root, count, 10_000)
    change = f"for n in 0 1 2 3 4 5 6 7 8 9; do echo WORD > {root}/0/$n; done"
    scenario: dict[str, object] = {
        "setup": [change.replace("WORD", "before")],
        "script": change.replace("WORD", "after"),
        "filesystem_roots": [str(root)],
        "limits": {"files": 1_000_000, "file_bytes": 100_000_000_000},
        "timeout_ms": 600_000,
    }
    taken = bench.race({"retake": bench.test("root", scenario), "sha256sum": hash_tree(root)}, 3)
    ratio = taken["retake"].ms / taken["sha256sum"].ms
    work = f"A root of {count:,} files and {count // 100_000 or 1} GB, ten changed"
    print_row(work, times(taken), ratio, "× one hashing", AT_MOST, 0.7)


def compare(bench: Bench) -> None:
    count = 100_000 * bench.scale
    bench.test("small", {"command": "true"})
    capture = json.loads((bench.folder / "small.baseline.json").read_text())
    for name, word in (("a", "old"), ("b", "old"), ("c", "new")):
        lines = [f"{word} line {index} of the output" for index in range(count)]
        if name == "b":
            lines[count // 2] = "one changed line"
        capture["terminal"]["transcript"] = lines
        (bench.folder / f"{name}.json").write_text(json.dumps(capture, indent=2))
    for kind, other in (("alike", "b.json"), ("wholly different", "c.json")):
        commands: dict[str, Command] = {
            "retake": [RETAKE, "compare", "a.json", other],
            "git": ["git", "diff", "--no-index", "a.json", other],
        }
        taken = bench.race(commands, 7, status=1)
        medians = f"{times(taken)}; retake's peak {taken['retake'].peak_mb:.0f} MB"
        ratio = taken["retake"].ms / taken["git"].ms
        print_row(f"Comparing {count:,} lines, {kind}", medians, ratio, "× git", AT_MOST, 3)


def tracing(bench: Bench) -> None:
    count = min(1000 * bench.scale, 9_990)
    loop = ["sh", "-c", f"i=0; while [ $i -lt {count} ]; do /bin/true; i=$((i+1)); done"]
    scenario = {
        "command": loop,
        "observe": "trace",
        "limits": {"processes": min(2 * count, 10_000)},
    }
    strace = "strace -f --seccomp-bpf -e trace=process,%network -o /dev/null".split()
    test = bench.test("trace", dict(scenario))
    taken = bench.race({"retake": test, "bare": loop, "strace": [*strace, *loop]}, 9)
    ratio = taken["retake"].ms / taken["bare"].ms
    print_row(f"Tracing {count:,} short processes", times(taken), ratio, "× bare", AT_MOST, 1.3)


def clock(bench: Bench) -> None:
    def virtual(name: str, command: list[str]) -> Command:
        return bench.test(name, {"command": command, "clock": "2020-01-01T00:00:00Z"})

    count = 1_000_000 * bench.scale
    for work, command, goal in (
        (f"{count:,} clock reads", [str(TOOLS / "clock_reads"), str(count)], 10.0),
        ("Starting node", ["node", "-e", "0"], 1.6),
    ):
        taken = bench.race({"retake": virtual("clock", command), "bare": command}, 15)
        ratio = taken["retake"].ms / taken["bare"].ms
        print_row(f"{work} under `clock`", times(taken), ratio, "× bare", AT_MOST, goal)
    sleeps = {f"sleep {n}": virtual(f"sleep{n}", ["sleep", n]) for n in ("3600", "0")}
    taken = bench.race(sleeps, 30)
    added = taken["sleep 3600"].ms - taken["sleep 0"].ms
    print_row("An hour's sleep under `clock`", times(taken), added, "ms more", AT_MOST, 20)


def audit(bench: Bench) -> None:
    def commit(folder: str) -> None:
        identity = "-c user.name=Example -c user.email=e@example.test -c gc.auto=0"
        line = f"cd {folder} && git init -q && git add . && git {identity} commit -qm First"
        bench.run(["sh", "-c", line])

    for index in range(20):
        source = f'#include <stdio.h>\nint f{index}(void) {{ return puts("{index}"); }}\n'
        bench.write(f"c/{index}.c", source)
    project = "cmake_minimum_required(VERSION 3.22)\nproject(c C)\n"
    bench.write("c/CMakeLists.txt", project + "file(GLOB all *.c)\nadd_library(c ${all})\n")
    bench.write("c/.gitignore", "build/\n")
    commit("c")
    build = ["sh", "-c", "cmake -B build && cmake --build build -j2"]
    taken = bench.race(
        {
            "retake": ["env", "-C", "c", RETAKE, "audit", "--", *build],
            "bare": ["env", "-C", "c", *build],
        },
        7,
        before_each=lambda: bench.run(["rm", "-rf", "c/build"]),
    )
    ratio = taken["retake"].ms / taken["bare"].ms
    print_row("Auditing a CMake build", times(taken), ratio, "× bare", AT_MOST, 1.25)

    count = 50_000 * bench.scale
    fill_tree(bench.folder / "large", count, 2000)
    commit("large")
    bench.run(["git", "-C", "large", "gc", "-q"])
    start: Command = ["env", "-C", "large", RETAKE, "audit", "--", "true"]
    taken = bench.race({"retake": start, "sha256sum": hash_tree(bench.folder / "large")}, 3)
    ratio = taken["retake"].ms / taken["sha256sum"].ms
    work = f"Auditing `true` among {count:,} files"
    print_row(work, times(taken), ratio, "× one hashing", AT_MOST, 2)


ROWS: list[Callable[[Bench], None]] = [
    *(trivial, suite, cram, programs, keys, observing, output, memory, files),
    *(compare, tracing, clock, schedule.schedule, servers.http, servers.grpc, audit),
]


def main() -> None:
    rows = {row.__name__: row for row in ROWS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the size of the work")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(rows))
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(rows):
        parser.error(f"no such row: {', '.join(unknown)}")
    print_header()
    for name in arguments.rows or rows:
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            home = Path(folder) / "home"
            home.mkdir()
            path = f"{Path(PYTHON).parent}:{os.environ['PATH']}"
            environment = {"PATH": path, "HOME": str(home), "TERM": "xterm-256color"}
            rows[name](Bench(Path(folder), arguments.scale, environment | {"LANG": "C.UTF-8"}))


if __name__ == "__main__":
    main()
