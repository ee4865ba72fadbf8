description: The shell of the BEAM, whose schedulers spin before they sleep
command: erl
steps:
  - type: "6 * 7.\n"
  - snapshot: result  # shows: 42 | 2>
  - type: "q().\n"
expect: {reason: exited, exit_code: 0}
