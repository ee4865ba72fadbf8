# Draws the README's picture. From the top of the checkout:
#   build/retake run docs/regression.yaml -o build/picture.json
#   build/retake show build/picture.json --screen final -o docs/regression.svg
programs: {retake: ../build/retake}
command: bash --norc
environment: {PS1: "$ "}
terminal: {columns: 72, rows: 18}
files:
  greet:
    text: |
      #!/bin/sh
      printf "Name: "; read n; echo "Hello, $n" | tee card.txt
    mode: "0755"
  greet.retake.yaml: |
    command: ./greet
    sandbox: {mode: "off"}
    steps: [{type: "Ada\n"}]
setup: retake test -u
filesystem_ignore: [.retake]
steps:
  - type: |
      sed -i s/Hello/Hullo/ greet
      retake test greet.retake.yaml
