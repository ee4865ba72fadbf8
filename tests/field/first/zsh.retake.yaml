description: A shell with its own line editor, and completion
command: zsh
files: {~/.zshrc: "PS1='> '\n", notes.txt: "one\n"}
steps:
  - type: "cat no\t\n"
  - snapshot: result  # shows: > cat notes.txt | one
  - press: Ctrl+D
expect: {reason: exited, exit_code: 0}
