"""`sandbox.image`, with podman on an image made from local files, in a store of the test's own."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
from harness import PROBES, screen
from sandboxing import stdout

IMAGE = "localhost/retake-test"


class Podman:
    def __init__(self, top):
        storage = top / "storage.conf"
        storage.write_text(
            f'[storage]\ndriver = "vfs"\ngraphroot = "{top}/graph"\nrunroot = "{top}/run"\n'
        )
        engine = top / "containers.conf"
        engine.write_text(f'[engine]\ntmp_dir = "{top}/state"\nevents_logger = "none"\n')
        self.variables = {
            "CONTAINERS_STORAGE_CONF": str(storage),
            "CONTAINERS_CONF": str(engine),
            "RETAKE_CONTAINER_ENGINE": "podman",
            "PATH": "/usr/bin:/bin:/usr/sbin:/sbin",
        }

    def __call__(self, *words):
        done = subprocess.run(
            ["podman", *words], env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


def write_image(path, busybox):
    """It has no C library, so retake's worker must bring its own."""
    with tarfile.open(path, "w") as archive:
        archive.add(busybox, "bin/busybox")
        for name in "sh cat id grep sleep wget touch ls".split():
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(link)
        archive.addfile(tarfile.TarInfo("only-in-the-image"))


@pytest.fixture(scope="module")
def podman():
    busybox = shutil.which("busybox")
    if os.geteuid() != 0 or not shutil.which("podman") or not busybox:
        pytest.skip("needs root, podman and busybox-static")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as top:
        os.chmod(top, 0o755)
        engine = Podman(Path(top))
        write_image(f"{top}/image.tar", busybox)
        engine("import", f"{top}/image.tar", IMAGE)
        yield engine
        assert engine("ps", "--all", "--quiet") == ""


@pytest.fixture
def contained(project, podman):
    project.environment.update(podman.variables)
    return project


def in_image(image=IMAGE, **keys):
    return {**keys, "sandbox": {"image": image, **keys.get("sandbox", {})}}


def test_the_engine_takes_root_the_network_and_the_host_away(contained, podman):
    with socket.create_server(("127.0.0.1", 0)) as server:
        lines = f"""
            ls /only-in-the-image; id -u; grep CapBnd /proc/self/status
            attempt write /x write {{{{scenario_dir}}}}/public read /etc/debian_version
            attempt tcp 127.0.0.1:{server.getsockname()[1]} read {{{{scenario_dir}}}}/sub/private
            attempt read {{{{scenario_dir}}}}/public write /tmp/x write kept
        """
        contained.write("sub/private", "")
        contained.write("public", "", mode=0o666)
        contained.folder.chmod(0o700)
        programs = {"attempt": PROBES / "attempt_static"}
        keys = {"script": lines, "stdio": "pipes", "sandbox": {"hide": ["sub/private"]}}
        keys["machine"] = {"user": "host"}
        capture = contained.capture(in_image(programs=programs, **keys))
    assert stdout(capture) == [
        *["/only-in-the-image", "65534", "CapBnd:\t" + "0" * 16],
        *["EROFS", "EROFS", "ENOENT", "ECONNREFUSED", "EACCES", "ok", "ok", "ok"],
    ]
    assert [effect["path"] for effect in capture["filesystem_effects"]] == ["kept", "/tmp/x"]
    evidence = capture["evidence"]
    assert evidence["manifest"]["image_digest"] == podman("inspect", "-f", "{{.Digest}}", IMAGE)
    assert evidence["enforcement"]["network"]["by"].startswith("podman: ")


