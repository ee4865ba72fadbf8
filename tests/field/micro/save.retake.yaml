steps:
  - press: [Down, End]
  - type: " and a half"
  - press: Ctrl+S
  - snapshot: saved
  - press: Ctrl+Q
