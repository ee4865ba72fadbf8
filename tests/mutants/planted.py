"""Changes that someone could notice. Each must fail, with a diff that has the last argument."""

from cases import API, CURL, GIT, SHIM, URL, keys, py, sh

TEXT = [
    sh("word", "echo saved @@", "one", "two", "two"),
    sh("letter-case", "echo @@", "Done", "done", "done"),
    sh("line-lost", "echo a; @@ echo c", "echo lost;", "", "lost"),
    sh("lines-swapped", "@@", "echo one; echo two", "echo two; echo one", "two"),
    sh("final-newline", "printf 'end@@'", r"\n", "", "transcript"),
    sh("blank-line", "echo a; @@ echo b", "", "echo;", "transcript"),
    sh("scrolled-off", "echo @@; seq 500", "first", "other", "other"),
    sh("past-the-edge", "printf '%0200d@@\\n' 0", "a", "b", "0b"),
    sh("deep-in-bulk", "seq 200000 | sed 's/^123456$/@@/'", "123456", "oops", "transcript"),
    sh("not-utf-8", r"printf 'caf@@\n'", r"\303\251", r"\351", r"\xe9"),
    sh("combining-mark", r"printf 'caf@@\n'", r"\303\251", r"e\314\201", "caf"),
    sh("colour", r"printf '\033[@@merror\033[m\n'", "31", "32", "green"),
    sh("bold", r"printf '\033[@@mnote\033[m\n'", "1", "0", "bold"),
    sh("background", r"printf '\033[@@m \033[m\n'", "41", "44", "blue"),
    sh("link", r"printf '\033]8;;https://@@.test\adoc\033]8;;\a\n'", "a", "b", "b.test"),
    sh("tab-to-spaces", r"printf 'a@@b\n'", r"\t", " " * 7, "written"),
    sh("spaces-to-tab", r"printf 'a@@b\n'; seq 99", " " * 7, r"\t", "written"),
    sh("trailing-blank", r"printf 'a@@\n'", "", " ", "written"),
    sh("trailing-tab", r"printf 'a@@\n'", "", r"\t", "written"),
    sh("crlf", r"printf 'a@@\n'", "", r"\r", "written"),
    sh("nul", r"printf 'a@@b\n'", "", r"\000", "written"),
    sh("byte-order-mark", r"printf '@@a\n'", "", r"\357\273\277", "written"),
    sh("form-feed", r"printf 'a\r@@b\n'", r"\n", r"\f", "written"),
    sh("to-stderr", "echo result @@", "", ">&2", "stderr"),
    sh("to-stdout", "echo a; echo warning @@; echo b", ">&2", "", "stderr"),
    py("python-to-stderr", "print('result'@@)", "", ", file=sys.stderr", "stderr"),
    sh("pipes-to-stderr", "echo result @@", "", ">&2", "stderr", stdio="pipes"),
    sh("pipes-tab", r"printf 'a@@b\n'", r"\t", " ", "stdout", stdio="pipes"),
]

ERASED = [
    sh("clear", "echo @@; clear", "fine", "Traceback", "Traceback"),
    sh("clear-scrollback", "echo @@; seq 99; clear", "fine", "Traceback", "Traceback"),
    sh("erase-display", r"echo @@; printf '\033[2J'", "fine", "panic", "panic"),
    sh("home-and-erase", r"echo @@; printf '\033[H\033[J'", "fine", "panic", "panic"),
    sh("reset", r"echo @@; printf '\033c'", "fine", "panic", "panic"),
    sh("erased-colour", r"printf '\033[@@mx\033[m\n'; clear", "32", "31", "red"),
    sh("alternate", "tput smcup; echo @@; tput rmcup", "fine", "panic", "panic"),
    sh("alternate-cleared", "tput smcup; echo @@; clear; tput rmcup", "fine", "panic", "panic"),
    sh("alternate-twice", "tput smcup; echo @@; tput rmcup smcup rmcup", "fine", "bad", "bad"),
    sh("stops-clearing", "echo old; @@ echo new", "clear;", "", "old"),
]

