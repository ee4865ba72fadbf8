command: tig
steps:
  - snapshot: log
  - press: [Down, Enter]
  - snapshot: commit
  - press: Q
