description: Filter a list and pick from it.
command: fzf --no-mouse --no-color --no-unicode
stdin: "apple\nbanana\ncherry\nblueberry\n"
terminal: {columns: 40, rows: 8}
steps:
  - snapshot: all
  - type: rry
  - snapshot: filtered
  - press: [Up, Enter]
