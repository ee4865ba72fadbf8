# retake's own command line. To run these: build/retake test tests/self
defaults:
  programs: {retake: ../../build/retake}
  filesystem_ignore: [.retake]
  filesystem_names_only: ["*.baseline.json"]
  files:
    # The inner runs are confined by the outer one, and say nothing of what this host lacks.
    retake.yaml: "defaults: {sandbox: {mode: 'off'}}\n"
