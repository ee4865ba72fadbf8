"""Unmodified clients that call hosts by name, in the full sandbox and through the proxy."""

import os
import shutil
import subprocess

import pytest
from network_support import (
    events,
    in_fallback,
    need_own_network,
    needs_node,
    node,
    printed,
    python,
    shell,
    without_evidence,
)

HELLO = {"http": [{"host": "api.example.test", "path": "/hi", "body": "hi", "max_calls": 9}]}
GO_CLIENT = """
package main
import ("io"; "net/http"; "os")
func main() {
    reply, err := http.Get("https://api.example.test/hi")
    if err != nil { panic(err) }
    io.Copy(os.Stdout, reply.Body)
}
"""


def in_both_modes(project, scenario):
    """The capture, which must not depend on how names were served."""
    proxied = project.capture(scenario, **in_fallback(project))
    assert any("proxy variables" in text for text in proxied["evidence"]["limitations"])
    assert without_evidence(project.capture(scenario)) == without_evidence(proxied)
    return proxied


def test_curl(any_user_project):
    routes = HELLO["http"] + [{"host": "api.example.test:8443", "path": "/hi", "body": "other"}]
    source = """
        c() { curl -sS -w ' %{http_code}\\n' "$@"; }
        c https://api.example.test/hi
        c http://API.example.test/hi
        c https://api.example.test:8443/hi
        c -H 'Host: api.example.test' {{http_url}}/hi
        c https://unscripted.example.test/hi
        """
    capture = in_both_modes(any_user_project, shell(source, replay={"http": routes}))
    assert printed(capture) == ["hi 200", "hi 200", "other 200", "hi 200", " 404"]
    assert events(capture, "scheme", "host", "outcome")[::2] == [
        ("https", "api.example.test", "matched"),
        ("http", "api.example.test", "matched"),
        ("https", "api.example.test:8443", "matched"),
        ("http", "api.example.test", "matched"),
        ("https", "unscripted.example.test", "unmatched"),
    ]


def test_git(project):
    refs = {
        "host": "git.example.test",
        "path": "/repo.git/info/refs",
        "body": "1" * 40 + "\trefs/heads/main\n",
    }
    head = {"host": "git.example.test", "path": "/repo.git/HEAD", "body": "ref: refs/heads/main\n"}
    source = "git ls-remote --heads https://git.example.test/repo.git"
    capture = in_both_modes(project, shell(source, replay={"http": [refs, head]}))
    assert printed(capture) == ["1" * 40 + "\trefs/heads/main"]


def test_python_with_strict_verification(project):
    source = """
        import ssl, urllib.request
        context = ssl.create_default_context()
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        print(urllib.request.urlopen("https://api.example.test/hi", context=context).read())
        """
    assert printed(in_both_modes(project, python(source, replay=HELLO))) == ["b'hi'"]


@needs_node
def test_the_fetch_of_node_which_ignores_proxy_variables(project):
    source = """
        for (const url of ["https://api.example.test", "http://api.example.test", "{{http_url}}"]) {
          const reply = await fetch(url + "/hi");
          console.log(reply.status, (await reply.text()) || "-");
        }
        """
    scenario = node(source, replay=HELLO, environment={"NODE_OPTIONS": "--no-warnings"})
    capture = in_both_modes(project, scenario)
    assert printed(capture) == ["200 hi", "200 hi", "404 -"]


@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_go(project):
    project.write("main.go", GO_CLIENT)
    settings = {**os.environ, "CGO_ENABLED": "0", "GOPROXY": "off", "GOFLAGS": "-buildvcs=false"}
    subprocess.run(["go", "build", "main.go"], cwd=project.folder, env=settings, check=True)
    scenario = shell("client", programs={"client": "./main"}, replay=HELLO)
    assert printed(in_both_modes(project, scenario)) == ["hi"]


def test_ws_and_wss(project):
    need_own_network(project)
    source = """
        import asyncio, websockets
        async def main():
            for url in ["wss://live.example.test/feed?x=1", "ws://live.example.test:9000/"]:
                async with websockets.connect(url) as ws:
                    print(await ws.recv())
        asyncio.run(main())
        """
    scripts = [
        {"host": "live.example.test:9000", "messages": [{"data": "plain"}]},
        {"host": "live.example.test", "path": "/feed", "messages": [{"data": "secure"}]},
    ]
    capture = project.capture(python(source, replay={"websocket_connections": scripts}))
    assert printed(capture) == ["secure", "plain"]
    assert events(capture, "direction", "scheme", "query") == [
        ("request", "wss", "x=1"),
        ("sent", "wss", None),
        ("sent", "ws", None),
    ]


def test_the_sandbox_needs_no_variables_and_records_a_name_that_led_nowhere(any_user_project):
    need_own_network(any_user_project)
    source = """
        env -i curl -sS https://api.example.test/hi; echo
        env | grep -ci proxy
        getent ahostsv4 db.example.test | head -1 | cut -d' ' -f1
        """
    capture = any_user_project.capture(shell(source, replay=HELLO))
    assert printed(capture) == ["hi", "0", "127.0.0.1"]
    assert events(capture, "protocol", "host", "outcome")[2:] == [
        ("dns", "db.example.test", "unmatched")
    ]


def test_only_this_run_trusts_its_authority(project):
    first = project.capture(shell("cat $SSL_CERT_FILE", replay=HELLO))
    assert not any("PRIVATE" in line for line in printed(first))
    source = """
        curl -s --cacert old.pem --capath /nowhere https://api.example.test/hi; echo $?
        curl -s https://api.example.test/hi
        """
    files = {"old.pem": "\n".join(printed(first)) + "\n"}
    capture = project.capture(shell(source, replay=HELLO, files=files))
    assert printed(capture) in (["60", "hi"], ["35", "hi"])
    assert events(capture, "protocol", "host", "outcome")[0] == (
        "tls",
        "api.example.test",
        "malformed",
    )


def test_a_host_may_be_an_address(any_user_project):
    need_own_network(any_user_project)
    routes = [{"host": "192.0.2.7", "path": "/", "body": "by address"}]
    scenario = shell("curl -sSi https://192.0.2.7/", replay={"http": routes})
    lines = printed(in_both_modes(any_user_project, scenario))
    assert (lines[0].strip(), lines[-1]) == ("HTTP/2 200", "by address")


def test_a_secret_in_a_host_name_is_not_stored(project):
    scenario = shell(
        "curl -s https://$KEY.example.test/",
        replay=HELLO,
        environment={"KEY": "MadeUpKey42"},
        secret_aliases=["KEY"],
    )
    outcome = project.run(scenario)
    assert events(outcome.json(), "host") == [("<secret:KEY>.example.test",)]
    assert "madeupkey42" not in outcome.output.lower()
