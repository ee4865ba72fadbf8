description: A review on a terminal, in colour.
files:
  word.sh: "echo one\n"
  it.retake.yaml: |
    command: sh {{{{scenario_dir}}/word.sh
    stdio: pipes
setup:
  - retake test -u
  - echo echo two > word.sh
  - retake test || true
command: retake review
steps:
  - snapshot: question
  - type: a
