description: SWI-Prolog's top level
command: swipl
steps:
  - type: "X is 6 * 7.\n"
  - snapshot: result  # shows: X = 42.
  - type: "halt.\n"
expect: {reason: exited, exit_code: 0}
