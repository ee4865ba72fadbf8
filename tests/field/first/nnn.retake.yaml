description: A file manager on ncurses
command: nnn
files: {docs/guide.txt: "the guide\n", notes.txt: "some notes\n"}
steps:
  - press: l
  - snapshot: moved  # shows: guide.txt
  - press: q
expect: {reason: exited, exit_code: 0}
