description: An editor on libuv
command: nvim notes.txt
files: {notes.txt: "one\n"}
steps:
  - type: otwo
  - press: Escape
  - snapshot: edited  # shows: two | notes.txt [+] | 2,3
  - type: ":wq\n"
expect: {reason: exited, exit_code: 0, files: {notes.txt: '\Aone\ntwo\n\z'}}
