description: The node prompt, with colours.
command: [node, -e, "require('repl').start()"]
steps:
  - type: "const total = 21\n[total * 2, 'ok']\n"
  - snapshot: answered
  - press: Ctrl+D
