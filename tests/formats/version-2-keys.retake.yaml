# The keys that came with version 2. Never edit this file once that version is released.
requires: [sh]
schedule: 0
machine: {user: alice, cpus: 4, memory_mb: 2048, hostname: host}
terminal: {mask: {column: 70, row: 0, columns: 10, rows: 1}}
steps:
  - run: read title; echo "{\"id\":\"a1\"}"
    stdin: milk
    store: {id: '"id":"(\w+)"'}
    expect:
      exit_code: 0
      regex: a\d
      json: {id: "{{stored.id}}"}
      stdout: {contains: id}
      stderr: {absent: error}
  - start: {name: server, command: cat, stdio: pipes, environment: {MODE: test}}
  - start: {name: ui, command: [cat], terminal: {columns: 40, rows: 10}}
  - {press: Down, until: milk, times: 20}
  - {press: y, if: "Show tips?"}
  - click: {text: milk, button: right, count: 2}
  - drag: {from: milk, to: {column: 3, row: 4}}
  - hover: milk
  - focus: false
  - snapshot: {name: part, region: {row: 1, rows: 3}, mask: [{column: 5, columns: 2}]}
  - expect: {contains: milk}
  - {close_stdin: true, in: server}
expect: {regex: milk}
