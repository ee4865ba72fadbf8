command: gdb -q -nx ./sum
steps:
  - type: |
      break add
      run
      print a + b
      backtrace
      continue
  - press: Ctrl+D
