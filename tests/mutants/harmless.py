"""Other ways to do the same work. Each must pass."""

from cases import API, CURL, GIT, URL, keys, py, sh

COUNTER = r"""
out('\033[?1049h')
def draw(n): @@
for n in range(3):
    draw(n)
    if n < 2: key()
out('\033[?1049l')
"""
CLEARING = r"out(f'\033[H\033[2JTitle\ncount {n}')"
FIELD = r"""
text = ''
while True:
    @@
    text += key()
    if text.endswith('\n'): break
"""

TERMINAL = [
    py("one-write-or-two", "@@", r"out('ab\n')", r"out('a'); out('b\n')"),
    py("stderr-in-two", "@@", r"os.write(2, b'ab\n')", r"os.write(2, b'a'); os.write(2, b'b\n')"),
    py("split-sequence", "@@", r"out('\033[31mx\033[m')", r"out('\033['); out('31mx\033[0m')"),
    py("tab-in-two", "@@", r"out('a\tb\n')", r"out('a'); out('\t'); out('b\n')"),
    py("buffered", "for n in range(99): print(n, flush=@@)", "True", "False"),
    sh("builtin-or-child", "@@ hello", "echo", "/bin/echo"),
    sh("stderr-by-child", "@@ oops >&2", "echo", "/bin/echo"),
    sh("stderr-by-name", "echo oops @@", ">&2", ">/dev/stderr"),
    sh("needless-cat", "seq 3 @@", "", "| cat"),
    sh("subshell", "@@", "echo a", "(echo a)"),
    sh("other-language", "@@", "echo 6", "perl -le 'print 2 * 3'"),
    sh("colour-spelling", r"printf '\033[@@mx\033[m\n'", "31", "38;5;1"),
    sh("style-order", r"printf '\033[@@mx\033[m\n'", "1;31", r"31m\033[1"),
    sh("needless-reset", r"printf '@@x\n'", "", r"\033[0m"),
    sh("clear-spelling", "echo a; @@ echo b", "clear;", r"printf '\033[H\033[J';"),
    sh("string-terminator", r"printf '\033]52;c;eA==@@'", r"\a", r"\033\\"),
    sh("title-repeated", r"printf '\033]0;t\a@@'", "", r"\033]0;t\a"),
    sh("mode-order", r"printf '\033[?@@h\033[?1000;2004l'", "1000;2004", "2004;1000"),
    sh("progress", r"for n in @@; do printf '\r%s%%' $n; done; printf '\r\033[Kok\n'", "5", "1 9"),
    sh("spinner-or-none", r"printf '@@a\tb \n'", "", r"\033[?25l-\r\033[K\033[?25h"),
    py(
        "redraw-or-update",
        COUNTER,
        CLEARING,
        r"out(f'\b{n}' if n else '\033[HTitle\ncount 0')",
        steps=keys("a", "b"),
    ),
    py("redrawn-twice", COUNTER, CLEARING, f"{CLEARING}; {CLEARING}", steps=keys("a", "b")),
    py(
        "field-redrawn",
        FIELD,
        r"out('\033[H\033[2JName:' + text)",
        r"out(text[-1:] or 'Name:')",
        steps=[{"type": "Ada\n"}],
    ),
    py("slower", "import time; time.sleep(@@); print('done')", "0", "0.05"),
    py(
        "in-a-thread",
        "import threading\ndef work(): print('done')\n@@",
        "work()",
        "threading.Thread(target=work).start()",
    ),
]

GIVEN = {"files": {"a": "one\n", "b": "two\n"}}
FILES = [
    sh("renamed-into-place", "@@", "echo x > f", "echo x > f.tmp; mv f.tmp f"),
    sh("temporary-file", "@@ echo x", "", 't=$(mktemp); echo y > "$t"; rm "$t";'),
    sh("temporary-folder", "@@ echo x", "", 'd=$(mktemp -d); touch "$d/f"; rm -r "$d";'),
    sh("lock-file", "@@ echo x > f", "", "mkdir .lock; rmdir .lock;"),
    sh("written-in-parts", "@@", "seq 2 > f", "echo 1 > f; echo 2 >> f"),
    sh("order-of-files", "@@", "touch x y", "touch y x"),
    sh("rewritten-alike", "@@", "true", "cp a c; mv c a", **GIVEN),
    sh("reads-more", "@@ cat a", "", "cat b /etc/passwd > /dev/null;", **GIVEN),
    sh("to-the-null-device", "@@", "true", "echo x > /dev/null"),
    sh("cache", "@@", "true", "mkdir -p ~/.cache/app; date +%N > ~/.cache/app/x"),
    sh("compression-level", "gzip -@@ -c a > a.gz", "1", "9", **GIVEN),
    sh("archive-times", "@@ tar czf t.tgz a", "", "touch -d 2001-01-01 a;", **GIVEN),
    sh("staged-in-turn", GIT + "@@", "git add a b", "git add b; git add a", **GIVEN),
    sh(
        "rows-in-one-go",
        "sqlite3 db 'create table t(x); @@'",
        "insert into t values (1); insert into t values (2)",
        "insert into t values (1), (2); vacuum",
    ),
    sh("waits-for-child", "@@", "echo x", "echo x & wait"),
]

NETWORK = [
    sh("header-order", CURL + "@@" + URL, "-H 'A: 1' -H 'B: 2'", "-H 'B: 2' -H 'A: 1'", replay=API),
    sh("json-layout", CURL + "--json '@@'" + URL, '{"a":1}', '{ "a": 1 }', replay=API),
    sh("one-connection", CURL + URL + "@@" + URL, " -o /dev/null", "; " + CURL, replay=API),
    py("socket-pair", "@@", "pass", "socket.socketpair()"),
    py(
        "tries-twice",
        "for _ in range(@@): attempt(lambda: socket.create_connection(('127.0.0.1', 9)))",
        "1",
        "2",
    ),
]

HARMLESS = {"terminal": TERMINAL, "files": FILES, "network": NETWORK}
