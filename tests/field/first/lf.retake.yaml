description: A file manager on tcell, which loads previews aside
command: lf
files: {docs/guide.txt: "the guide\n", notes.txt: "some notes\n"}
steps:
  - press: j
  - snapshot: moved  # shows: some notes
  - press: q
expect: {reason: exited, exit_code: 0}
