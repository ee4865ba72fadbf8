"""Which entry of a cassette a request gets, and how a user controls that."""

import base64
import email.utils
import gzip
import json
import threading

import brotli
import pytest
from network_support import printed
from real_servers import URL, curls, entries, record, replayed, serving


@pytest.mark.parametrize("header", ["Range", "X-Amz-Target", "Accept", "X-Tenant"])
def test_requests_that_differ_in_a_header_get_their_own_replies(project, header):
    def asking(*values):
        return curls("\n".join(f"curl -s -H '{header}: {value}' $U/a" for value in values))

    project.scenario(asking("one", "two"))
    with serving(lambda r: r.headers[header] + "\n") as flags:
        record(project, *flags)
    assert printed(project.capture(asking("two", "one"))) == ["two", "one"]
    if header in ("Range", "X-Amz-Target"):
        assert f"+ header {header.lower()}: three" in project.run(asking("three")).stderr


def test_a_get_that_is_used_up_gets_its_last_reply_again(project):
    states = iter(["pending", "done", "made"])
    project.scenario(curls("curl -s $U/job; curl -s $U/job; curl -s -d x $U/job"))
    with serving(lambda r: next(states)) as flags:
        record(project, *flags)
    source = """c() { curl -s -w ' %{http_code}\\n' "$@"; }
        c $U/job; c $U/job; c $U/job; c $U/other; c -d x $U/job; c -d x $U/job"""
    expected = ["pending 200", "done 200", "done 200", " 404", "made 200", " 409"]
    assert printed(project.capture(curls(source))) == expected


def test_headers_that_vary_are_replayed_and_alone_change_no_cassette(project):
    counts = iter(range(99, 0, -1))
    project.scenario(curls("curl -s -w '%header{date}\\n%header{x-ratelimit-remaining}' $U/a"))
    with serving(lambda r: ("", {"X-RateLimit-Remaining": next(counts)})) as flags:
        record(project, *flags)
        first = project.read("api.har")
        record(project, *flags)
    date, count = replayed(project)
    assert email.utils.parsedate(date) and count == "99"
    assert project.read("api.har") == first


def test_a_request_that_timed_out_times_out_again(project):
    over = threading.Event()
    project.scenario(curls("curl -s -m 0.3 $U/slow; echo $?"))
    with serving(lambda r: str(over.wait(60))) as flags:
        record(project, *flags)
        over.set()
    assert replayed(project) == ["28"]


def chunks(data, encode):
    return json.dumps([encode(data[:5]).decode(), encode(data[5:]).decode()])


PLAIN = b"plain text"


@pytest.mark.parametrize(
    "coding, content",
    [
        ("br", {"text": base64.b64encode(brotli.compress(PLAIN)).decode(), "encoding": "base64"}),
        ("br", {"text": base64.b64encode(PLAIN).decode(), "encoding": "base64"}),
        ("", {"text": PLAIN.hex(), "_isBinary": True}),
        ("", {"text": PLAIN.hex(), "encoding": "hex"}),
        ("gzip", {"text": chunks(gzip.compress(PLAIN), base64.b16encode), "_isBinary": True}),
        ("gzip", {"text": chunks(gzip.compress(PLAIN), base64.b64encode), "encoding": "base64"}),
    ],
    ids=["brotli", "decoded", "binary", "hex", "hex-chunks", "base64-chunks"],
)
def test_the_bodies_of_other_tools_are_decoded(project, coding, content):
    headers = [{"name": "content-encoding", "value": coding}] if coding else []
    response = {"status": 200, "headers": headers, "content": content}
    request = {"method": "GET", "url": "http://*.example.test/a"}
    project.write("api.har", {"log": {"entries": [{"request": request, "response": response}]}})
    assert printed(project.capture(curls("curl -s $U/a"))) == ["plain text"]


VARYING = """n=$(date +%N)
    curl -s "$U/a?page=1&ts=$n" -H "X-Run: $n" --json '{"items": [{"id": '1$n', "size": 2}]}'
    curl -s http://eu$n.cdn.test/logo"""


