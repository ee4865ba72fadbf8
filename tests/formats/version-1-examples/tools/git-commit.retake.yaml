description: A first commit, then a change. Fixed dates make the hashes repeat.
environment:
  GIT_AUTHOR_DATE: 2020-01-01T00:00:00Z
  GIT_COMMITTER_DATE: 2020-01-01T00:00:00Z
files:
  ~/.gitconfig: |
    [user]
    name = Example
    email = example@example.test
  notes.txt: "one\n"
setup:
  - git init -q -b main
shell:
  - git add notes.txt
  - git commit -m 'Add the notes'
  - echo two >> notes.txt
  - git status --short
  - git diff
  - git log --oneline
