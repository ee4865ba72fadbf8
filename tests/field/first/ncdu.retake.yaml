description: A disk usage browser, which scans as it starts
command: ncdu
files: {docs/guide.txt: "the guide\n", notes.txt: "some notes\n"}
steps:
  - press: Enter
  - snapshot: moved  # shows: guide.txt
  - press: q
expect: {reason: exited, exit_code: 0}
