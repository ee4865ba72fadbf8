"""Every run sees the same machine, whoever starts it and in whichever sandbox."""

import json
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, REPOSITORY, texts
from sandboxing import capture_in, how, needs_namespaces, needs_program

PYTHON = "/usr/bin/python3 -S"
both_sandboxes = pytest.mark.parametrize("mode", ["full", "fallback"])


def printed(project, mode, script, options=None, **keys):
    """The lines of both streams."""
    if "interpreter" not in keys:
        script = "exec 2>&1\n" + script
    keys = {"script": script, "stdio": "pipes", **keys}
    streams = capture_in(project, mode, keys, **(options or {}))["streams"]
    return texts(streams["stdout"])[:-1] + texts(streams["stderr"])[:-1]


def in_mounts_of_its_own(project, setup):
    """Starts retake in a mount namespace in which `setup` has run as root."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    needs_namespaces(project)
    return {"prefix": ["unshare", "--mount", "sh", "-ec", setup + '; exec "$@"', "sh"]}


@pytest.mark.parametrize("mode", ["full", "fallback", "off"])
def test_there_is_one_ordinary_user(any_user_project, mode):
    script = f"""
        whoami; id; getent passwd user; stat -c '%U:%G %u' given . /usr/bin/env /etc/passwd
        ps -o user= -p $$; grep ^Uid /proc/self/status
        {PYTHON} -c 'import os; print(os.getresuid(), os.getgroups(), os.stat("given").st_uid)'
        git init -q . && git status --short
        chown user:user given && chown root given
    """
    assert printed(any_user_project, mode, script, files={"given": ""}) == [
        "user",
        "uid=1000(user) gid=1000(user) groups=1000(user)",
        "user:x:1000:1000:user:<temporary-root>/home:/bin/bash",
        *["user:user 1000"] * 2,
        *["root:root 0"] * 2,
        "user",
        "Uid:\t1000\t1000\t1000\t1000",
        "(1000, 1000, 1000) [1000] 1000",
        "?? given",
        "chown: changing ownership of 'given': Operation not permitted",
    ]


@pytest.mark.parametrize("mode", ["full", "fallback", "off"])
def test_the_disk_and_the_load_are_the_same_everywhere(any_user_project, mode):
    script = f"""
        df -h --output=size,avail,pcent,iavail . /tmp /usr | tail -n 3 | sort -u | xargs
        stat -f -c %b /proc; cat /proc/loadavg
        {PYTHON} -c 'import os; print(os.fstatvfs(os.open(".", 0)).f_bavail, os.getloadavg())'
    """
    assert printed(any_user_project, mode, script) == [
        "64G 48G 25% 3.0M",
        "0",
        "0.00 0.00 0.00 1/1 1",
        "12582912 (0.0, 0.0, 0.0)",
    ]
    real = os.statvfs("/usr").f_blocks
    assert printed(any_user_project, mode, "stat -f -c %b /usr", machine="host") == [str(real)]


@both_sandboxes
def test_an_archive_of_anothers_files_unpacks_for_the_user_and_for_root(any_user_project, mode):
    script = """
        id -un; id -u; touch a; tar -cf a.tar --owner=77 --group=77 a; rm a
        tar -xf a.tar && stat -c %U a; echo ~root
    """
    assert printed(any_user_project, mode, script) == ["user", "1000", "user", "/root"]
    as_root = printed(any_user_project, mode, script, machine={"user": "root"})
    assert as_root == ["root", "0", "root", "<temporary-root>/home"]


@both_sandboxes
@pytest.mark.parametrize("user", ["user", "root"])
def test_files_left_in_a_real_folder_belong_to_the_real_user(any_user_project, mode, user):
    script = "touch left; chown $(id -u):$(id -g) left; chown 77 left 2>/dev/null; echo $?"
    keys = {"working_directory": ".", "machine": {"user": user}}
    assert printed(any_user_project, mode, script, **keys) == ["0" if user == "root" else "1"]
    left = (any_user_project.folder / "left").stat()
    assert (left.st_uid, left.st_gid) == (
        any_user_project.user or os.geteuid(),
        any_user_project.user or os.getegid(),
    )


def test_the_parts_of_proc_that_only_root_can_write_stay_sealed(project):
    script = "grep -c ' /proc/irq ro,' /proc/self/mountinfo"
    if os.geteuid() != 0 or not Path("/proc/irq").exists():
        pytest.skip("needs root")
    assert printed(project, "full", script) == ["1"]


@both_sandboxes
@pytest.mark.parametrize("cpus", [None, 1, 70])
def test_every_way_of_counting_cpus_agrees(project, mode, cpus):
    script = f"""
        nproc; nproc --all; getconf _NPROCESSORS_ONLN; grep -c ^processor /proc/cpuinfo
        ls -d /sys/devices/system/cpu/cpu[0-9]* | wc -l; lscpu -p | grep -vc '^#'
        {PYTHON} -c 'import os; print(os.cpu_count()); print(len(os.sched_getaffinity(0)))'
        node -e 'console.log(os.cpus().length + "\\n" + os.availableParallelism())'
        taskset -c $(($(nproc) - 1)) nproc
    """
    keys = {"machine": {"cpus": cpus}} if cpus else {}
    real = sorted(os.sched_getaffinity(0))[:1]
    on_one_cpu = {"preexec_fn": lambda: os.sched_setaffinity(0, real)}
    assert printed(project, mode, script, on_one_cpu, **keys) == [str(cpus or 2)] * 10 + ["1"]


@both_sandboxes
@pytest.mark.parametrize("name", [None, "build-7.test"])
def test_there_is_one_name_one_release_and_one_size(any_user_project, mode, name):
    script = """
        hostname; uname -n; cat /proc/sys/kernel/hostname; hostname -f
        uname -r; cat /proc/sys/kernel/osrelease; cut -d' ' -f3 /proc/version
        free -m | awk '/Mem/ { print $2 }'
        echo $(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) >> 20))
        bash -c 'ulimit -n; ulimit -s; ulimit -c; ulimit -u'
    """
    keys = {"machine": {"hostname": name}} if name else {}
    assert printed(any_user_project, mode, script, **keys) == [
        *[name or "localhost"] * 4,
        *["5.10.0"] * 3,
        *["4096", "4096"],
        *["4096", "8192", "0", "16384"],
    ]


@both_sandboxes
def test_host_shows_the_real_values(project, mode):
    script = "id -u; nproc; hostname; grep MemTotal /proc/meminfo; uname -r"
    real = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout.splitlines()
    assert printed(project, mode, script, machine="host") == real
    each = dict.fromkeys(["user", "cpus", "hostname", "memory_mb"], "host")
    assert printed(project, mode, script, machine=each) == [*real[:-1], "5.10.0"]


@pytest.mark.parametrize(
    "machine, message",
    [
        ({"cpus": 0}, "machine.cpus"),
        ({"cpus": "many"}, "machine.cpus"),
        ({"user": "a:b"}, "machine.user"),
        ({"user": 1000}, "expected a name"),
        ({"hostname": "a b"}, "machine.hostname"),
        ("real", "host"),
    ],
)
def test_a_bad_machine_is_refused(project, machine, message):
    assert message in project.run({"command": "true", "machine": machine}, status=2).output


def test_an_audit_keeps_the_hosts_cpus(project):
    needs_namespaces(project)
    real = sorted(os.sched_getaffinity(0))[:1]
    on_one_cpu = {"preexec_fn": lambda: os.sched_setaffinity(0, real)}
    ran = project.retake("audit", "--follow", "--", "sh", "-c", "echo $(nproc) CPU", **on_one_cpu)
    assert "1 CPU" in ran.output


@both_sandboxes
def test_listings_are_sorted_and_survive_seeking_and_deleting(any_user_project, mode):
    script = """
