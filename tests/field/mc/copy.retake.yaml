steps:
  - press: [Down, F5, Enter]
  - checkpoint: copied
  - press: F10
