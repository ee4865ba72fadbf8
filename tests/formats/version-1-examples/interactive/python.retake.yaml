description: The Python prompt, with history.
programs: {python3: /usr/bin/python3}
command: python3 -q
environment: {PYTHON_BASIC_REPL: "1"}
steps:
  - type: "total = 21\ntotal *= 2; total\n"
  - press: [Up, Enter]
  - type: "input('Name: ').upper()\nada\n"
  - press: Ctrl+D