import ctypes, os, shutil, subprocess
names = [f"{number * 7919 % 3001}-{'x' * (number % 40)}" for number in range(3001)]
os.mkdir("many")
for name in names:
    open(f"many/{name}", "w").close()
print(os.listdir("many") == sorted(names))
listed = subprocess.check_output(["ls", "-f", "many"], text=True).split()
print(listed == [".", "..", *sorted(names)])

libc = ctypes.CDLL(None)
libc.opendir.restype = libc.readdir.restype = libc.telldir.restype = ctypes.c_void_p
folder = ctypes.c_void_p(libc.opendir(b"many"))
def read():
    return ctypes.string_at(libc.readdir(folder) + 19).decode()
first = [read() for _ in range(2000)]
place = ctypes.c_void_p(libc.telldir(folder))
following = read()
libc.rewinddir(folder)
print(read())
libc.seekdir(folder, place)
print(read() == following == sorted(names)[1998])

seen = 0
for entry in os.scandir("many"):
    os.remove(entry)
    seen += 1
    if seen % 1000 == 0:
        os.listdir("many")
print(seen, os.listdir("many"))
"""
    lines = printed(any_user_project, mode, script, interpreter=PYTHON)
    assert lines == ["True", "True", ".", "True", "3001 []"]


@both_sandboxes
def test_given_files_have_one_time_and_make_rebuilds_nothing_twice(any_user_project, mode):
    any_user_project.write("source/copied", "")
    files = {
        "Makefile": "out: in\n\t@cp in out && echo built\n",
        "in": "",
        "deep/er/file": "",
        "link": {"symlink": "in"},
        "tree": {"from": "source"},
        "~/.rc": "",
    }
    script = """
        stat -c %y . .. in deep deep/er/file link tree tree/copied ~ ~/.rc | uniq
        ls -la deep; make; make; [ out -nt in ] && echo newer
    """
    assert printed(any_user_project, mode, script, files=files) == [
        "2000-01-01 00:00:00.000000000 +0000",
        "total 12",
        "drwxr-xr-x 3 user user 4096 Jan  1  2000 .",
        "drwxr-xr-x 4 user user 4096 Jan  1  2000 ..",
        "drwxr-xr-x 2 user user 4096 Jan  1  2000 er",
        "built",
        "make: 'out' is up to date.",
        "newer",
    ]


def test_files_given_to_a_real_folder_leave_its_time_alone(project):
    script = "stat -c %Y given; [ . -nt given ] && echo newer"
    keys = {"working_directory": ".", "files": {"given": ""}}
    assert printed(project, "full", script, **keys) == ["946684800", "newer"]


@both_sandboxes
def test_run_can_be_written_and_the_host_does_not_see_it(any_user_project, mode):
    script = """
