description: Ruby's REPL, on reline
command: irb
steps:
  - type: "[1, 2, 3].sum * 7\n"
  - snapshot: result  # shows: => 42
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
