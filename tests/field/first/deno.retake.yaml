description: A REPL on rustyline and tokio
command: deno
steps:
  - type: "6 * 7\n"
  - snapshot: result  # shows: 42
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
