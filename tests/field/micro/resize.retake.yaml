steps:
  - press: Ctrl+F
  - type: thr
  - press: Escape
  - resize: {columns: 30, rows: 5}
  - snapshot: small
