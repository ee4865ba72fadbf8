description: Stop a job, bring it back, and interrupt it.
command: bash --norc --noprofile
environment: {PS1: "$ ", HISTFILE: ""}
steps:
  - type: "cat\nhello\n"
  - press: Ctrl+Z
  - type: "jobs\nfg\n"
  - press: Ctrl+C
  - type: "echo $?\nexit\n"
