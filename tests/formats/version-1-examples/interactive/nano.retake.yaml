description: Add a line, and answer the questions on the way out.
command: nano --ignorercfiles notes.txt
files:
  notes.txt: "one\n"
normalization:
  patterns:
    - {pattern: 'GNU nano [\d.]+', replacement: GNU nano <version>}
steps:
  - press: Down
  - type: two
  - press: Ctrl+X
  - snapshot: asking
  - press: [y, Enter]
