"""What a default run tries beyond its folders, alike in every sandbox and for every user."""

import json
import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from harness import Project
from sandboxing import capture_in, how, needs_program
from test_trace import listed, outside_folder

CONFINED = ["full", "fallback"]


def on_pipes(script, **keys):
    return {"script": script, "stdio": "pipes", **keys}


def python(source, **keys):
    return {"command": ["python3", "-c", source], "stdio": "pipes", **keys}


def effects(capture):
    return [f"{effect['status']} {effect['path']}" for effect in capture["filesystem_effects"]]


def lookups(capture):
    return [event["host"] for event in capture["protocol_events"] if event["protocol"] == "dns"]


@pytest.mark.parametrize("mode", CONFINED)
def test_refused_writes_and_opens_of_hidden_paths_are_listed(any_user_project, mode):
    folder = outside_folder(any_user_project)
    script = f"""
        echo x > /etc/app2.conf; echo x > /no/such/folder/log; mkdir -p /usr/lib /usr/lib/new
        echo x > {folder}/new; rm -f {folder}/absent; mktemp -p /usr
        cat {folder}/old /etc/shadow {any_user_project.home}/.aws/credentials; true
    """
    scenario = on_pipes(script, sandbox={"hide": [folder / "old"]})
    assert sorted(listed(capture_in(any_user_project, mode, scenario), any_user_project.top)) == [
        "read_hidden /etc/shadow refused",
        "read_hidden home/.aws/credentials refused",
        "read_hidden outside/old refused",
        "write /etc/app2.conf refused",
        "write /no/such/folder/log refused",
        "write /usr/<temporary-name> refused",
        "write /usr/lib/new refused",
        "write outside/new refused",
    ]


@pytest.mark.parametrize("mode", [*CONFINED, "off"])
def test_an_allowed_write_is_listed_by_its_result_and_not_by_its_way(project, mode):
    for way in ("echo x > {0}/new", "t=$(mktemp -p {0}); echo x > $t; mv $t {0}/new"):
        folder = outside_folder(project)
        scenario = on_pipes(way.format(folder), sandbox={"write": [folder]})
        assert listed(capture_in(project, mode, scenario), folder) == ["write new"]


WAYS_OF_WORKING = """
import getpass, multiprocessing, socket, tempfile, wave
getpass.getuser()
socket.getaddrinfo("localhost", 5432)
socket.socket(type=socket.SOCK_DGRAM).bind(("127.0.0.1", 0))
open("/dev/null", "w"), tempfile.TemporaryFile(), multiprocessing.Lock()
with multiprocessing.Manager() as manager:
    manager.list()
for path in ("/dev/tty", "/proc/self/comm"):
    try:
        open(path, "w")
    except OSError:
        pass
"""


@pytest.mark.parametrize("mode", [*CONFINED, "off"])
def test_how_a_program_does_its_work_is_not_listed(any_user_project, mode):
    capture = capture_in(any_user_project, mode, python(WAYS_OF_WORKING))
    assert capture["exit"]["code"] == 0, capture["streams"]
    assert (listed(capture), effects(capture), lookups(capture)) == ([], [], [])


SOCKETS = """
import socket, sys, syslog
free = socket.socket(); free.bind(("127.0.0.1", 0)); address = free.getsockname(); free.close()
server = socket.create_server(address)
socket.create_connection(("localhost", address[1]))
fixed = socket.create_server(("0.0.0.0", int(sys.argv[1])))
socket.socket().connect_ex(("127.0.0.1", int(sys.argv[2])))
socket.socket(socket.AF_INET6).connect_ex(("::ffff:127.0.0.1", int(sys.argv[2])))
metrics = socket.socket(type=socket.SOCK_DGRAM); metrics.connect(("127.0.0.1", int(sys.argv[2])))
try:
    metrics.send(b"x")
except OSError:
    pass
local = socket.socket(socket.AF_UNIX); local.connect_ex("s"); local.bind("s"); local.listen()
socket.socket(socket.AF_UNIX).connect("s")
socket.socket(socket.AF_UNIX).connect_ex("/run/no-such-daemon.sock")
"""


@pytest.mark.parametrize("mode", CONFINED)
def test_connections_and_listening_ports_are_listed(any_user_project, mode):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        free = unused.getsockname()[1]
    with socket.create_server(("127.0.0.1", 0)) as of_host:
        taken = of_host.getsockname()[1]
        scenario = python(SOCKETS)
        scenario["command"] += [str(free), str(taken)]
        capture = capture_in(any_user_project, mode, scenario)
    assert capture["exit"]["code"] == 0, capture["streams"]
    assert sorted(listed(capture)) == [
        f"connect tcp 127.0.0.1:{taken}",
        "connect tcp 127.0.0.1:<port>",
        f"connect udp 127.0.0.1:{taken}",
        "connect unix /run/no-such-daemon.sock refused",
        "connect unix <working-directory>/s",
        f"listen tcp 0.0.0.0:{free}",
        "listen tcp 127.0.0.1:<port>",
        "listen unix <working-directory>/s",
    ]


