description: Scheme's REPL, with a thread for its collector
command: guile
steps:
  - type: "(* 6 7)\n"
  - snapshot: result  # shows: $1 = 42
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
