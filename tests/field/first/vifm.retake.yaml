description: A file manager that polls for keys and for changes
command: vifm
files: {docs/guide.txt: "the guide\n", notes.txt: "some notes\n"}
steps:
  - press: [j, l]
  - snapshot: moved  # shows: guide.txt
  - type: ":q\n"
expect: {reason: exited, exit_code: 0}