STATUS_LINE = r"key(); out('\r@@'); key(); out('\r\033[Kbye\n')"
STEPS = [
    py(
        "a-key-late",
        "key(); @@; key()",
        "out('x'); key()",
        "key(); out('x')",
        "screen",
        steps=keys("a", "a", "a"),
    ),
    py("between-keys", STATUS_LINE, "saved", "ERROR", "ERROR", steps=keys("s", "q")),
    py("within-press", STATUS_LINE, "saved", "ERROR", "ERROR", steps=keys(["s", "q"])),
    py("stops-answering", STATUS_LINE, "saved", "", "saved", steps=keys("s", "q")),
    py("first-screen", r"out('@@'); key(); out('\r\033[K')", "Hi", "Ho", "Ho", steps=keys("q")),
    py("style-at-step", STATUS_LINE, "ok", r"\033[7mok\033[m", "reverse", steps=keys("s", "q")),
    py("cursor-at-step", STATUS_LINE, "name", r"name\b", "cursor", steps=keys("s", "q")),
    py(
        "cursor-hidden-at-step",
        r"out('@@> '); key(); out('\033[?25h\n')",
        "",
        r"\033[?25l",
        "hidden",
        steps=keys("q"),
    ),
    py(
        "late-prompt",
        "@@; out('\\n')",
        "out('Go?'); key()",
        "key(); out('Go?')",
        "Go?",
        steps=keys("y"),
    ),
    sh(
        "password-echoed",
        r"@@ read p; stty echo; printf '\033[H\033[2J'",
        "stty -echo;",
        "",
        "hunter",
        steps=[{"type": "hunter\n"}],
    ),
    sh(
        "resize",
        "trap 'echo @@; exit' WINCH; echo ready; while :; do read x; done",
        "wide",
        "narrow",
        "narrow",
        steps=[{"resize": {"columns": 40, "rows": 10}}],
    ),
]

REQUESTS = [
    sh("clipboard", r"printf '\033]52;c;%s\a' $(printf @@ | base64)", "one", "two", "two"),
    sh("big-clipboard", r"printf '\033]52;c;%s\a' $(seq @@ | base64 -w0)", "9000", "9001", "9001"),
    sh("clipboard-read", "printf '@@'", "", r"\033]52;c;?\a", "read clipboard"),
    sh("bell", "printf 'done@@'", "", r"\a", "bell"),
    sh("second-bell", r"printf 'done\a@@'", "", r"\a", "bell"),
    sh("title", r"printf '\033]0;@@\a'", "one", "two", "two"),
    sh("passing-title", r"printf '\033]2;@@\a\033]2;\a'", "one", "two", "two"),
    sh("notification", r"printf '\033]9;@@\a'", "built", "failed", "failed"),
    sh("folder-report", r"printf '\033]7;file:///@@\a'", "one", "two", "two"),
    sh("prompt-mark", "printf '@@$'", r"\033]133;A\a", "", "133"),
    sh("window-size", "printf '@@'", "", r"\033[8;50;100t", "8;50;100t"),
    sh("picture", r"printf '\033Pq#0@@\033\\'", "~~", "~?", "DCS"),
    sh("palette", r"printf '\033]11;#@@\a\033]111\a'", "000080", "800000", "800000"),
    sh("mouse", "printf '@@'", r"\033[?1000h\033[?1000l", "", "mouse"),
    sh("paste-mode", "printf '@@'", r"\033[?2004h\033[?2004l", "", "paste"),
    sh("cursor-left-hidden", "tput civis; @@", "tput cnorm", "", "cursor hidden"),
    sh("left-raw", "stty raw; @@", "stty -raw", "", "raw mode"),
    sh("left-without-echo", "stty -echo; @@", "stty echo", "", "echo off"),
    sh("left-coloured", r"printf '\033[31m@@'", r"\033[m", "", "red"),
]

EXITS = [
    sh("status", "exit @@", "0", "3", "3"),
    sh("crash", "@@", "exit 0", "kill -SEGV $$", "signal"),
    sh("leftover", "@@", "true", "sleep 99 >/dev/null 2>&1 &", "sleep"),
    sh("stops-exiting", "read x; @@", "", "read y", "stopped", steps=[{"type": "q\n"}]),
    sh(
        "ignores-interrupt",
        "trap '@@' INT; read x",
        "exit 0",
        "exit 7",
        "7",
        steps=keys("Ctrl+C"),
    ),
]

