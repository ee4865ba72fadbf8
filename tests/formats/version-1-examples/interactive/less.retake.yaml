description: Scroll with a cursor key, search, and shrink the window.
command: less numbers.txt
environment: {LESSHISTFILE: "-"}
setup:
  - seq 1 100 > numbers.txt
terminal: {columns: 40, rows: 8}
steps:
  - press: Down
  - snapshot: scrolled
  - type: "/42\n"
  - snapshot: found
  - resize: {columns: 30, rows: 5}
  - snapshot: resized
  - press: q
