script: echo 4 >> list.txt; tig status; git status --short
steps:
  - type: "/list.txt\n"
  - press: u
  - snapshot: staged
  - press: q
expect: {contains: "M  list.txt"}
