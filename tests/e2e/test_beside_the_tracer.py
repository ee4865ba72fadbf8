"""Programs and hosts that get in a tracer's way still run by default, and gaps are told."""

import os
import platform
import shutil
import subprocess

import pytest
from harness import NOBODY, transcript
from sandboxing import MODES, capture_in, how, needs_program
from test_trace import listed


def compile_c(project, source, *flags):
    path = project.write("main.c", source)
    subprocess.run(["cc", *flags, path, "-o", project.folder / "main"], check=True)


def unknowns(capture):
    return " ".join(unknown["reason"] for unknown in capture["residual_unknowns"])


LEAKS = """
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
static void* idle(void* unused) { for (;;) pause(); }
int main(int count, char** words) {
  pthread_t thread;
  pthread_create(&thread, 0, idle, 0);
  for (int i = 0; i < 10 && count > 1; ++i) *(volatile char*)malloc(7) = 0;
}
"""


@pytest.mark.parametrize("mode", MODES)
def test_the_leak_check_of_address_sanitizer_works(any_user_project, mode):
    compile_c(any_user_project, LEAKS, "-fsanitize=address")
    script = "{{scenario_dir}}/main; echo clean $?; {{scenario_dir}}/main leak"
    capture = capture_in(any_user_project, mode, {"script": script})
    assert transcript(capture)[0] == "clean 0" and capture["exit"]["code"] == 1
    assert any("detected memory leaks" in text for text in capture["terminal"]["stderr"])
    assert (listed(capture), unknowns(capture)) == ([], "")


DEBUGGED = {
    "gdb": ("gdb -q -batch -ex run --args sh -c 'exit 3'", "exited with code 03"),
    "gdb -p": ("sleep 100 & gdb -q -batch -p $! -ex 'print 6 * 7'; kill $!", "$1 = 42"),
    "strace": ("strace -f -eexecve sh -c '/bin/true; :'", 'execve("/bin/true"'),
}


@pytest.mark.parametrize("case", DEBUGGED)
@pytest.mark.parametrize("mode", ["full", "off"])
def test_a_debugger_runs(any_user_project, mode, case):
    needs_program(case.split()[0])
    script, expected = DEBUGGED[case]
    capture = capture_in(any_user_project, mode, {"script": script})
    if "ptrace_scope" in "".join(transcript(capture)):
        pytest.skip("Yama lets no process attach to its sibling")
    assert expected in "".join(transcript(capture)) and unknowns(capture) == ""


@pytest.mark.parametrize("mode", MODES)
def test_a_debugger_is_ready_for_input_while_its_program_stands_still(any_user_project, mode):
    needs_program("gdb")
    source = "#include <unistd.h>\nint main(void) {\nint n = 6;\nreturn write(1, &n, 0);\n}"
    compile_c(any_user_project, source, "-g")
    lines = "break main\nrun\nnext\nprint n * 7\ncatch syscall write\ncontinue\nkill\ny\nquit\n"
    scenario = {"command": "gdb -q -nx {{scenario_dir}}/main", "steps": [{"type": lines}]}
    capture = capture_in(any_user_project, mode, scenario)
    assert "$1 = 42" in transcript(capture) and capture["exit"]["code"] == 0
    assert not any(step.get("guessed") for step in capture["evidence"]["steps"])


def test_a_thread_is_handed_over_where_descriptors_cannot_be_copied(any_user_project):
    prefix = [any_user_project.probe("without"), "namespaces,pidfd_getfd"]
    scenario = {"command": ["strace", "-o/dev/null", "sh", "-c", "echo err >&2"]}
    capture = any_user_project.capture(scenario, prefix=prefix)
    assert capture["terminal"]["stderr"] == ["err"] and unknowns(capture) == ""


def test_under_a_debugger_an_attempt_is_seen_and_its_result_is_unknown(project):
    capture = project.capture({"command": ["strace", "-o/dev/null", "touch", "/etc/new"]})
    assert listed(capture) == ["write /etc/new"] and "was not seen" in unknowns(capture)


def test_retake_runs_inside_retake_and_both_see_stderr(project):
    inner = "script: 'echo out; echo err >&2; cat /etc/shadow 2>/dev/null'"
    scenario = {
        "script": "retake run it.retake.yaml > capture 2>/dev/null;"
        "grep -A1 '\"stderr\\|shadow' capture",
        "files": {"it.retake.yaml": inner},
        "filesystem_ignore": ["capture"],
        "programs": {"retake": project.retake_path},
    }
    capture = project.capture(scenario)
    text = "".join(transcript(capture))
    assert '"err"' in text and "read_hidden" in text and unknowns(capture) == ""
    assert "read_hidden /etc/shadow refused" in listed(capture)


