description: Lua's REPL, on readline
command: lua5.4
steps:
  - type: "print(6 * 7)\n"
  - snapshot: result  # shows: 42
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
