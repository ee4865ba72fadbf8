description: Stage one of two hunks.
files:
  ~/.gitconfig: |
    [user]
    name = Example
    email = example@example.test
setup:
  - git init -q -b main && seq 1 20 > numbers.txt && git add . && git commit -q -m Start
  - sed -i -e 's/^2$/two/' -e 's/^19$/nineteen/' numbers.txt
script: |
  git add -p
  git --no-pager diff --cached --stat
normalization:
  patterns:
    - {pattern: '\[y,n,q,[^\]]*\]', replacement: "[<keys>]"}
steps:
  - type: "y\nn\n"