def test_steps_replay_shims_and_baselines_work_as_elsewhere(contained):
    contained.write("data/greeting", "from a file\n")
    contained.write("retake.yaml", "defaults: {files: {greeting: {from: data/greeting}}}\n")
    text = f"""
        sandbox: {{image: {IMAGE}}}
        script: |
          read name; echo "hello $name"; cat greeting; wget -qO- $RETAKE_HTTP_URL/x; tool; read x
        replay: {{http: [{{path: /x, body: "served\\n"}}]}}
        command_shims: [{{name: tool, routes: [{{outputs: [{{stream: stdout, data: shimmed}}]}}]}}]
        steps:
          - type: "you\\n"
          - wait: WANTED
    """
    contained.scenario(text.replace("WANTED", "shimmed"), "sub/it")
    contained.retake("test", "-u")
    contained.retake("test")
    baseline = contained.read("sub/it.baseline.json")
    assert screen(json.loads(baseline), "final") == [
        *["you", "hello you", "from a file", "served", "shimmed"]
    ]
    contained.scenario(text.replace("WANTED", "never\n            timeout_ms: 300"), "sub/it")
    assert "sub/it.retake.yaml:8" in contained.retake("test", status=1).output


def test_limits_and_the_policy_hold_inside(contained):
    burst = [PROBES / "attempt_static", "forks", 30, "hold", 20]
    scenario = in_image(command=burst, resources={"processes": 5, "memory_mb": 64})
    assert contained.capture(scenario, status=1)["exit"]["reason"] == "resource_limit"
    contained.write("policy.yaml", "blocked_executables: [cat]\n")
    refused = contained.run(in_image(command="cat"), "--policy", "policy.yaml", status=3)
    assert "blocked_executables" in refused.stderr


def test_a_pinned_digest_is_checked(contained, podman):
    digest = podman("inspect", "-f", "{{.Digest}}", IMAGE)
    contained.run(in_image(f"{IMAGE}@{digest}", command="id"))
    wrong = contained.run(in_image(f"{IMAGE}@sha256:{'0' * 64}", command="id"), status=3)
    assert digest in wrong.stderr


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_the_container_ends_with_retake(contained, podman, signal_number):
    shared = contained.folder / "shared"
    shared.mkdir()
    os.mkfifo(shared / "alive")
    (shared / "alive").chmod(0o666)
    lines = f"exec 3>{shared}/alive; echo >&3; sleep 100"
    path = contained.scenario(
        in_image(script=lines, timeout_ms=100_000, sandbox={"write": [shared]})
    )
    alive = os.open(shared / "alive", os.O_RDONLY | os.O_NONBLOCK)
    with contained.start("run", path) as retake:
        try:
            assert select.select([alive], [], [], 90)[0] and os.read(alive, 1) == b"\n"
            container = podman("ps", "--quiet")
        finally:
            retake.send_signal(signal_number)
        retake.communicate()
    assert select.select([alive], [], [], 60)[0] and os.read(alive, 1) == b""
    os.close(alive)
    assert any(container not in podman("ps", "--all", "--quiet") for _ in range(200))


def test_a_missing_image_is_refused(contained):
    scenario = in_image("localhost/absent", command="touch ran", working_directory=".")
    assert "never pulls" in contained.run(scenario, status=3).stderr
    assert not (contained.folder / "ran").exists()


def test_with_no_engine_nothing_falls_back_to_the_host(project):
    scenario = in_image(command="/bin/touch ran", working_directory=".")
    refused = project.run(scenario, "--sandbox", "off", status=3, env={"PATH": str(project.home)})
    assert "podman or docker" in refused.stderr and not (project.folder / "ran").exists()


def test_several_programs_and_requires_work_inside(contained):
    contained.write("sub/input", "milk\n")
    steps = [
        {"run": "read item; echo id=$item", "stdin": {"from": "input"}, "store": {"id": "=(.+)"}},
        {"start": {"name": "a", "command": "cat"}},
        {"start": {"name": "b", "command": "cat"}},
        {"type": "{{stored.id}}\n", "expect": {"regex": "milk\nmilk"}},
    ]
    contained.scenario(in_image(steps=steps), "sub/it")
    contained.scenario(in_image(command="git", requires="git"), "lacking")
    assert "1 skipped" in contained.retake("test", "-u").output
    baseline = json.loads(contained.read("sub/it.baseline.json"))
    assert screen(baseline["programs"][1], "final") == ["<id>", "<id>"]
