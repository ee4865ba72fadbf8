// mcp_client.mjs MODULES ERA COMMAND...: drives a server with an official client, and prints what
// it saw as JSON. ERA is "stateless" or "handshake".
import { createRequire } from "node:module";

const [modules, era, command, ...args] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const stateless = era === "stateless";
const { Client } = require(
  stateless ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js",
);
const { StdioClientTransport } = require(
  stateless ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js",
);

const options = stateless ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
const client = new Client({ name: "test", version: "1" }, {
  ...options,
  capabilities: { sampling: {} },
});
client.setRequestHandler(
  stateless
    ? "sampling/createMessage"
    : require("@modelcontextprotocol/sdk/types.js").CreateMessageRequestSchema,
  () => ({ role: "assistant", content: { type: "text", text: "Teal" }, model: "m" }),
);
await client.connect(new StdioClientTransport({ command, args }));

function call(name, input, more = {}) {
  const request = { name, arguments: input };
  return stateless ? client.callTool(request, more) : client.callTool(request, undefined, more);
}

const seen = { tools: (await client.listTools()).tools.map((tool) => tool.name) };
seen.unapproved = await call("run", { scenario: { command: "true" } });
seen.run = await call("run", { approved: true, scenario: { command: "echo hello" } });

const script = 'printf "name? "; read name; echo "hi $name"; read again';
const { run } = (await call("live_start", { approved: true, scenario: { script } }))
  .structuredContent;
seen.step = await call("live_step", { run, steps: [{ type: "Ada" }, { press: "Enter" }] });
seen.end = await call("live_end", { run });

const question = { messages: [{ role: "user", content: { type: "text", text: "A colour?" } }] };
seen.asked = await call("run", {
  approved: true,
  scenario: { script: `curl -s $RETAKE_HTTP_URL/sampling -d '${JSON.stringify(question)}'` },
});

const cancel = new AbortController();
seen.cancelled = await call(
  "run",
  { approved: true, scenario: { command: "sleep 100" } },
  { signal: cancel.signal, onprogress: () => cancel.abort("enough") },
).catch(() => true);
seen.afterwards = await call("run", { approved: true, scenario: { command: "true" } });

await client.close();
console.log(JSON.stringify(seen));
