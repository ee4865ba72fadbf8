description: From no baseline to a caught regression, and its acceptance.
files:
  greet: {text: "#!/bin/sh\necho hello\necho saved > notes.txt\n", mode: "0755"}
  greet.retake.yaml: "{command: greet, programs: {greet: ./greet}}\n"
shell:
  - retake test
  - retake test -u
  - retake test
  - retake test --failed
  - sed -i 's/hello/hallo/; s/saved/lost/' greet
  - retake test
  - retake test --failed --update
