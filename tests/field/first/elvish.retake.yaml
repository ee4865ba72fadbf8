description: A shell in Go, with a daemon and a prompt that is computed aside
command: elvish
steps:
  - type: "* 6 7\n"
  - snapshot: result  # shows: (num 42)
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
