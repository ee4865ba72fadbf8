description: OCaml's top level
command: ocaml
steps:
  - type: "6 * 7;;\n"
  - snapshot: result  # shows: - : int = 42
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
