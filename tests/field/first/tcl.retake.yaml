description: Tcl's shell, which reads whole lines
command: tclsh
steps:
  - type: "expr {6 * 7}\n"
  - snapshot: result  # shows: 42
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
