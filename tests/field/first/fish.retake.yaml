description: A shell that builds its completions in the background
command: fish
steps:
  - type: "math 6 x 7\n"
  - snapshot: result  # shows: 42
  - type: "exit\n"
expect: {reason: exited, exit_code: 0}