import os, socket
print(os.listdir("/run"), os.listdir("/run/user"))
os.makedirs("/var/run/e2e-machine/sockets")
path = "/run/e2e-machine/sockets/s"
server = socket.create_server(path, family=socket.AF_UNIX)
client = socket.socket(socket.AF_UNIX)
client.connect(path)
client.send(b"hello")
print(server.accept()[0].recv(5), server.getsockname(), client.getpeername())
print(client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[4:8])
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind("/run/lock/log")
log.sendto(b"a", "/run/lock/log")
log.sendmsg([b"b"], [], 0, "/run/lock/log")
print(log.recv(1) + log.recv(1))
os.chdir("/run/e2e-machine")
open("pid", "w").close()
os.rename("pid", "/run/e2e-machine/moved")
os.chdir("/")
print(os.listdir("run/e2e-machine"))
os.chdir("/run/e2e-machine")
print(os.getcwd())
"""
    assert printed(any_user_project, mode, script, interpreter=PYTHON) == [
        "['lock', 'user'] ['1000']",
        "b'hello' /run/e2e-machine/sockets/s /run/e2e-machine/sockets/s",
        str((1000).to_bytes(4, "little")),
        "b'ab'",
        "['moved', 'sockets']",
        "/run/e2e-machine",
    ]
    assert not Path("/run/e2e-machine").exists()


@pytest.fixture
def folder_in_run():
    if not os.access("/run/lock", os.W_OK):
        pytest.skip("/run/lock cannot be written")
    folder = Path(tempfile.mkdtemp(prefix="e2e-", dir="/run/lock"))
    yield folder
    shutil.rmtree(folder)


@both_sandboxes
def test_the_hosts_run_shows_only_where_it_is_named(project, mode, folder_in_run):
    (folder_in_run / "note").write_text("of the host\n")
    path = str(folder_in_run / "s")
    script = f"""
import os, socket
def connect():
    return socket.socket(socket.AF_UNIX).connect_ex({path!r})
print(os.path.exists("{folder_in_run}/note"), connect())
if not os.path.exists({path!r}):
    os.makedirs("{folder_in_run}")
    server = socket.create_server({path!r}, family=socket.AF_UNIX)
    print(connect())
