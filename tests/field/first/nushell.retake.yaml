description: A shell on reedline, which asks for the cursor's position
command: nu
steps:
  - type: "6 * 7\n"
  - snapshot: result  # shows: 42
  - type: "exit\n"
expect: {reason: exited, exit_code: 0}
