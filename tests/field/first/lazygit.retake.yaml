description: A git client on gocui, which runs git in the background
command: lazygit
files:
  notes.txt: "one\n"
  ~/.config/lazygit/config.yml: |
    disableStartupPopups: true
    gui: {showRandomTip: false}
    update: {method: never}
setup: git init -q -b main
steps:
  - press: Space
  - snapshot: staged  # shows: A  notes.txt | +one
  - press: q
expect: {reason: exited, exit_code: 0}
