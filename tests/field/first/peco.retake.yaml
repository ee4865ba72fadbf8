description: A filter on termbox, which delays each query
command: peco fruit.txt
files: {fruit.txt: "apple\nbanana\ncherry\n"}
steps:
  - type: cher
  - snapshot: filtered  # shows: QUERY> cher | [1 (1/1)]
  - press: Enter
expect: {reason: exited, exit_code: 0, contains: cherry}
