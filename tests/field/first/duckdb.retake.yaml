description: A database shell on linenoise, which asks for the terminal's colours
command: duckdb
steps:
  - type: "select 6 * 7 as answer;\n"
  - snapshot: result  # shows: answer | 42
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
