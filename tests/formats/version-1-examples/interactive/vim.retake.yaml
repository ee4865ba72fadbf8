description: Edit a file and save it.
command: vim --clean -n notes.txt
files:
  notes.txt: "one\n"
steps:
  - type: otwo
  - press: Escape
  - snapshot: edited
  - type: ":wq"
  - press: Enter