"""
    with socket.create_server(path, family=socket.AF_UNIX) as server:
        server.setblocking(False)
        assert printed(project, mode, script, interpreter=PYTHON) == ["False 2", "0"]
        with pytest.raises(BlockingIOError):
            server.accept()
        shared = {"write": [str(folder_in_run)]}
        assert printed(project, mode, script, interpreter=PYTHON, sandbox=shared) == ["True 0"]
        server.accept()[0].close()


def test_both_sandboxes_give_one_capture(any_user_project):
    scenario = {
        "files": {"a": "", "b/c": ""},
        "shell": ["ls -la", "mkdir /run/app && echo 1 >/run/app/pid", "id; cat /etc/group"],
    }
    captures = [capture_in(any_user_project, mode, scenario) for mode in ["full", "fallback"]]
    levels = [capture.pop("evidence")["enforcement"]["machine"]["level"] for capture in captures]
    assert levels == ["enforced", "best_effort"]
    assert captures[0] == captures[1]


@both_sandboxes
def test_the_hosts_time_zone_file_does_not_show(project, mode):
    if not Path("/usr/share/zoneinfo/Asia/Tokyo").exists():
        pytest.skip("needs tzdata")
    etc = project.top / "etc"
    setup = f"""mkdir {etc}; mount -t tmpfs etc {etc}; cp -a /etc/. {etc}
        ln -sf /usr/share/zoneinfo/Asia/Tokyo {etc}/localtime; mount --bind {etc} /etc"""
    options = in_mounts_of_its_own(project, setup)
    options["prefix"] += how(project, mode)[1].get("prefix", [])
    script = "env -u TZ date -d @0 +%H%Z; readlink /etc/localtime"
    assert printed(project, "full", script, options) == ["00UTC", "/usr/share/zoneinfo/Etc/UTC"]


@pytest.mark.parametrize("option", ["noatime", "strictatime", "nodiratime"])
def test_the_full_sandbox_follows_the_access_times_of_proc_and_sys(project, option):
    setup = f"mount -o remount,bind,{option} /proc; mount -o remount,bind,{option} /sys"
    options = in_mounts_of_its_own(project, setup)
    keys = {"sandbox": {"mode": "required"}}
    assert printed(project, "full", "ls /sys/class/net", options, **keys) == ["lo"]


@both_sandboxes
@pytest.mark.parametrize("folders", ["/tmp", "/tmp /var/tmp /dev/shm"])
def test_programs_in_the_workspace_run_where_tmp_is_noexec(project, mode, folders):
    # The build may lie in one of them.
    setup = f"""mount --bind {BUILD} {BUILD}; for folder in {folders}; do
            mount --rbind $folder $folder; mount -o remount,bind,noexec $folder
        done; mount -t tmpfs home {project.home}"""
    options = in_mounts_of_its_own(project, setup)
    options["prefix"] += how(project, mode)[1].get("prefix", [])
    files = {"tool": {"text": "#!/bin/sh\necho ran\n", "mode": "755"}}
    script = "./tool; cp tool $TMPDIR; $TMPDIR/tool"
    assert printed(project, "full", script, options, files=files) == ["ran", "ran"]


@both_sandboxes
def test_under_a_clock_python_sees_no_real_time_and_compiles_nothing_anew(project, mode):
    project.write("library/module.py", "")
    subprocess.run([*PYTHON.split(), "-m", "compileall", "-q", project.folder], check=True)
    script = f"""
import os, sys, _frozen_importlib_external as loader
loader.SourceFileLoader.source_to_code = lambda *_: sys.exit("compiled anew")
sys.path.append("{project.folder}/library")
import json, module
for path in [json.__file__, module.__file__, "given.py"]:
    print(int(os.stat(path).st_mtime))
