description: A Python REPL on curtsies, which takes a burst for a paste
command: bpython
steps:
  - type: "6 * 7\n"
  - snapshot: result  # shows: 42
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
