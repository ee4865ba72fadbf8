description: A commit's hash covers its time.
clock: 2020-01-01T00:00:00Z
random_seed: 1
files:
  notes.txt: "one\n"
  ~/.gitconfig: |
    [user]
    name = Test
    email = test@example.test
setup:
  - git init -q -b main && git add notes.txt
script: |
  git commit -q -m "Add notes"
  git --no-pager log --format='%H %aI' --no-color | sed 's/+00:00$/Z/'
