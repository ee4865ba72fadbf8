description: Java's REPL, on JLine, with a second JVM behind a socket
command: jshell
steps:
  - type: "6 * 7\n"
  - snapshot: result  # shows: $1 ==> 42
  - type: "/exit\n"
expect: {reason: exited, exit_code: 0}
