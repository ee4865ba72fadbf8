"""A worker keeps parts of the sandbox from run to run, and no run can leave a mark on them."""

import os
import socket
from pathlib import Path

import pytest
from sandboxing import needs_namespaces
from suite_helpers import echo, report_of, statuses

SO_NETNS_COOKIE = 71
LOOK_THEN_MARK = """
import array, os, socket, struct, sys
from socket import AF_INET6, AF_UNIX, SCM_RIGHTS, SOCK_DGRAM, SOL_SOCKET
with open(sys.argv[1], "a") as networks:
    print(socket.socket().getsockopt(SOL_SOCKET, {cookie}, 8).hex(), file=networks)
for name in ("dev", "snmp", "snmp6", "netstat", "ip6_flowlabel"):
    print(os.path.exists("/proc/net/" + name) and open("/proc/net/" + name).read())
print([len(open("/proc/net/" + name).readlines()) for name in ("tcp", "udp", "unix")])
{mark}
"""
MARKS = {
    "a closed connection": """
server = socket.create_server(("127.0.0.1", 4000))
client = socket.create_connection(("127.0.0.1", 4000))
server.accept()[0].close()
""",
    "a datagram": 'socket.socket(type=SOCK_DGRAM).sendto(b"x", ("127.0.0.1", 4000))',
    "a connection without a route": 'socket.socket().connect_ex(("192.0.2.1", 4000))',
    "a flow label": """
request = socket.inet_pton(AF_INET6, "::1") + struct.pack("=IBBHHHI", 0x100, 0, 255, 1, 0, 0, 0)
socket.socket(AF_INET6, SOCK_DGRAM).setsockopt(socket.IPPROTO_IPV6, 32, request)
""",
}


def count_networks(project, mark, **options):
    """Runs the probe three times in one worker, which fails unless all three see the same."""
    needs_namespaces(project)
    try:
        with socket.socket() as probe:
            probe.getsockopt(socket.SOL_SOCKET, SO_NETNS_COOKIE, 8)
    except OSError:
        pytest.skip("this kernel does not number its network namespaces")
    networks = project.write("out/networks", "")
    program = LOOK_THEN_MARK.format(cookie=SO_NETNS_COOKIE, mark=mark)
    project.scenario(
        {
            "command": ["python3", "-S", "-c", program, networks],
            "sandbox": {"write": [networks.parent]},
            "compare": {"ignore": ["access"]},
        }
    )
    project.retake("test", "-u", "--repeat", "3", **options)
    seen = networks.read_text().split()
    assert len(seen) == 3
    return len(set(seen))


def test_a_network_that_no_run_used_is_kept(any_user_project):
    assert count_networks(any_user_project, "") == 1


@pytest.mark.parametrize("mark", MARKS)
def test_a_marked_network_is_not_kept(any_user_project, mark):
    if "flow" in mark and not Path("/proc/net/ip6_flowlabel").exists():
        pytest.skip("this kernel has no IPv6")
    assert count_networks(any_user_project, MARKS[mark]) == 3


def test_a_socket_that_outlives_its_run_does_not_keep_its_name(any_user_project):
    mark = """
held = socket.socket(AF_UNIX, SOCK_DGRAM)
held.bind("\\0held")
held.sendmsg([b"x"], [(SOL_SOCKET, SCM_RIGHTS, array.array("i", [held.fileno()]))], 0, "\\0held")
os._exit(0)
"""
    # The kernel may collect it in time, so the network may be kept or not.
    count_networks(any_user_project, "sys.stdout.flush()" + mark)


def test_a_host_that_forbids_setns_gets_new_namespaces(any_user_project):
    prefix = [any_user_project.probe("without"), "setns"]
    assert count_networks(any_user_project, "", prefix=prefix) == 3


@pytest.mark.parametrize("sandbox", [{}, {"write": ["/tmp"]}, {"mode": "off"}])
def test_a_run_leaves_nothing_in_the_next_ones_folders(any_user_project, sandbox):
    project = any_user_project
    needs_namespaces(project)
    script = """
        cd ..
        stat -c '%n %a' . * host/.
        ls -A host work home tmp
        # Where /tmp is the host's, the root can also be reached by its real name.
        root=$(dirname "$(awk '$5 ~ /000000.work$/ { print $4 }' /proc/self/mountinfo)")
        for folder in . "${root#.}"; do
          [ -e "$folder/script" ] || continue
          touch "$folder"/left "$folder"/work/left "$folder"/home/left "$folder"/tmp/left
          chmod 711 "$folder"/work "$folder"/home "$folder"/host
        done 2>/dev/null
        true
    """
    project.scenario({"script": script, "sandbox": sandbox, "compare": {"ignore": ["access"]}})
    project.retake("test", "-u", "--repeat", "3")


def test_each_scenario_gets_its_own_user_and_filter(any_user_project):
    project = any_user_project
    needs_namespaces(project)
    kinds = [{}, {"machine": {"user": "root"}}, {"sandbox": {"seccomp": "permissive"}}, {}]
    for index, keys in enumerate(kinds):
        project.scenario({"script": "id -u; unshare -U true 2>&1; true", **keys}, str(index))
        project.retake("test", "-u", f"{index}.retake.json")
    assert set(statuses(report_of(project, "-j1")).values()) == {"passed"}


def test_a_suite_leaves_no_root_behind(project):
    if os.geteuid() != 0:
        pytest.skip("only root can be a user that no other test is")
    project.user = 54321
    project.retake_path = project.reachable(project.retake_path)
    needs_namespaces(project)
    for name in "abcde":
        echo(project, name)
    project.retake("test", "-u", "-j2")
    owned = [path for path in Path("/tmp").glob("retake-*") if path.lstat().st_uid == project.user]
    assert owned == []
