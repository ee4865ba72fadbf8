description: A multiplexer, whose first window waits behind a notice
command: screen -q sh
environment: {SCREENDIR: "{{env.TMPDIR}}/screen"}
steps:
  - type: "echo answer $((6 * 7))\n"
  - snapshot: result  # shows: answer 42
  - type: "exit\n"
expect: {reason: exited, exit_code: 0}
