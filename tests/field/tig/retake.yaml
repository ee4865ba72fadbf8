defaults:
  clock: 2020-01-01T00:00:00Z
  terminal: {columns: 70, rows: 12}
  files:
    ~/.gitconfig: |
      [user]
      name = Example
      email = example@example.test
  setup:
    - git init -q -b main
    - for n in 1 2 3; do echo $n >> list.txt; git add .; git commit -qm "Add item $n"; done