@pytest.mark.parametrize("mode", [*CONFINED, "off"])
def test_a_request_to_the_replay_server_is_no_access(project, mode):
    replay = {"http": [{"host": "api.example.test", "path": "/", "body": "hi"}]}
    capture = capture_in(project, mode, on_pipes("curl -s http://api.example.test/", replay=replay))
    assert capture["streams"]["stdout"] == ["hi"] and listed(capture) == []


def in_own_network(project, mode):
    """The options for a run on a host of its own, whose resolver and routes lead nowhere."""
    if os.geteuid() != 0:
        pytest.skip("a host of its own needs root")
    settings = project.write("resolv.conf", "nameserver 192.0.2.53\nsearch corp.test\n")
    script = f'mount --bind {settings} /etc/resolv.conf && ip link set lo up && exec "$@"'
    flags, options = how(project, mode)
    needs_program("ip")
    return flags, {
        "prefix": ["unshare", "-nm", "sh", "-c", script, "-", *options.get("prefix", [])]
    }


@pytest.mark.parametrize("mode", CONFINED)
def test_a_connection_to_a_far_address_is_listed_as_refused(project, mode):
    flags, options = in_own_network(project, mode)
    source = "import socket; socket.socket().connect_ex(('192.0.2.1', 8080))"
    capture = project.capture(python(source), *flags, **options)
    assert listed(capture) == ["connect tcp 192.0.2.1:8080 refused"]


LOOKUPS = {
    "glibc": "getent hosts one.example.test; getent ahosts two",
    "curl": "curl -s http://one.example.test/; curl -s https://two/",
    "node": "node -e \"dns.resolve4('one.example.test', () => dns.lookup('two', () => {}))\"",
}


@pytest.mark.parametrize("script", LOOKUPS.values(), ids=LOOKUPS)
@pytest.mark.parametrize("mode", CONFINED)
def test_names_that_are_looked_up_are_listed_alike(project, mode, script):
    flags, options = in_own_network(project, mode)
    capture = project.capture(on_pipes(script, requires=[script.split()[0]]), *flags, **options)
    assert (lookups(capture), listed(capture)) == (["one.example.test", "two"], [])


@pytest.fixture
def project_outside_tmp():
    """The fallback lets a run write to /tmp only where that holds nothing to protect."""
    top = Path(tempfile.mkdtemp(prefix="e2e-", dir="/var/tmp"))
    yield Project(top)
    shutil.rmtree(top)


@pytest.mark.parametrize("mode", [*CONFINED, "off"])
def test_names_left_in_tmp_are_seen_and_those_of_others_are_not(project_outside_tmp, mode):
    name = "left-by-" + "-".join("xy"[int(bit)] for bit in f"{os.getpid():b}")
    script = f"""
        mkdir -p /tmp/{name}-folder; echo x > /tmp/{name}-folder/inner; echo x > /tmp/{name}
        rm "$(mktemp -p /tmp)"
    """
    try:
        # Without a private /tmp, the second run finds what the first has left.
        for _ in range(2):
            capture = capture_in(project_outside_tmp, mode, on_pipes(script))
            assert effects(capture) == [f"created /tmp/{name}", f"created /tmp/{name}-folder"]
            assert listed(capture) == []
    finally:
        Path(f"/tmp/{name}").unlink(missing_ok=True)
        shutil.rmtree(f"/tmp/{name}-folder", ignore_errors=True)


def test_a_new_attempt_fails_with_a_diff_that_names_it(project):
    project.scenario(on_pipes("true"))
    project.retake("test", "-u")
    project.scenario(on_pipes("{ echo x > /etc/app.conf; } 2>/dev/null; true"))
    assert "+write /etc/app.conf (refused)" in project.retake("test", status=1).output
    project.scenario(on_pipes("{ : > /etc/a; } 2>/dev/null & wait", compare={"ignore": ["access"]}))
    project.retake("test")


def test_a_baseline_without_a_tracer_is_not_called_equal_to_a_run_with_one(project):
    project.scenario(on_pipes("true", observe="sample"))
    project.retake("test", "-u")
    assert "observe" not in json.loads(project.read("it.baseline.json"))
    project.retake("test")
    project.scenario(on_pipes("true"))
    assert "`observe: sample`" in project.retake("test", status=4).output
