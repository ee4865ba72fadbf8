description: PHP's interactive shell, on libedit
command: php -a
steps:
  - type: "echo 6 * 7;\n"
  - snapshot: result  # shows: 42
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
