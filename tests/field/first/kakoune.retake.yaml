description: An editor that completes after an idle time
command: kak notes.txt
files: {notes.txt: "one\n"}
steps:
  - type: otwo
  - press: Escape
  - snapshot: edited  # shows: two | [+]
  - type: ":wq\n"
expect: {reason: exited, exit_code: 0, files: {notes.txt: '\Aone\ntwo\n\z'}}
