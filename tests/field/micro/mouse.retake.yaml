steps:
  - click: {text: three}
  - paste: "pasted\n"
  - snapshot: pasted
  - press: [Ctrl+Q, n]
