description: A file manager on Python's curses, which loads previews aside
command: ranger
files: {docs/guide.txt: "the guide\n", notes.txt: "some notes\n"}
steps:
  - press: j
  - snapshot: moved  # shows: some notes
  - press: q
expect: {reason: exited, exit_code: 0}