def test_a_program_may_load_filters_of_its_own(project):
    capture = project.capture({"command": [project.probe("traced"), "filters"]})
    assert transcript(capture) == ["ok"] * 3 and "supervises calls" in unknowns(capture)


def test_a_filter_that_kills_for_other_calls_is_not_set_off(any_user_project):
    capture = any_user_project.capture({"command": [any_user_project.probe("traced"), "confined"]})
    assert capture["exit"]["code"] == 0 and unknowns(capture) == ""
    assert transcript(capture) == capture["terminal"]["stderr"] == ["e" * 50]


@pytest.mark.parametrize("work, is_unknown", [("nothing", False), ("mkdir", True)])
def test_io_uring_works_where_the_sandbox_allows_it(project, work, is_unknown):
    scenario = {"command": [project.probe("traced"), "ring", work]}
    capture = project.capture({**scenario, "sandbox": {"seccomp": "permissive"}})
    if transcript(capture) in (["ENOSYS"], ["EPERM"]):
        pytest.skip("this host has no io_uring")
    assert transcript(capture) == ["ok"] and ("io_uring" in unknowns(capture)) == is_unknown


WRITES_IN_32_BITS = """
void _start(void) {
  __asm__ volatile("int $0x80" : : "a"(4), "b"(%d), "c"("hi\\n"), "d"(3));
  __asm__ volatile("int $0x80" : : "a"(1), "b"(5));
}
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86")
@pytest.mark.parametrize("fd", [1, 2])
def test_a_32_bit_program_runs(project, fd):
    # What this leaves in /tmp must not make the next run look nested, which stops every call.
    project.run({"command": "true", "sandbox": {"write": ["/tmp"]}})
    compile_c(project, WRITES_IN_32_BITS % fd, "-m32", "-nostdlib", "-static", "-fno-pic")
    capture = project.capture({"command": "./main"})
    assert transcript(capture) == ["hi"] and capture["exit"]["code"] == 5
    assert ("32-bit" in unknowns(capture)) == (fd == 2)


def test_a_program_that_may_not_be_read_runs(any_user_project):
    program = shutil.copy("/bin/echo", any_user_project.folder / "closed")
    os.chmod(program, 0o111)
    flags, options = how(any_user_project, "fallback")
    capture = any_user_project.capture({"script": f"{program} hi"}, *flags, **options)
    assert transcript(capture) == ["hi"]
    assert any_user_project.user is None or "its memory is closed" in unknowns(capture)


def test_a_setuid_program_keeps_its_privileges_without_a_sandbox(
    any_user_project, tmp_path_factory
):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    owner = NOBODY - 1
    folder = any_user_project.top.with_name(any_user_project.top.name + "-bin")
    folder.mkdir()
    try:
        program = shutil.copy("/usr/bin/id", folder)
        os.chown(program, owner, owner)
        os.chmod(program, 0o4755)
        if int(subprocess.check_output([program, "-u"])) != owner:
            pytest.skip("this folder is mounted with nosuid")
        for command in ([program, "-u"], ["sh", "-c", f"{program} -u; :"]):
            scenario = {"command": command, "machine": {"user": "host"}}
            capture = capture_in(any_user_project, "off", scenario)
            assert transcript(capture) == [str(owner)]
            assert ("setuid" in unknowns(capture)) == (any_user_project.user is not None)
    finally:
        shutil.rmtree(folder)


def test_a_busy_process_without_a_sandbox_is_still_observed(any_user_project):
    source = (
        "import os; [os.getppid() for _ in range(20000)]; os.write(2, b'err'); os.mkdir('/proc/x')"
    )
    capture = capture_in(any_user_project, "off", {"command": ["python3", "-c", source]})
    assert capture["terminal"]["stderr"][0].startswith("err")
    assert listed(capture) == ["write /proc/x refused"]


@pytest.mark.parametrize("mode", ["full", "fallback"])
def test_a_host_that_forbids_ptrace_runs_and_is_never_called_equal(project, mode):
    scenario = {"script": "echo err >&2; { : > /etc/new; } 2>/dev/null & wait"}
    project.scenario(scenario)
    project.retake("test", "-u")
    flags, options = how(project, mode)
    prefix = [*options.get("prefix", []), project.probe("traced"), "without-ptrace"]
    output = project.retake("test", *flags, prefix=prefix, status=4).output
    assert "does not let retake trace" in output and "ignore: [access]" in output
    project.scenario({**scenario, "compare": {"ignore": ["access"]}})
    project.retake("test", *flags, prefix=prefix)
    project.scenario({"script": "echo changed", "compare": {"ignore": ["access"]}})
    project.retake("test", *flags, prefix=prefix, status=1)
