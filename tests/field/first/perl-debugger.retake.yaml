description: Perl's debugger
command: perl -de0
steps:
  - type: "p 6 * 7\n"
  - snapshot: result  # shows: 42
  - type: "q\n"
expect: {reason: exited, exit_code: 0}
