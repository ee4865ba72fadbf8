"""Drives `retake mcp` through raw JSON-RPC."""

import json

STATELESS = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Server:
    def __init__(self, project, policy, *flags, **options):
        project.write("policy.json", policy)
        self.child = project.start("mcp", "--policy", "policy.json", *flags, stdin=-1, **options)
        self.last_id = 0
        self.notifications = []

    def write(self, line):
        self.child.stdin.write(line + b"\n")
        self.child.stdin.flush()

    def send(self, method, numbered=True, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        if numbered:
            self.last_id = message["id"] = self.last_id + 1
        self.write(json.dumps(message).encode())
        return self.last_id

    def read(self):
        while "method" in (message := json.loads(self.child.stdout.readline())):
            self.notifications.append(message)
        return message

    def ask(self, method, **params):
        number = self.send(method, **params)
        reply = self.read()
        assert reply["id"] == number
        return reply

    def call(self, name, status="passed", meta=None, **arguments):
        result = self.ask("tools/call", name=name, arguments=arguments, _meta=meta or {})["result"]
        content = result["structuredContent"]
        assert content["status"] == status, content
        assert result["isError"] == (status not in ("passed", "failed"))
        assert json.loads(result["content"][0]["text"]) == content
        return content

    def run(self, status="passed", tool="run", **scenario):
        return self.call(tool, status, approved=True, scenario=scenario)

    def start(self, status="passed", **scenario):
        return self.run(status, "live_start", **scenario)

    def close(self):
        _, errors = self.child.communicate(timeout=60)
        return errors.decode()


def serving(project):
    """For a fixture: yields a function that starts a server with the given policy."""
    servers = []

    def start(*flags, env=None, **policy):
        servers.append(Server(project, {"enabled": True, **policy}, *flags, env=env))
        return servers[-1]

    yield start
    for server in servers:
        with server.child:
            server.child.terminate()