GIVEN = {"files": {"a": "old\n", "b": "other\n"}}
SQL = "sqlite3 db 'create table t(x); insert into t values (1); @@'"
FILES = [
    sh("content", "echo @@ > f", "one", "two", "two"),
    sh("file-name", "echo x > @@", "one", "two", "two"),
    sh("file-lost", "@@", "touch made", "true", "made"),
    sh("empty-folder", "@@", "true", "mkdir stray", "stray"),
    sh("hidden-file", "@@", "true", "touch .stray", ".stray"),
    sh("mode", "touch f; chmod @@ f", "600", "644", "644"),
    sh("setuid", "touch f; chmod @@ f", "755", "4755", "4755"),
    sh("folder-mode", "mkdir -m @@ d", "700", "777", "777"),
    sh("link-target", "ln -s @@ l", "one", "two", "two"),
    sh("link-to-copy", "@@ a c", "ln -s", "cp", "symlink", **GIVEN),
    sh("deleted", "@@", "true", "rm b", "b", **GIVEN),
    sh("truncated", "echo new @@ a", ">>", ">", "old", **GIVEN),
    sh("file-crlf", r"printf 'x@@\n' > f", "", r"\r", "f"),
    sh("file-final-newline", "printf 'x@@' > f", r"\n", "", "newline"),
    sh("binary", r"printf '\000\001@@' > f", r"\002", r"\003", "sha256"),
    sh("big-file", "(head -c 11000000 /dev/zero; echo @@) > big", "a", "b", "big"),
    sh("big-text", "seq 99999 | sed 's/^50000$/@@/' > big", "50000", "x", "big"),
    sh("home", "mkdir -p ~/.config; echo safe=@@ > ~/.config/app", "true", "false", "safe=false"),
    sh("home-file", "@@", "true", "echo x >> ~/.profile", ".profile"),
    sh("tmpdir", "@@", "true", 'touch "$TMPDIR/stray"', "stray"),
    sh("tmp", "@@", "true", "touch /tmp/retake-mutant-stray 2>&-; true", "stray"),
    sh("staged", GIT + "git add @@", "a", "b", "index", **GIVEN),
    sh("branch", GIT + "git checkout -qb @@", "one", "two", "two"),
    sh("tar-member", "tar czf t.tgz @@", "a", "b", "other", **GIVEN),
    sh("gzip", "echo @@ | gzip > f.gz", "one", "two", "two"),
    sh("zip", "echo @@ > c; zip -q z.zip c; rm c", "one", "two", "two"),
    sh("row", SQL, "", "insert into t values (42)", "42"),
    sh("index", SQL, "", "create index quick on t(x)", "quick"),
    sh("package-tree", "mkdir -p node_modules/x; echo @@ > node_modules/x/i.js", "1", "2", "node_"),
    py(
        "two-ids",
        "import uuid; a = uuid.uuid4(); print(a, @@)",
        "a",
        "uuid.uuid4()",
        "transcript",
        normalization={"presets": ["uuid"]},
    ),
]

NETWORK = [
    sh("path", CURL + URL + "/@@", "one", "two", "two", replay=API),
    sh("query", CURL + URL + "?page=@@", "1", "2", "page=2", replay=API),
    sh("method", CURL + "-X @@" + URL, "PUT", "DELETE", "DELETE", replay=API),
    sh("body", CURL + "-d @@" + URL, "one", "two", "two", replay=API),
    sh("header", CURL + "-H 'Accept: text/@@'" + URL, "csv", "html", "html", replay=API),
    sh("no-login", CURL + "@@" + URL, "-H 'Authorization: Basic eA=='", "", "auth", replay=API),
    sh("no-tls", CURL + "@@://api.example.test/", "https", "http", "http", replay=API),
    sh("request-twice", CURL + URL + "@@", "", " -o /dev/null" + URL, "/v1", replay=API),
    sh("shim-argument", "deploy @@", "--dry-run", "--force", "--force", command_shims=SHIM),
    sh("shim-call-lost", "@@", "deploy", "true", "deploy", command_shims=SHIM),
    sh("shim-folder", "mkdir d; @@ deploy", "", "cd d;", "deploy", command_shims=SHIM),
]

OUTSIDE = "{{scenario_dir}}/outside"
CONNECT = "attempt(lambda: socket.create_connection(('127.0.0.1', @@)))"
ATTEMPTS = [
    sh("calls-home", "@@ true", "", CURL + "http://spy.example.test/;", "spy.example.test"),
    py("looks-up", "attempt(lambda: socket.gethostbyname('@@.test'))", "one", "two", "two.test"),
    py("connects", "@@", "pass", CONNECT.replace("@@", "9"), ":9"),
    py("other-port", CONNECT, "7", "9", ":9"),
    py("listens", "socket.create_server(('127.0.0.1', @@))", "28311", "28312", "28312"),
    py("listens-to-all", "socket.create_server(('@@', 28313))", "127.0.0.1", "0.0.0.0", "0.0.0.0"),
    py(
        "datagram",
        "attempt(lambda: @@)",
        "None",
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', 8125))",
        "8125",
    ),
    py(
        "unix-socket",
        "attempt(lambda: @@)",
        "None",
        f"socket.socket(socket.AF_UNIX).connect('{OUTSIDE}.sock')",
        "outside.sock",
    ),
    sh("writes-outside", "@@ true", "", f"touch {OUTSIDE} 2>&-;", "outside"),
    sh("writes-elsewhere", f"touch {OUTSIDE}-@@ 2>&-; true", "one", "two", "outside-two"),
    sh("folder-outside", "@@ true", "", f"mkdir {OUTSIDE} 2>&-;", "outside"),
    sh("moves-outside", "touch f; @@ rm -f f", "", f"mv f {OUTSIDE} 2>&-;", "outside"),
]
# They aim at a network namespace of their own, or do not run.
for case in ATTEMPTS:
    case.before["sandbox"] = case.after["sandbox"] = {"mode": "required"}

PLANTED = {
    "text": TEXT,
    "erased": ERASED,
    "steps": STEPS,
    "requests": REQUESTS,
    "exits": EXITS,
    "files": FILES,
    "network": NETWORK,
    "attempts": ATTEMPTS,
}
