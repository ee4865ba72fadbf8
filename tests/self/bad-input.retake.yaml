description: Every error in a file is shown at once, with its place.
files:
  wrong.retake.yaml: |
    comand: ls
    timeout_ms: soon
  conflicted.retake.yaml: "command: ls\n"
  conflicted.baseline.json: "<<<<<<< ours\n"
shell:
  - retake check
  - retake test
  - retake run wrong.retake.yaml
