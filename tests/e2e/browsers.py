"""Debian's Chromium and Firefox, each behind Selenium and kept off the network."""

import contextlib
import json
import os
import shutil
import socket
import subprocess

import pytest
from suite_helpers import wait_until

webdriver = pytest.importorskip("selenium.webdriver", reason="./dev test installs it")


@contextlib.contextmanager
def chromium(profile):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("./dev test installs Chromium")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = """headless disable-gpu disable-quic no-first-run disable-background-networking
        disable-component-update disable-sync""".split()
    flags += [f"user-data-dir={profile}", "host-resolver-rules=MAP * ~NOTFOUND"]
    for flag in flags + (["no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(f"--{flag}")
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as browser:
        yield browser


class Marionette:
    """Stands in for geckodriver, which Debian lacks. Firefox's own protocol has WebDriver's
    commands under other names."""

    COMMANDS = {
        "newSession": "NewSession",
        "get": "Navigate",
        "refresh": "Refresh",
        "getCurrentUrl": "GetCurrentURL",
        "w3cExecuteScript": "ExecuteScript",
        "findElement": "FindElement",
        "findElements": "FindElements",
        "clickElement": "ElementClick",
        "sendKeysToElement": "ElementSendKeys",
        "actions": "PerformActions",
        "setWindowRect": "SetWindowRect",
        "screenshot": "TakeScreenshot",
    }

    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.receive()

    def receive(self):
        size = b""
        while (byte := self.stream.read(1)).isdigit():
            size += byte
        return json.loads(self.stream.read(int(size)))

    def execute(self, command, parameters):
        parameters = {"newSession": {}, "screenshot": {"full": False}}.get(command, parameters)
        message = json.dumps([0, 1, f"WebDriver:{self.COMMANDS[command]}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result if isinstance(result, dict) and "value" in result else {"value": result}


@contextlib.contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("./dev test installs Firefox")
    settings = {
        "marionette.port": 0,
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
    }
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env={**os.environ, "HOME": str(profile)}, **quiet) as process:
        try:
            port = profile / "MarionetteActivePort"
            wait_until(lambda: port.exists() and port.read_text(), "Firefox to listen")
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
                yield webdriver.Remote(
                    Marionette(connection),
                    options=webdriver.FirefoxOptions(),
                    file_detector=webdriver.remote.file_detector.UselessFileDetector(),
                )
        finally:
            process.terminate()
