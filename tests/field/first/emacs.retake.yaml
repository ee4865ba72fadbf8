description: An editor with idle timers and a timerfd
command: emacs -nw -Q notes.txt
files: {notes.txt: "one\n"}
steps:
  - type: "hello\n"
  - press: [Ctrl+X, Ctrl+S]
  - snapshot: saved  # shows: hello | Wrote
  - press: [Ctrl+X, Ctrl+C]
expect: {reason: exited, exit_code: 0, files: {notes.txt: '\Ahello\none\n\z'}}