print(os.listdir("/proc/self/fd"))
"""
    keys = {"clock": "1990-01-01T00:00:00Z", "files": {"given.py": ""}, "interpreter": PYTHON}
    times = ["631151999", "631151999", "631152000"]
    assert printed(project, mode, script, **keys) == [*times, "['0', '1', '2', '3']"]


def test_a_seeded_node_needs_no_fixed_addresses_and_the_doctor_says_what_does(project):
    needs_program("node")
    keys = {"random_seed": 1, "clock": "2020-01-01T00:00:00Z"}
    script = "node -p 'Math.random()'; node -p 'Math.random()'"
    docker = {"prefix": [project.probe("without"), "namespaces,personality"]}
    numbers = printed(project, "full", script, **keys)
    assert len(set(numbers)) == 2 and printed(project, "full", script, docker, **keys) == numbers
    assert printed(project, "full", script, **{**keys, "random_seed": 2}) != numbers

    def seed_check(**options):
        checks = project.retake("doctor", "--json", **options).json()["checks"]
        return next(check for check in checks if check["name"] == "random_seed")

    assert seed_check()["available"]
    assert "addresses stay random" in seed_check(**docker)["detail"]


def test_a_fallback_that_cannot_read_addresses_says_that_the_network_is_open(project):
    """As under Yama's ptrace_scope of 2."""
    options = {"prefix": [project.probe("without"), "namespaces,memory"]}
    ran = project.run({"command": "true", "observe": "sample"}, **options)
    assert ran.json()["evidence"]["enforcement"]["network"]["level"] == "not_enforced"
    assert "the network is open" in ran.stderr
    checks = project.retake("doctor", "--json", **options).json()["checks"]
    missing = {check["name"] for check in checks if not check["available"]}
    assert {"network", "ptrace", "random_seed"} <= missing and "run" not in missing


def test_a_version_1_baseline_with_the_hosts_user_says_why_it_fails(any_user_project):
    project = any_user_project
    needs_namespaces(project)
    name = pwd.getpwuid(project.user or os.geteuid()).pw_name
    if name == "user":
        pytest.skip("the host's user has the machine's name")
    sample = REPOSITORY / "tests/formats/version-1-examples/determinism/node.baseline.json"
    baseline = json.loads(sample.read_text())
    baseline["streams"]["stdout"] = [name, ""]
    project.write("it.baseline.json", baseline)
    project.scenario({"command": "whoami", "stdio": "pipes"})
    assert f"this host's user name, {name}" in project.retake("test", status=1).output
    project.scenario({"command": "whoami", "stdio": "pipes", "machine": {"user": "host"}})
    project.retake("test")
    baseline["streams"]["stdout"] = ["something else", ""]
    project.write("it.baseline.json", baseline)
    project.scenario({"command": "whoami", "stdio": "pipes"})
    assert "user name" not in project.retake("test", status=1).output


def test_a_run_is_traced_where_the_calls_on_memory_are_refused(any_user_project):
    """As under the default profile of Docker before version 23."""
    project = any_user_project
    script = "date; id -u; od -An -N4 -tx4 /dev/urandom; echo err >&2; read x; : > /etc/new"
    scenario = {"script": script, "steps": [{"type": "a\n"}], "random_seed": 1}
    project.scenario(
        {
            **scenario,
            "clock": "2020-01-01T00:00:00Z",
            "normalization": {
                "patterns": [
                    {"pattern": "Read-only file system|Permission denied", "replacement": "no"}
                ]
            },
        }
    )
    project.retake("test", "-u")
    project.retake("test", prefix=[project.probe("without"), "namespaces,process_vm"])


@pytest.mark.parametrize("keys", [{}, {"schedule": 0}], ids=["seed", "schedule"])
def test_temporary_names_follow_neither_the_environment_nor_random_addresses(project, keys):
    keys = {"random_seed": 1, "clock": "2020-01-01T00:00:00Z", **keys}
    deep = "f() { [ $1 = 0 ] || f $(($1 - 1)); }; f 900"
    script = f"mktemp -u -p .; bash -c '{deep}; mktemp -u -p .'; python3 -c 'print(1)'"
    names = printed(project, "full", script, **keys)
    docker = {"prefix": [project.probe("without"), "namespaces,personality,process_vm"]}
    assert len(set(names)) == 3 and printed(project, "full", script, docker, **keys) == names
    assert printed(project, "full", script, environment={"MORE": "x" * 99}, **keys) == names


@both_sandboxes
def test_a_new_child_shows_in_proc_as_the_program_that_it_starts(any_user_project, mode):
    script = """
        for round in $(seq 30); do
          sleep 60 &
          read -r name < /proc/$!/comm; echo "$name"; kill $!
        done | sort -u
        (while :; do :; done) &
        read -r name < /proc/$!/comm; echo "$name"; kill $!
    """
    assert printed(any_user_project, mode, script) == ["sleep", "sh"]