def test_what_is_ignored_counts_neither_in_matching_nor_in_the_baseline(project):
    match = {"ignore_query": "ts", "ignore_headers": "X-Run", "ignore_json": "items[*].id"}
    match["hosts"] = "*.cdn.test"
    with serving(lambda r: "ok") as flags:
        flags[1] = flags[1].replace("api.example.test", "*")
        project.scenario(curls(VARYING))
        assert "+ query ts:" in record(project, *flags, status=1).output
        project.scenario(curls(VARYING, match))
        record(project, *flags)
    assert replayed(project) == ["okok"]
    project.scenario(curls(VARYING.replace('"size": 2', '"size": 3'), match))
    output = project.retake("test", status=1).output
    assert "- json items[0].size: 2" in output and "+ json items[0].size: 3" in output
    assert "$.items[0].size: 3" in output


def test_only_what_is_named_counts(project):
    def asking(page, other, tenant="a"):
        body = json.dumps({"model": "m", "text": other})
        source = f"curl -s '$U/a?page={page}&x={other}' -H 'X-T: {tenant}' --json '{body}'"
        return curls(
            source.replace("$U", URL), {"query": "page", "json": "model", "headers": "X-T"}
        )

    project.scenario(asking(1, "a"))
    with serving(lambda r: "ok") as flags:
        record(project, *flags)
    assert printed(project.capture(asking(1, "b"))) == ["ok"]
    assert printed(project.capture(asking(2, "a"))) == [""]
    assert printed(project.capture(asking(1, "a", tenant="b"))) == [""]


def test_the_layout_of_json_counts_in_no_baseline(project):
    def posting(body):
        route = {"method": "POST", "path": "/"}
        return {
            "command": ["curl", "-s", "--json", body, "{{http_url}}"],
            "replay": {"http": [route]},
        }

    project.scenario(posting('{"a": 1, "b": [2]}'))
    project.retake("test", "-u")
    project.scenario(posting('{"b":[2],"a":1}'))
    project.retake("test")
    project.scenario(posting('{"b":["2"],"a":1}'))
    assert '$.b[0]: "2"' in project.retake("test", status=1).output


def test_either_the_text_or_the_structure_of_a_reply_may_be_edited(project):
    project.scenario(curls("curl -s $U/a | jq .n"))
    with serving(lambda r: {"n": 1}) as flags:
        record(project, *flags)
    recorded = project.read("api.har")
    for key, value, expected in [("_json", {"n": 2}, "2"), ("text", '{"n": 3}', "3")]:
        har = json.loads(recorded)
        har["log"]["entries"][0]["response"]["content"][key] = value
        project.write("api.har", har)
        assert printed(project.capture(curls("curl -s $U/a | jq .n"))) == [expected]


def test_missing_entries_are_added_and_unused_ones_pruned(project):
    seen = []
    with serving(lambda r: seen.append(r.path) or r.path) as flags:
        project.scenario(curls("curl -s $U/a $U/b"))
        record(project, *flags, "--only-missing")
        project.scenario(curls("curl -s $U/b $U/c"))
        record(project, *flags, "--only-missing")
    assert seen == ["/a", "/b", "/c"]
    assert "entry 1, GET api.example.test/a" in project.retake("test").output
    project.retake("test", "--prune-cassette")
    assert [entry["request"]["url"] for entry in entries(project)] == [f"{URL}/b", f"{URL}/c"]
    assert replayed(project) == ["/b/c"]


def test_no_stand_in_is_sent_to_a_real_server(project):
    login = "t=$(curl -s $U/login | jq -r .access_token)\n"
    seen = []
    with serving(lambda r: seen.append(r.path) or {"access_token": "a1b2c3d4e5f6g7h8"}) as flags:
        project.scenario(curls(login))
        record(project, *flags)
        project.scenario(curls(login + 'curl -s -H "Authorization: Bearer $t" $U/new'))
        output = record(project, *flags, "--only-missing", status=1).output
    assert "without --only-missing" in output and seen == ["/login"]
