"""Routes with state, parallel requests, and clients that reach for more than is scripted."""

import json
import shutil

import pytest
from network_support import events, need_own_network, printed, python, shell

ITEM = {"path": "/items/1", "json": {"title": "{{kept.title}}", "n": "{{kept.n}}"}}
STORE = [
    {
        "method": "POST",
        "path": "/items",
        "status": 201,
        "next_state": "made",
        "keep": {"title": "json.title", "n": "json.sizes[1]"},
    },
    {**ITEM, "state": "made"},
    {"method": "DELETE", "path": "/items/1", "status": 204, "state": "made", "next_state": "gone"},
    {"path": "/items/1", "status": 404, "state": ["start", "gone"]},
]


def test_create_read_delete_read_however_often_the_client_polls(project):
    source = """c() { curl -s -w ' %{http_code}\\n' "$@"; }; I={{http_url}}/items
        c $I/1; c $I --json '{"title": "a \\"b\\"", "sizes": [1, 2]}'
        c $I/1 $I/1 $I/1; c -X DELETE $I/1; c $I/1 $I/1; c -X DELETE $I/1"""
    outcome = project.run(shell(source, replay={"http": STORE}))
    item = '{"title":"a \\"b\\"","n":2} 200'
    assert printed(outcome.json()) == [" 404", " 201", *[item] * 3, " 204", *[" 404"] * 3]
    assert "the state is gone, not made" in outcome.stderr


def test_state_is_shared_with_websockets(project):
    source = """
        import asyncio, os, urllib.request, websockets
        def get(path): return urllib.request.urlopen(os.environ["RETAKE_HTTP_URL"] + path).read()
        async def main():
            async with websockets.connect(os.environ["RETAKE_WEBSOCKET_URL"]) as ws:
                await ws.send('{"room": "blue"}')
                print(await ws.recv(), get("/post/7"), await ws.recv())
        asyncio.run(main())
        """
    messages = [
        {"expect": "room", "keep": {"room": "json.room"}, "next_state": "ws.joined"},
        "welcome",
        {"data": {"id": "{{kept.id}}"}, "state": "posted"},
    ]
    route = {"path_regex": "^/post/(.+)", "keep": {"id": "path.1"}, "body": "{{kept.room}}"}
    route.update(state="ws.joined", next_state="posted")
    replay = {"http": [route], "websocket_connections": [{"messages": messages}]}
    assert printed(project.capture(python(source, replay=replay))) == [
        'welcome b\'blue\' {"id":"7"}'
    ]


@pytest.mark.parametrize(
    "keys, message",
    [({"state": "mdae"}, "no next_state"), (ITEM, "kept.title"), ({"keep": {"a": "x"}}, "json.")],
)
def test_a_misspelt_state_or_value_is_bad_input(project, keys, message):
    scenario = shell("true", replay={"http": [{"path": "/", **keys}]})
    assert message in project.run(scenario, status=2).output


LETTERS = {"http": [{"path_regex": "^/", "max_calls": "unlimited"}]}


def test_parallel_requests_give_one_baseline_and_a_changed_sequence_fails(project):
    def asking(first, second):
        source = f"""curl -s $RETAKE_HTTP_URL/{first} $RETAKE_HTTP_URL/{second}
            for p in $(shuf -e a b c d e); do curl -s $RETAKE_HTTP_URL/$p/1 $RETAKE_HTTP_URL/$p/2 &
            done; wait"""
        return shell(source, replay=LETTERS)

    project.scenario(asking("y", "x"))
    project.retake("test", "-u", "--repeat", "8")
    paths = [path for (path,) in events(json.loads(project.read("it.baseline.json")), "path")[::2]]
    assert paths == ["/y", "/x"] + [f"/{p}/{n}" for n in (1, 2) for p in "abcde"]
    project.scenario(asking("x", "y"))
    project.retake("test", status=1)


def test_a_header_may_be_repeated_and_a_host_may_be_a_pattern(project):
    route = {"host": "*.a.test", "path": "/", "response_headers": {"Set-Cookie": ["a=1", "b=2"]}}
    source = "curl -si http://eu.a.test/ | grep -i cookie | tr -d '\\r'"
    capture = project.capture(shell(source, replay={"http": [route]}))
    assert printed(capture) == ["Set-Cookie: a=1", "Set-Cookie: b=2"]


def test_a_new_lookup_fails_where_no_route_has_a_host(project):
    need_own_network(project)
    project.scenario(shell("hostname -f 2>/dev/null >&2; true"))
    project.retake("test", "-u")
    assert events(json.loads(project.read("it.baseline.json")), "host") == []
    project.scenario(shell("curl -s https://stats.example.test/ping; true"))
    assert "stats.example.test" in project.retake("test", status=1).output


JAVA = """
import java.net.*; import java.net.http.*; import java.security.cert.*; import javax.net.ssl.*;
public class Get {
  static class Distrust implements X509TrustManager {
    public X509Certificate[] getAcceptedIssuers() { return new X509Certificate[0]; }
    public void checkClientTrusted(X509Certificate[] chain, String type) {}
    public void checkServerTrusted(X509Certificate[] chain, String type)
        throws CertificateException { throw new CertificateException("no"); }
  }
  public static void main(String[] words) throws Exception {
    var client = HttpClient.newBuilder();
    var tls = SSLContext.getInstance("TLS");
    tls.init(null, new TrustManager[] {new Distrust()}, null);
    if (words.length > 0) client.sslContext(tls);
    var request = HttpRequest.newBuilder(URI.create("https://api.example.test/")).build();
    var reply = client.build().send(request, HttpResponse.BodyHandlers.ofString());
    System.out.println(reply.version() + " " + reply.body());
  }
}
"""


@pytest.mark.skipif(not shutil.which("javac"), reason="no JDK is installed")
@pytest.mark.parametrize("mode", ["preferred", "off"])
def test_java_trusts_the_run_unless_told_otherwise(project, mode):
    keys = {"files": {"Get.java": JAVA}, "stdio": "pipes", "timeout_ms": 100_000}
    keys["replay"] = {"http": [{"host": "api.example.test", "path": "/", "body": "hello"}]}
    capture = project.capture({"command": "java Get.java", **keys}, "--sandbox", mode)
    assert printed(capture) == ["HTTP_2 hello"]
    project.scenario({"command": "java Get.java distrust", **keys})
    output = project.retake("test", "-u", "--sandbox", mode, status=1).output
    assert "TLS failed for api.example.test" in output
