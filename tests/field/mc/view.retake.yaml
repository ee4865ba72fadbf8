steps:
  - press: [Down, Down, F3]
  - wait: second
  - press: [F10, F7]
  - type: "made\n"
  - press: F10
