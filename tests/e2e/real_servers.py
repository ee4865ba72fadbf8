"""Servers of the tests' own on loopback, for retake to record."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from network_support import printed, python, shell

URL = "http://api.example.test"


@contextlib.contextmanager
def serving(answer):
    """Gives the flags that lead api.example.test to `answer`, which takes the request's handler
    and gives a body, or a body and headers."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            pass

        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            reply = answer(self)
            body, headers = reply if isinstance(reply, tuple) else (reply, {})
            if isinstance(body, dict):
                body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
            body = body.encode() if isinstance(body, str) else body
            with contextlib.suppress(OSError):
                self.send_response(200)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else body)

        do_HEAD = do_POST = do_GET

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield resolving(server.server_port)
    finally:
        server.shutdown()
        server.server_close()


def resolving(port):
    return ["--resolve", f"api.example.test:80:127.0.0.1:{port}"]


def record(project, *flags, status=0):
    arguments = ["test", "-u", "--record-network", "--allow-host-network", *flags]
    return project.retake(*arguments, status=status)


def curls(source, match=None, **keys):
    replay = {"cassette": "api.har", "match": match or {}}
    return shell(f"U={URL}\n{source}", replay=replay, **keys)


def client(source, **keys):
    """A Python program with `get(path or URL, body, **headers)`, which gives the response."""
    start = f"""
        import base64, json, urllib.request as web
        def get(url, body=None, **headers):
            url = url if "://" in url else "{URL}" + url
            return web.urlopen(web.Request(url, body and body.encode(), headers))"""
    return python(start + source, replay={"cassette": "api.har"}, **keys)


def replayed(project):
    """What the target prints offline, which the baseline must agree with."""
    project.retake("test")
    return printed(json.loads(project.read("it.baseline.json")))


def leaks(project, *secrets):
    """Those of the secrets that are in any file of the project."""
    stored = b"".join(path.read_bytes() for path in project.folder.rglob("*") if path.is_file())
    return [secret for secret in secrets if secret.encode() in stored]


def entries(project):
    return json.loads(project.read("api.har"))["log"]["entries"]
