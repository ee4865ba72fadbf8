"""A secret in traffic gets a stand-in of its form, so that the recording still replays."""

import base64
import json
import secrets
import subprocess
import urllib.parse

import brotli
import pytest
from real_servers import URL, client, curls, entries, leaks, record, replayed, serving


def test_credentials_in_xml_are_gone_and_the_xml_parses(project):
    key = "ASIA" + secrets.token_hex(8).upper()
    secret, token = (base64.b64encode(secrets.token_bytes(n)).decode() for n in (30, 200))
    xml = (
        f"<R><AccessKeyId>{key}</AccessKeyId><SecretAccessKey>{secret}</SecretAccessKey>"
        f"<SessionToken>{token}</SessionToken></R>"
    )
    source = """
        import xml.etree.ElementTree as tree
        key, secret, token = (field.text for field in tree.parse(get("/sts")).getroot())
        print(len(key), len(base64.b64decode(secret, validate=True)), len({key, secret, token}))
        print(get("/use", **{"X-Amz-Security-Token": token}).read().decode())
        """
    project.scenario(client(source))
    with serving(lambda r: xml if r.path == "/sts" else "used") as flags:
        record(project, *flags)
    assert leaks(project, key, secret, token[:40]) == []
    assert replayed(project) == ["20 30 3", "used"]


@pytest.mark.parametrize("name, ampersand", [("X-Amz-Signature", "&"), ("sig", "\\u0026")])
def test_a_signed_link_is_followed_without_its_signature(project, name, ampersand):
    signature = base64.b64encode(secrets.token_bytes(32)).decode()
    encoded = urllib.parse.quote(signature, safe="")
    body = f'{{"url": "{URL}/file?v=1{ampersand}{name}={encoded}"}}'
    project.scenario(client('\n        print(get(json.load(get("/link"))["url"]).read())'))
    with serving(lambda r: body if r.path == "/link" else str(encoded in r.path)) as flags:
        record(project, *flags)
    assert leaks(project, signature[:20], encoded[:20]) == []
    assert replayed(project) == ["b'True'"]


LOGIN = """
        tokens = json.load(get("/login", "grant_type=password"))
        open("saved.json", "w").write(json.dumps(tokens))
        print(tokens["access_token"] != tokens["refresh_token"], tokens["access_token"])
        print(json.loads(base64.urlsafe_b64decode(tokens["id_token"].split(".")[1] + "=="))["exp"])
        print(get("/me", Authorization="Bearer " + tokens["access_token"]).read().decode())
        """


def make_tokens():
    def encoded(value):
        return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")

    signature = secrets.token_urlsafe(32)
    return signature, {
        "access_token": secrets.token_urlsafe(24),
        "refresh_token": secrets.token_urlsafe(24),
        "id_token": f"{encoded({'alg': 'HS256'})}.{encoded({'exp': 1900000000})}.{signature}",
    }


def test_a_login_that_saves_its_tokens_replays_and_the_wrong_token_fails(project):
    signature, tokens = make_tokens()
    project.scenario(client(LOGIN))
    with serving(lambda r: tokens if r.path == "/login" else "me") as flags:
        record(project, *flags)
    assert leaks(project, signature, tokens["access_token"], tokens["refresh_token"]) == []
    lines = replayed(project)
    assert lines[0].startswith("True") and lines[1:] == ["1900000000", "me"]

    project.scenario(client(LOGIN.replace('+ tokens["access_token"]', '+ tokens["refresh_token"]')))
    assert "secret from an earlier reply" in project.retake("test", status=1).output


def test_a_failed_recording_leaves_no_token_behind(project):
    token = secrets.token_urlsafe(24)
    source = "curl -s $U/login | jq -r .access_token; exit 1"
    project.scenario(curls(source, expect={"exit_code": 0}))
    with serving(lambda r: {"access_token": token}) as flags:
        output = record(project, *flags, status=1).output
    assert leaks(project, token) == [] and token not in output


@pytest.mark.parametrize("name, value, stays", [("region", "eu-west-1", 1), ("uid", 12345678, 0)])
def test_a_cookie_that_the_body_repeats(project, name, value, stays):
    source = f"""
        reply = get("/a")
        value = json.load(reply)["{name}"]
        print(type(value).__name__, reply.headers["Set-Cookie"] == f"{name}={{value}}")
        get(f"/b/{{value}}")
        """
    project.scenario(client(source))
    with serving(lambda r: ({name: value}, {"Set-Cookie": f"{name}={value}"})) as flags:
        record(project, *flags)
    assert len(leaks(project, str(value))) == stays
    assert replayed(project) == [f"{type(value).__name__} True"]


@pytest.mark.parametrize("coding", ["br", "zstd"])
def test_a_compressed_reply_is_stored_as_text(project, coding):
    token = secrets.token_urlsafe(24)
    body = json.dumps({"access_token": token, "user": "ann"}).encode()
    body = brotli.compress(body) if coding == "br" else subprocess.check_output("zstd", input=body)
    project.scenario(curls("curl -s --compressed $U/login | jq -r .user"))
    with serving(lambda r: (body, {"Content-Encoding": coding})) as flags:
        record(project, *flags)
    stored = json.loads(entries(project)[0]["response"]["content"]["text"])
    assert stored["user"] == "ann" and stored["access_token"] != token
    assert replayed(project) == ["ann"]


def test_a_secret_of_the_clients_own_may_be_another_on_replay(project):
    source = 'curl -s "$U/bot$BOT/me"; curl -s -H "X-Api-Key: $BOT" $U/b'
    project.scenario(curls(source, inherit_environment=["BOT"]))
    first, second = secrets.token_hex(12), secrets.token_hex(12)
    project.environment["BOT"] = first
    with serving(lambda r: "ok") as flags:
        record(project, *flags)
    project.environment["BOT"] = second
    assert replayed(project) == ["okok"]
    assert leaks(project, first, second) == []


def test_a_recording_whose_replay_ends_otherwise_is_not_written(project):
    token = secrets.token_urlsafe(24)
    source = 'test "$(curl -s $U/login | jq -r .access_token | md5sum)" = "$(curl -s $U/sum)"'
    digest = subprocess.check_output("md5sum", input=token + "\n", text=True)
    project.scenario(curls(source))
    with serving(lambda r: digest if r.path == "/sum" else {"access_token": token}) as flags:
        assert "does not replay" in record(project, *flags, status=1).output
    assert not list(project.folder.glob("*.har")) + list(project.folder.glob("*.baseline.json"))
