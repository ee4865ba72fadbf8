# Frozen: every release must keep reading this file.
$schema: ../../schemas/scenario.schema.json
name: every key
description: Valid, and never run.
tags: [frozen]
skip: a sample of the format
approved: true
unknown_registry_approved: true
programs: {tool: sh}
files:
  a.txt: "one\n"
  bin/run: {text: "#!/bin/sh\n", mode: "0755"}
  blob: {base64: AP8=}
  copy: {from: policy.yaml}
  link: {symlink: a.txt}
  ~/.toolrc: ""
setup: [mkdir out]
environment: {MADE_UP: made-up-value, URL: "{{http_url}}"}
inherit_environment: [PATH]
secret_aliases: [MADE_UP]
terminal: {columns: 40, rows: 10, term: xterm, foreground: "#ffffff", background: "#101010"}
timeout_ms: 5000
idle_timeout_ms: 4000
settle_ms: 50
limits: {output_bytes: 9, frames: 9, files: 9, file_bytes: 9, filesystem_depth: 9, processes: 9,
         protocol_events: 9, protocol_body_bytes: 9, connections: 9}
filesystem_roots: [out]
filesystem_ignore: ["*.log", "!keep.log"]
filesystem_names_only: ["*.db"]
normalization:
  paths: true
  pids: false
  ports: true
  tokens: true
  time_bucket_ms: 20
  patterns: [{pattern: 'took (\d+)', replacement: 'took N'}, {literal: a.b, replacement: c}]
  presets: [timestamp, duration, uuid, hex_address]
  headers: [X-Trace]
  unordered: [protocol, process, shim]
replay:
  http:
    - {path: /a, status: 503, body: busy, delay_ms: 5, max_calls: 2, disconnect: true}
    - {path_regex: ^/b, query: {q: x}, json: {items: []}, max_calls: unlimited}
    - {path: /c, body_file: policy.yaml, response_headers: {X-A: b}, fault: close_mid_body}
    - {path: /d, body_base64: AP8=, request_body: x, request_headers: {X-Key: k}, hold: first}
    - method: POST
      host: api.example.test
      path: /chat
      request_json: {stream: true}
      stream: [{event: one, name: delta, id: "1"}, {data: two, hold: second, delay_ms: 1}]
  websocket_messages: [hello]
  websocket_connections:
    - messages: [{data: hello}, {expect: ^ping}, {base64: AP8=, delay_ms: 20}, {ping: x}]
      host: api.example.test
      path: /ws
      close_code: 1000
      close_reason: done
    - {disconnect_after: true}
  cassette: cassette.har
  tools:
    - name: read_file
      description: Reads a file.
      input_schema: {type: object}
      calls: [{arguments: {path: a}, result: one, is_error: false, max_calls: 2}]
command_shims:
  - name: git
    routes:
      - {arguments: [status], outputs: [{stream: stdout, data: clean, at_ms: 0}], exit_code: 1}
      - {signal: SIGTERM, max_calls: 3}
services:
  - name: store
    command: [sleep, "60"]
    environment: {A: b}
    ready: {port: 6379}
    health: {command: "true", interval_ms: 100, timeout_ms: 100}
    restart: {max_retries: 1, backoff_ms: 10}
observe: trace
clock: "2020-01-01T00:00:00Z"
random_seed: 1
network_access: loopback
sandbox: {mode: preferred, read: [/usr], write: [], hide: [~/.ssh], seccomp: strict}
resources: {memory_mb: 99, cpu_seconds: 9, cpu_percent: 99, open_files: 99, processes: 9, tmp_mb: 9}
expect: {exit_code: 0, reason: exited, unscripted: true, contains: [a], absent: b, files: {a.txt: o}}
compare: {ignore: [styles, access]}
cases:
  steps:
    command: tool -i
    steps:
      - {type: a, sensitive: true, ready: false, timeout_ms: 100}
      - paste: b
      - press: [Ctrl+C, Enter]
      - click: {text: OK}
      - click: {column: 1, row: 2}
      - scroll: -3
      - wait: c
      - wait: {regex: d+}
      - wait: {gone: e}
      - wait: {file: a.txt}
      - wait: {request: /a}
      - wait: {ms: 5}
      - snapshot: seen
      - checkpoint: saved
      - resize: {columns: 20, rows: 5}
      - advance: 1000
      - release: second
      - signal: SIGHUP
      - close_stdin: true
      - wait: {exit: true}
  events:
    executable: /bin/sh
    arguments: [-i]
    working_directory: .
    files: null
    events:
      - {at_ms: 1, type: input, data: "a\r"}
      - {at_ms: 2, type: resize, columns: 20, rows: 5}
      - {at_ms: 3, type: signal, signal: SIGINT}
  script: {script: cat, interpreter: sh -e, stdio: pipes, stdin: text, baseline: false}
  shell: {shell: [tool, {run: cat, stdin: {from: policy.yaml}}]}
