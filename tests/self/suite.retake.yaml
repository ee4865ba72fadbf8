description: Each kind of result in one suite, on the console and as TAP and annotations.
files:
  a.retake.yaml: |
    expect: {baseline: false, exit_code: 0}
    cases:
      passes: {command: "true"}
      fails: {command: "false"}
  b.retake.yaml: "{command: lpr, skip: needs a printer}\n"
  c.retake.yaml: "{command: seq 1000, limits: {output_bytes: 10}}\n"
  gone.baseline.json: "{}\n"
shell:
  - retake test --list
  - retake test
  - retake test --report tap=- 2>/dev/null
  - retake test --report github=- 2>/dev/null
  - retake test --fail-fast -j1
